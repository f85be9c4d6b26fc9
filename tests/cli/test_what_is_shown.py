"""Reports and messages show users' own letters, and send a terminal nothing that it would obey."""

import json
import sys
from pathlib import Path

import pytest

import crfdm

ROWS = "Ada\x1b]0;x\x07\tB-人名\nleft\x9b\tO\n\nZoë\tB-人名\nsang\tO\n\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("shown")
    (path / "a.conll").write_text(ROWS * 10, "utf-8")
    crfdm.train(crfdm.read(path / "a.conll"), recall_margin=1).save(path / "a.crf")
    return path


@pytest.fixture(autouse=True)
def _inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.mark.parametrize(
    "command",
    [
        "convert a.conll",
        "convert a.conll --format csv",
        "convert a.conll --format conllu",
        "select -m a.crf a.conll -n 2",
        "tag -m a.crf a.conll",
    ],
)
def test_control_characters_are_spelt_out_on_a_terminal_and_kept_in_a_pipe(cli, monkeypatch, command):
    piped = cli(*command.split()).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    spelt = piped.replace("\x1b", r"\x1b").replace("\x07", r"\x07").replace("\x9b", r"\x9b")
    assert cli(*command.split()).out == spelt != piped


@pytest.mark.parametrize("command", ["eval -m a.crf a.conll", "inspect a.crf"])
def test_json_reports_keep_other_scripts_readable(cli, command):
    report = cli(*command.split(), "--json").out
    assert '"人名"' in report and "\x1b" not in report and "\x9b" not in report
    assert json.loads(report)


def test_the_recall_margin_is_not_called_recall(cli):
    [row] = [line for line in cli("inspect", "a.crf").out.splitlines() if line.startswith("recall")]
    assert row.split() == ["recall", "margin", "1"]


@pytest.mark.parametrize(
    "text",
    [
        "URGENT PLEASE CALL ADA ABOUT HER BILL\n",
        "PLEASE CALL ADA ABOUT HER BILL\nI HAVE WAITED FOR THREE WEEKS AND NOBODY ANSWERS\n",
        "Hello,\nPLEASE CALL ADA ABOUT HER BILL\nI HAVE WAITED FOR THREE WEEKS AND NOBODY ANSWERS\n",
    ],
)
def test_prose_in_capitals_is_called_plain_text(cli, text):
    assert "looks like plain text" in cli("tag", "-m", "a.crf", stdin=text).err


@pytest.mark.parametrize("rows", ["EU NNP B-NP B-ORG\nSAYS VBZ B-VP O\n", "Ada NNP NP X\nleft VBD VP Y\n"])
def test_wide_rows_of_tags_are_not(cli, rows):
    assert cli("tag", "-m", "a.crf", stdin=rows).status == 0


def test_an_export_with_an_unannotated_task_scores_alike_when_it_is_tagged_first(cli, tmp_path):
    value = {"start": 0, "end": 3, "text": "Zoë", "labels": ["人名"]}
    tasks = [
        {"data": {"text": "Ada sang"}, "annotations": []},
        {"data": {"text": "Zoë sang"}, "annotations": [{"result": [{"value": value}]}]},
    ]
    gold, tagged = Path(tmp_path, "gold.json"), Path(tmp_path, "tagged.jsonl")
    gold.write_text(json.dumps(tasks))
    cli("tag", "-m", "a.crf", gold, "-o", tagged)
    direct = cli("eval", "-m", "a.crf", gold, "--json").out
    assert cli("eval", gold, tagged, "--json").out == direct and json.loads(direct)["f1"] == 1
