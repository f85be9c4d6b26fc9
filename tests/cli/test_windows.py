"""The parts of a shell's work that crfdm does itself on Windows. test_shell.py runs them there."""

import argparse
import errno
from pathlib import Path

import pytest

from crfdm.cli import windows
from crfdm.cli.guard import InputFile


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b[1].txt", "b1.txt", "a.txt", ".hidden.txt", "m.crf"):
        Path(name).touch()


def test_only_inputs_are_expanded(folder):
    files = list(map(InputFile, ["*.txt", "b[1].*", "-", "*.none"]))
    arguments = argparse.Namespace(files=files, model=InputFile("*.crf"), dev=InputFile("b*"), token="*.crf")
    windows.expand_wildcards(arguments)
    assert vars(arguments) == {
        "files": ["a.txt", "b1.txt", "b[1].txt", "b[1].txt", "-", "*.none"],
        "model": "m.crf",
        "dev": "b*",
        "token": "*.crf",
    }
    assert {type(file) for file in [*arguments.files, arguments.model]} == {InputFile}


@pytest.mark.parametrize(
    ("name", "cause"), [("*.none", "no file matches"), ("b*", "several files match"), ("a|b", "Invalid")]
)
def test_a_pattern_that_stays_gets_its_cause(name, cause, folder):
    error = windows.true_cause(OSError(errno.EINVAL, "Invalid argument", name))
    assert error.filename == name
    assert error.strerror.startswith(cause)


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\data\東京.conll", r"C:\data\東京.conll"),
        ("Ada's notes & more.txt", '"Ada\'s notes & more.txt"'),
        ("0,1", '"0,1"'),
        ("", '""'),
        ("my files\\", '"my files\\\\"'),
        ("$(calc)'s’", "'$(calc)''s’’'"),
        ("a”; calc", "'a”; calc'"),
    ],
)
def test_a_word_stays_text_in_a_command(word, quoted):
    assert windows.command_line(["crfdm", word]) == f"crfdm {quoted}"
