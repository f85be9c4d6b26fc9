"""No command writes over a file that it uses."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import crfdm
from crfdm.cli.guard import InputFile, OutputFile
from crfdm.cli.main import COMMANDS, command_parser

ROWS = "a,x,y\n1.5,1,0\n2.5,0,1\n1.2,1,0\n2.9,0,1\n"
TEXT = "Ada B-P\nleft O\n\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contents = {"t": TEXT, "u": TEXT, "d.csv": ROWS, "e.csv": ROWS, "r.toml": "", "names": "ada\n"}
    contents |= {"plain": "U%x[0,0]\n", "listing": 'U%lexicon[0,0,"names"]\n', "m.txt": TEXT}
    for name, content in contents.items():
        Path(name).write_text(content)
    crfdm.train(crfdm.read("t"), epochs=1).save("m")
    shutil.copy("m", "n")
    return tmp_path


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "line",
    [
        "multilabel train d.csv --labels 2 -o d.csv",
        "multilabel train d.csv --labels 2 --dev e.csv -o e.csv",
        "multilabel train d.csv --labels 2 --unlabeled e.csv -o e.csv",
        "multilabel train d.csv --labels 2 --constraints r.toml -o r.toml",
        "train t --dev u -o u",
        "train t --teacher m --unlabeled u -o m",
        "train t --unlabeled u --constraints r.toml -o r.toml",
        "train t -t listing -o names",
        "tag -m m t --constraints r.toml -o r.toml",
        "tag -m m -m n t -o n",
        "eval -m m t --against n --html n",
        "select -m m t --exclude u --rest u",
        "export m -o m",
        "crf_test -m m t -o t",
        "crf_learn plain t t",
        "crf_learn -t plain m.txt m",
    ],
)
def test_an_input_is_never_replaced(cli, folder, line):
    before = snapshot(folder)
    outcome = cli(*line.split())
    assert outcome.status != 0
    assert ("holds text or data" if "listing" in line else "would replace this input") in outcome.err
    assert snapshot(folder) == before


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_nor_through_a_link(cli, folder):
    Path("link").symlink_to("t")
    test_an_input_is_never_replaced(cli, folder, "train t -o link")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train t -o -", "cannot go to standard output"),
        ("eval -m m t --html -", "cannot go to standard output"),
        ("crf_learn plain t -", "cannot go to standard output"),
        ("select -m m t --rest -", "name a file for --rest"),
        ("train t --unlabeled u -o p.png --plot ./p.png", "two outputs are the same file"),
    ],
)
def test_an_output_with_no_place_of_its_own_is_refused(cli, folder, line, cause):
    before = snapshot(folder)
    assert cause in cli(*line.split()).err
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    "line", ["train u --init m -o m", "convert t --scheme BILOU -o t", "select -m m t -o picks --rest t"]
)
def test_updates_in_place_still_work(cli, folder, line):
    before = snapshot(folder)
    assert cli(*line.split()).status == 0
    after = snapshot(folder)
    assert [name for name in before if after[name] != before[name]] == [line.split()[-1]]


@pytest.mark.parametrize("line", ["tag -m m t absent -o new", "redact absent -o new"])
def test_a_missing_input_is_not_blamed_on_the_output(cli, folder, line):
    before = snapshot(folder)
    assert cli(*line.split()).err.startswith("error: absent: ")
    assert snapshot(folder) == before


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
@pytest.mark.parametrize("line", ["train - -o t < t", "tag -m m -o t < t", "tag -m m t >> t"])
def test_redirections_are_guarded_too(folder, line):
    run = subprocess.run(f"'{sys.executable}' -m crfdm {line}", shell=True, capture_output=True, text=True)
    assert (run.returncode, Path("t").read_text()) == (1, TEXT)
    assert "input file" in run.stderr


def actions(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from actions(subparser)
        else:
            yield action


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - {"crf_learn"}))  # whose last FILE is its output
def test_every_argument_that_names_a_file_is_marked(command):
    unmarked = [
        action.dest
        for action in actions(command_parser(command))
        if re.search("FILE|MODEL|POOL|GOLD|XML|IMAGE", str(action.metavar or action.dest).upper())
        and not (isinstance(action.type, type) and issubclass(action.type, InputFile | OutputFile))
    ]
    assert unmarked == []
