"""The kernel cache, tried on a small package of its own so that each compile is quick."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

CALLER = """
from crfdm.jit.kernels import kernel
from crfdm.trial_step import step

@kernel
def run(x):
    return step(x)
"""
CALLEE = """
from crfdm.jit.decorators import subkernel

@subkernel
def step(x):
    return x + {}
"""
SCRIPT = """
import logging, sys, crfdm
logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="%(message)s")
crfdm.__path__.append(sys.argv[1])
from crfdm.trial_kernel import run
print(run(eval(sys.argv[2])))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "trial_kernel.py").write_text(CALLER)
    (tmp_path / "trial_step.py").write_text(CALLEE.format(1))

    def start(argument="1", cache=tmp_path / "cache"):
        command = [sys.executable, "-B", "-c", SCRIPT, tmp_path, argument]
        return subprocess.Popen(
            command, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)}, stdout=subprocess.PIPE, text=True
        )

    return start


def output(process):
    lines = process.communicate()[0].splitlines()
    assert process.returncode == 0
    return lines


def test_racing_first_runs_then_damage_then_an_edit_to_a_callee(start, tmp_path):
    racing = [start(argument) for argument in ("1", "1.5", "1", "1.5")]
    assert [output(process)[-1] for process in racing] == ["2", "2.5", "2", "2.5"]
    assert output(start("1.5")) == ["2.5"]
    for file in (tmp_path / "cache/crfdm").iterdir():
        file.write_bytes(b"")
    message, result = output(start())
    assert (message.split()[0], result) == ("compiling", "2")
    (tmp_path / "trial_step.py").write_text(CALLEE.format(10))
    assert output(start())[-1] == "11"
    assert len(list((tmp_path / "cache/crfdm").glob("*.kernel"))) == 2


def test_no_writable_folder_still_works(start, tmp_path):
    *_, warning, result = output(start(cache=tmp_path / "trial_step.py"))
    assert "set NUMBA_CACHE_DIR" in warning
    assert result == "2"
