"""What a user types works alike on every platform, through its own shell, pipes and files."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import crfdm

pytestmark = [pytest.mark.slow, pytest.mark.platform]

PROGRAM = shutil.which("crfdm", path=sysconfig.get_path("scripts"))
FOREIGN = "Zoë Müller met Łukasz in 東京.\n"
ROWS = b"Ada B-PER\nleft O\nLondon B-LOC\n\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory, demo_folder):
    path = tmp_path_factory.mktemp("shell") / "ner.crf"
    crfdm.train(demo_folder / "train.conll").save(path)
    return path


@pytest.fixture(autouse=True)
def folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(model, "m")
    Path("a.conll").write_bytes(ROWS)


def shell(line):
    return subprocess.run(f'"{PROGRAM}" {line}', shell=True, input=b"", capture_output=True)


def files():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


def test_a_pipe_a_redirection_and_a_named_output_get_the_same_bytes():
    piped = shell("tag -m m < a.conll").stdout
    assert piped.split()[3:] == b"left O O London B-LOC B-LOC".split()
    assert b"\r" not in piped
    assert shell("tag -m m a.conll > b.conll").returncode == 0
    assert shell("tag -m m a.conll -o c.conll").returncode == 0
    assert Path("b.conll").read_bytes() == Path("c.conll").read_bytes() == piped


def test_the_null_device_takes_an_output():
    done = shell(f"tag -m m a.conll -o {os.devnull}")
    assert (done.returncode, done.stdout, files()) == (0, b"", ["a.conll", "m"])


def test_wildcards_name_files_in_order():
    Path("b [1].conll").write_bytes(b"Oslo B-LOC\n\n")
    rows = shell("tag -m ? *.conll").stdout.decode().splitlines()
    assert [row.split()[0] for row in rows if row] == ["Ada", "left", "London", "Oslo"]
    missing = shell("tag -m m *.tsv")
    assert missing.returncode == 1
    assert missing.stderr.lower().startswith(b"error: *.tsv: no ")


@pytest.mark.parametrize("words", [["tag", "-m", "m", "a.conll"], ["features", "a.conll"]], ids=" ".join)
def test_a_closed_pipe_ends_a_command_quietly(words):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([PROGRAM, *words], input=b"", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 141
    assert b"rror" not in done.stderr


def test_redirected_reports_and_messages_are_utf8():
    Path("東京.conll").write_bytes("Łukasz B-PER\n\n".encode())
    assert shell("features 東京.conll").stdout.startswith("Łukasz  B-PER\n".encode())
    assert shell("tag -m Łódź.crf a.conll").stderr.startswith("error: Łódź.crf: ".encode())


def test_a_folder_is_tagged_once_and_keeps_no_lock():
    Path("in/sub").mkdir(parents=True)
    Path("in/sub/é 東.txt").write_bytes(FOREIGN.encode())
    line = f"tag -m m --text in -o out{os.sep}"
    assert b"tagged 1 file" in shell(line).stderr
    assert b"skipped 1" in shell(line).stderr
    assert [name for name in files() if name.startswith("out")] == ["out/.crfdm", "out/sub/é 東.txt.conll"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tag -m m a.conll -o kept.conll", b"write-protected"),
        ("tag -m m a.conll >> a.conll", b"input file"),
        (f"tag -m m a.conll -o {'A.CONLL' if sys.platform == 'win32' else 'a.conll'}", b"input file"),
    ],
)
def test_a_refused_output_changes_nothing(line, cause):
    Path("kept.conll").write_bytes(ROWS)
    Path("kept.conll").chmod(0o444)
    done = shell(line)
    assert (done.returncode, files()) == (1, ["a.conll", "kept.conll", "m"])
    assert cause in done.stderr
    assert Path("a.conll").read_bytes() == Path("kept.conll").read_bytes() == ROWS


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere an open file can be replaced")
def test_an_output_that_another_program_holds_is_named_and_left_alone():
    Path("held.conll").write_bytes(ROWS)
    with Path("held.conll").open("rb") as held:
        done = shell("tag -m m a.conll -o held.conll")
        assert (done.returncode, held.read(), files()) == (1, ROWS, ["a.conll", "held.conll", "m"])
    assert b"close any program that has it open" in done.stderr


@pytest.mark.parametrize(
    "line",
    ["convert a.conll --scheme bioes -o a.conll", "select -m m a.conll -n 1 -o b.conll --rest a.conll"],
)
def test_an_input_is_closed_before_it_is_updated_in_place(line):
    Path("a.conll").write_bytes(before := ROWS + b"Oslo B-LOC\n\n")
    done = shell(line)
    assert done.returncode == 0, done.stderr
    assert b"" != Path("a.conll").read_bytes() != before
    assert not [name for name in files() if name.startswith(".")]
