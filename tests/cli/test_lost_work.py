"""Signals, broken streams and failed saves lose no work."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import crfdm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, /dev/full and /proc")
CRFDM = [sys.executable, "-m", "crfdm"]


@pytest.fixture(scope="module")
def text_and_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "t").write_text("Wałęsa B-PER\nleft O\n\n", encoding="utf-8")
    crfdm.train(crfdm.read(folder / "t")).save(folder / "m")
    return folder


@pytest.fixture(autouse=True)
def folder(text_and_model, tmp_path, monkeypatch):
    shutil.copytree(text_and_model, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def shell(line, **variables):
    command = f"'{sys.executable}' -m crfdm {line}"
    return subprocess.run(command, shell=True, capture_output=True, text=True, env=os.environ | variables)


@pytest.mark.parametrize("broken", [">&-", "2>&-", "2>/dev/full"])
def test_training_needs_no_stream(broken):
    run = shell(f"train t -o new {broken}")
    assert (run.returncode, run.stdout) == (0, "")
    assert crfdm.load("new").tag([["Wałęsa"]]) == [["B-PER"]]


def test_crf_learn_outlives_its_log():
    Path("template").write_text("U%x[0,0]\n")
    assert shell("crf_learn template t new >/dev/full").returncode == 0
    assert crfdm.load("new").tag([["Wałęsa"]]) == [["B-PER"]]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("tag -m m <&-", "standard input is closed; name a file, or redirect it"),
        ("tag -m m t >&-", "standard output is closed; name a file, or redirect it"),
        ("inspect m >&-", "standard output is closed; name a file, or redirect it"),
        ("inspect m >/dev/full", "No space left on device"),
    ],
)
def test_a_stream_that_is_needed_and_broken_gets_one_line(line, error):
    run = shell(line, PYTHONUNBUFFERED="")
    assert (run.returncode, run.stderr) == (1, f"error: {error}\n")


def test_a_name_outside_the_output_encoding_is_escaped():
    run = shell("features t", PYTHONIOENCODING="cp1252")
    assert run.returncode == 0
    assert run.stdout.startswith("Wa\\u0142\\u0119sa  B-PER")


def test_sigterm_saves_the_last_epoch():
    command = [*CRFDM, "train", "t", "--dev", "t", "-o", "new", "--epochs", "1000000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("epoch 3"))
        process.terminate()
        assert "new.interrupted" in process.stderr.readlines()[-1]
    assert process.returncode == 128 + signal.SIGTERM
    assert crfdm.load("new.interrupted").tag([["Wałęsa"]]) == [["B-PER"]]


def test_sigterm_leaves_no_partial_file():
    with subprocess.Popen([*CRFDM, "tag", "-m", "m", "-o", "out"], stdin=subprocess.PIPE) as process:
        while process.poll() is None and not list(Path().glob(".*.partial")):
            time.sleep(0.02)
        time.sleep(0.1)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert sorted(path.name for path in Path().iterdir()) == ["m", "t"]


@pytest.mark.parametrize(
    "interruption",
    [
        "stop()",
        "try: stop()\n    except KeyboardInterrupt: raise ImportError('as numpy does')",
        "ctypes.CFUNCTYPE(None)(stop)(); [time.sleep(0.01) for _ in range(9999)]",
    ],
)
def test_ctrl_c_during_an_import_is_quiet(interruption):
    script = f"""
import ctypes, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)
def stop(): signal.raise_signal(signal.SIGINT)
def hook(event, arguments):
    if event != "import" or arguments[0] != "numpy": return
    {interruption}
sys.addaudithook(hook)
from crfdm.cli.main import console
console()
"""
    run = subprocess.run(
        [sys.executable, "-c", script, "tag", "-m", "m", "t"], capture_output=True, timeout=50
    )
    assert (run.returncode, run.stdout, run.stderr) == (130, b"", b"")


def test_an_open_model_does_not_hold_its_file():
    """Windows cannot replace a file that is mapped or open."""
    tagger = crfdm.load("m")
    assert str(Path("m").resolve()) not in Path("/proc/self/maps").read_text()
    Path("m").write_bytes(b"")
    assert tagger.tag([["Wałęsa"]]) == [["B-PER"]]


def test_a_model_that_cannot_take_its_name_is_kept_under_another(cli, monkeypatch):
    replace, earlier = Path.replace, Path("m").read_bytes()

    def locked(source, target):
        if target.name == "m":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    outcome = cli("train", "-", "--init", "m", "-o", "m", stdin="Oslo B-LOC\nleft O\n")
    kept = re.search("error: m: Access is denied; the model is saved as (.*) instead", outcome.err)[1]
    assert (outcome.status, Path("m").read_bytes()) == (1, earlier)
    assert crfdm.load(kept).tag([["Oslo"]]) == [["B-LOC"]]
