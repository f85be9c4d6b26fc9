"""A folder's lock keeps another run waiting, and outlives no holder."""

import subprocess
import sys
import threading

import pytest

from crfdm.base import locked

HOLD = """
import os, pathlib, sys
from crfdm.base import locked
with locked(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
    os._exit(1)
"""


@pytest.mark.slow
def test_a_run_waits_for_the_holder_and_goes_on_when_that_dies(tmp_path):
    entered = threading.Event()

    def enter():
        with locked(tmp_path):
            entered.set()

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", HOLD, tmp_path], text=True, **pipes) as holder:
        assert holder.stdout.readline() == "\n"
        (waiter := threading.Thread(target=enter, daemon=True)).start()
        assert not entered.wait(0.2)
    waiter.join(60)
    assert entered.is_set()
    assert list(tmp_path.iterdir()) == []
