"""Tables with a text in each row, through `tag`."""

import csv
import io
import json

import pytest

import crfdm
from tests.io.formats.samples import TAGS, TEXTS, TOKENS

ROWS = f'1,{TEXTS[0]}\n2,"{TEXTS[1]}"\n'


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.crf"
    crfdm.train(crfdm.Corpus.from_sentences(TOKENS * 20, TAGS * 20), threads=1).save(path)
    return path


@pytest.fixture
def tag(cli, model, tmp_path):
    def run(table, *flags):
        (tmp_path / "a.csv").write_bytes(table.encode())
        return cli("tag", "-m", model, tmp_path / "a.csv", *flags)

    return run


def cells(outcome):
    return list(csv.reader(io.StringIO(outcome.out, newline="")))


@pytest.mark.parametrize("title", ["", "Notes\n", "Notes of May,\n,\n", "Notes; May\n\nAll of them\n"])
@pytest.mark.parametrize("flags", [(), ("--text",), ("--columns", "text")])
def test_titles_above_the_header_are_passed_over(tag, title, flags):
    assert [row[:4] for row in cells(tag(f"{title}id,text\n{ROWS}", *flags))] == [
        ["id", "text", "LOC", "PER"],
        ["1", TEXTS[0], "Oslo", "Zoë Holt"],
        ["2", TEXTS[1], "San Remo", ""],
    ]


@pytest.mark.parametrize(("between", "second"), [("\n", 2), (",\n", 2), ("  \n", 2), ("", 1)])
def test_empty_rows_and_repeated_ids_do_not_make_tokens_of_texts(tag, between, second):
    found = tag(f'id,text\n1,{TEXTS[0]}\n{between}{second},"{TEXTS[1]}"\n', "--format", "jsonl").out
    entities = [one["text"] for line in found.splitlines() for one in json.loads(line)["entities"]]
    assert entities == ["Zoë Holt", "Oslo", "San Remo"]


def test_a_model_of_whole_lines_labels_grouped_rows_as_tokens(cli, tmp_path):
    rows = "".join(f"{n},Dear Ms Holt,greeting\n{n},With kind regards,closing\n" for n in range(9))
    (path := tmp_path / "a.csv").write_text(f"id,text,label\n{rows}")
    assert cli("train", path, "-o", tmp_path / "m.crf").status == 0
    found = cells(cli("tag", "-m", tmp_path / "m.crf", path))
    assert [row[-1] for row in found[:3]] == ["predicted", "greeting", "closing"]


def test_a_header_is_never_tagged_as_text(tag):
    assert cells(tag(f"Notes\nid,body\n{ROWS}", "--text"))[1][:3] == ["1", TEXTS[0], "Oslo"]
    assert cells(tag(f"Our notes\n\ntext\n{TEXTS[0]}\n", "--text"))[1][:2] == [TEXTS[0], "Oslo"]
    assert "give --columns the one of the text" in tag(f"author,body\n{ROWS}", "--text").err
    lines = tag("12 Old Mill, Bath\n7 Quay, Oslo\n", "--text", "--format", "jsonl").out.splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["12 Old Mill, Bath", "7 Quay, Oslo"]


def test_a_row_is_not_taken_for_the_header(tag):
    assert [row[1] for row in cells(tag(",body\n0,text\n1,left\n", "--text"))] == ["body", "text", "left"]


def test_a_rows_own_cells_come_back_unless_they_could_run(tag):
    kept = ["+44 (0) 20 7946", "@ada hi!", " 007 ", "a\r\nb", "- one", "x" * 200_000]
    active = ["=A1", "@SUM(A1)", "-2+cmd|' /C calc'!A0", "+LOG10 (1)"]
    table = "note,text\n" + "".join(f'"{cell}",{TEXTS[0]}\n' for cell in kept + active).replace(
        '" 007 "', " 007 "
    )
    assert [row[0] for row in cells(tag(table))[1:]] == kept + [f"'{cell}" for cell in active]
    assert cells(tag(table, "--format", "excel"))[1][0] == f"'{kept[0]}"
