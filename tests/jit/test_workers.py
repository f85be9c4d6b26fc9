"""Other processes compile the kernels of an expected job, and leave nothing behind."""

import os
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from crfdm.jit import ahead, cache
from crfdm.jit.signatures import parsed, signature_of, spelt
from crfdm.tagger.features.strings import Strings

# A worker keeps a lock for as long as it lives.
START = """
import os, sys, time
import crfdm.base.threads
from crfdm.jit import ahead, cache
from crfdm.tagger.features.strings import Strings

crfdm.base.threads.thread_count = lambda: int(sys.argv[1])
ahead.expect("tag")
Strings.of(["one"])
"""
UNTIL_ONE_IS_COMPILED = """
while len(list(cache.cache_folders()[0].glob("*.kernel"))) < 2:
    time.sleep(0.05)
print(flush=True)
sys.stdin.readline()
"""
HAS_CHILDREN = """
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print("alone")
"""


def start(script, cores, folder):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    command = [sys.executable, "-c", START + script, str(cores)]
    return subprocess.Popen(command, env=environment, text=True, **pipes)


def test_a_signature_is_read_as_it_was_written():
    table = np.zeros((2, 2), np.float32)
    signature = signature_of((None, True, (), (1, (table.T, table[:, 0])), Strings.of([]), np.uint8(1)))
    assert parsed(spelt(signature)) == signature


@pytest.mark.slow
def test_a_worker_compiles_what_was_never_called_and_ends_when_its_parent_is_killed(tmp_path, monkeypatch):
    def has_worker():
        with cache.claimed("worker 0", "workers.lock") as is_ours:
            return not is_ours

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with start(UNTIL_ONE_IS_COMPILED, 2, tmp_path) as parent:
        assert parent.stdout.readline() == "\n"
        assert has_worker()
        parent.kill()
        while has_worker():
            time.sleep(0.01)
        assert [line.split()[0] for line in parent.stderr] == ["compiling"]
    compiled = {file.name.partition("-")[0] for file in tmp_path.glob("crfdm/*.kernel")}
    assert compiled < {call.split()[0].replace(":", ".") for call in ahead.calls_of("tag")}


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="asks for the process's children")
@pytest.mark.parametrize(("cores", "is_writable"), [(1, True), (2, False)])
def test_no_worker_starts_where_it_could_not_help(cores, is_writable, tmp_path):
    folder = tmp_path if is_writable else Path(__file__)
    assert start(HAS_CHILDREN, cores, folder).communicate()[0] == "alone\n"


def test_a_claim_that_is_never_given_up_only_delays(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "claimed", lambda name: nullcontext(False))
    monkeypatch.setattr(cache, "_LONGEST_WAIT", 0.02)
    monkeypatch.setattr(cache, "_compile", lambda *call: b"code")
    assert cache.object_code(start, signature_of(())) == b"code"
