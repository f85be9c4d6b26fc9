"""Input is UTF-8 unless an encoding is given. A model passes on none."""

from pathlib import Path

import pytest

import crfdm

ROWS = "José\tB-PER\nleft\tO\nZürich\tB-LOC\n\n" * 3
LINE = "José left Zürich"


@pytest.fixture(autouse=True)
def tagger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text, encoding in (("l1", ROWS, "latin-1"), ("rows", ROWS, "utf-8"), ("text", LINE, "utf-8")):
        Path(name).write_bytes(text.encode(encoding))
    Path("plain").write_text("U%x[0,0]\n")
    crfdm.train(crfdm.read("l1", encoding="latin-1"), template="plain", names="all").save("m")
    return crfdm.load("m")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tag -m m --text text --format jsonl", '"text": "José", "label": "PER"'),
        ("tag -m m --documents text", '"text": "José", "label": "PER"'),
        ("tag -m m rows", "Zürich\tB-LOC\tB-LOC"),
        ("eval -m m rows --json", '"f1": 1.0'),
        ("select -m m --text text --format doccano", f'"{LINE}"'),
        ("select -m m rows --format doccano", f'"{LINE}"'),
        ("inspect m rows --token José", "José"),
    ],
)
def test_a_latin1_model_reads_utf8(cli, line, expected):
    assert expected in cli(*line.split()).out


def test_python_calls_read_utf8(tagger):
    assert crfdm.read("rows", like=tagger.layout).tokens[0] == LINE.split()
    assert crfdm.read_text("text", like=tagger).tokens == [LINE.split()]


def test_latin1_input_needs_the_flag_which_holds_for_every_file(cli):
    assert "--encoding" in cli("tag", "-m", "m", "l1").err
    assert (
        cli("train", "l1", "--dev", "l1", "--unlabeled", "l1", "--encoding", "latin-1", "-o", "n").status == 0
    )


def test_an_exported_model_suits_the_bytes_that_crf_test_reads(cli):
    cli("export", "m", "-o", "m.txt")
    assert b"Z\xfcrich\tB-LOC\tB-LOC" in cli("crf_test", "-m", "m.txt", "l1").data
    crfdm.load("m.txt", encoding="latin-1").tag_file("rows", "out")
    assert "Zürich\tB-LOC\tB-LOC" in Path("out").read_text("utf-8")
