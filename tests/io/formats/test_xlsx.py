import csv
import datetime
import io
import re
import zipfile

import pytest

import crfdm
from crfdm.base import limits
from tests.io.formats.samples import TAGS, TEXTS, TOKENS

openpyxl = pytest.importorskip("openpyxl")
pytestmark = pytest.mark.xlsx

ROWS = [["Sentence #", "Word", "Tag"]] + [
    [None if place else number, word, tag]
    for number, sentence in enumerate(zip(TOKENS, TAGS, strict=True), 1)
    for place, (word, tag) in enumerate(zip(*sentence, strict=True))
]


def saved(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in data for data in members.values())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data.replace(old, new))
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.crf"
    crfdm.train(crfdm.Corpus.from_sentences(TOKENS * 20, TAGS * 20), threads=1).save(path)
    return path


@pytest.mark.parametrize(
    "rows", [ROWS, [["Names; checked, 2024"], [], *ROWS], [[None, *row] for row in ROWS]]
)
def test_a_sheet_of_tokens_reads_as_csv_does(tmp_path, rows):
    corpus = crfdm.read(saved(tmp_path / "a.xlsx", tokens=rows))
    assert (corpus.tokens, corpus.labels) == (TOKENS, TAGS)


def test_cells_are_read_as_they_are_shown(tmp_path):
    words = [12, 1.5, True, datetime.date(2024, 1, 2), "007", "=a", "=1+1", '"', "NA", 501]
    book = openpyxl.load_workbook(
        path := saved(tmp_path / "a.xlsx", a=[["word", "tag"], *([w, "X"] for w in words)])
    )
    book["a"]["A11"].number_format = "00000"
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        # openpyxl spells an empty element in another way if lxml is installed.
        [unsolved] = re.findall(rb"<f>1\+1</f><v(?: ?/|></v)>", archive.read("xl/worksheets/sheet2.xml"))
    rewritten(path, unsolved, b"<f>1+1</f><v>2</v>")
    assert crfdm.read(path).tokens == [
        ["12", "1.5", "TRUE", "2024-01-02", "007", "=a", "2", '"', "NA", "00501"]
    ]


def test_sheets_that_are_not_read_are_named(tmp_path):
    with pytest.warns(crfdm.CrfdmWarning, match="only the sheet train is read, and not test"):
        assert crfdm.read(saved(tmp_path / "a.xlsx", train=ROWS, test=ROWS)).tokens == TOKENS


@pytest.mark.parametrize("title", ["dev", "Dév 2", "v1.2", "old.gz", "a.json"])
def test_a_sheet_is_named_after_its_workbook(cli, model, tmp_path, title):
    book = saved(tmp_path / "a.xlsx", notes=[["word", "tag"], ["none", "O"]], **{title: ROWS})
    sheet = book / title.upper()
    assert crfdm.read(sheet).labels == TAGS
    for command in (
        ["train", sheet, "--dev", sheet, "--unlabeled", sheet, "-o", tmp_path / "b.crf"],
        ["tag", "-m", model, sheet, "-o", tmp_path / "b.csv"],
        ["eval", "-m", model, sheet],
        ["convert", sheet, "-o", tmp_path / "b.conll"],
    ):
        outcome = cli(*command)
        assert outcome.status == 0 and "only the sheet" not in outcome.err, outcome.err
    assert crfdm.read(tmp_path / "b.conll").tokens == TOKENS
    assert crfdm.read(tmp_path / "b.csv", label_column="Tag").labels == TAGS
    assert "no such sheet; it has Sheet, notes" in cli("convert", book / "absent").err
    assert "Excel workbook" in cli("redact", sheet).err


def test_a_sheet_of_texts_is_named_after_its_workbook(cli, model, tmp_path):
    book = saved(tmp_path / "a.xlsx", a=ROWS, b=[["text"], [TEXTS[0]]])
    before = book.read_bytes()
    assert "Zoë Holt" in cli("tag", "-m", model, book / "b").out
    assert cli("tag", "-m", model, book / "b", "-o", book, "--format", "csv").status == 1
    assert book.read_bytes() == before


def test_a_stated_size_is_not_trusted(tmp_path):
    path = rewritten(saved(tmp_path / "a.xlsx", a=ROWS), b'ref="A1:C15"', b'ref="A1:A1"')
    assert crfdm.read(path).tokens == TOKENS


@pytest.mark.parametrize("flags", [(), ("--text",)])
def test_a_sheet_of_texts_gets_its_entities(cli, model, tmp_path, flags):
    rows = [["Notes of May"], ["note", "Text"], ["a_x000D_\nb", TEXTS[0]], ["@b"], [3, TEXTS[1]]]
    path = saved(tmp_path / "a.xlsx", a=rows)
    found = list(csv.reader(io.StringIO(cli("tag", "-m", model, path, *flags).out, newline="")))
    assert [row[:4] for row in found] == [
        ["note", "Text", "LOC", "PER"],
        ["a\r\nb", TEXTS[0], "Oslo", "Zoë Holt"],
        ["'@b", "", "", ""],
        ["3", TEXTS[1], "San Remo", ""],
    ]
    assert crfdm.read_text(path).tokens == TOKENS


def test_a_tagged_sheet_of_tokens_is_never_named_as_a_workbook(cli, model, tmp_path):
    path = saved(tmp_path / "a.xlsx", a=ROWS)
    assert cli("tag", "-m", model, path, "-o", tmp_path / "b.csv").status == 0
    assert (
        (tmp_path / "b.csv")
        .read_text("utf-8")
        .startswith("\ufeffSentence #,Word,Tag,predicted\n1,Zoë,B-PER,B-PER\n")
    )
    assert "as .xlsx; write .csv" in cli("tag", "-m", model, path, "-o", tmp_path / "b.xlsx").err
    assert cli("tag", "-m", model, path, "-o", f"{tmp_path}/out/").status == 0
    assert crfdm.read(tmp_path / "out" / "a.xlsx.conll").labels == TAGS
    assert "an Excel workbook, and not plain text; only text is read here" in cli("redact", path).err


@pytest.mark.parametrize(("flags", "marks"), [((), 1), (("--format", "excel"), 1), (("--format", "csv"), 0)])
def test_csv_that_is_made_of_a_workbook_opens_in_excel(cli, model, tmp_path, flags, marks):
    path = saved(tmp_path / "a.xlsx", a=[["id", "text"], ["Αθήνα", TEXTS[0]]])
    assert cli("tag", "-m", model, path, "-o", tmp_path / "b.csv", *flags).status == 0
    assert (tmp_path / "b.csv").read_text("utf-8").startswith("\ufeff" * marks + '"id","text"')


def test_a_heading_is_found_however_it_is_wrapped_or_accented(cli, model, tmp_path):
    path = saved(tmp_path / "a.xlsx", a=[["Title"], ["no", "Short\nre\u0301sume\u0301"], [1, TEXTS[0]]])
    assert "give --columns the heading of the text" in cli("tag", "-m", model, path).err
    assert '"Oslo","Zoë Holt"' in cli("tag", "-m", model, path, "--columns", "short résumé").out


def test_short_texts_are_not_taken_for_tokens(cli, model, tmp_path):
    path = saved(tmp_path / "a.xlsx", a=[["id", "text"], [1, "Vase"], [2, "Coin"], [3, TEXTS[0]]])
    found = list(csv.reader(io.StringIO(cli("tag", "-m", model, path).out)))
    assert (len(found), found[3][:4]) == (4, ["3", TEXTS[0], "Oslo", "Zoë Holt"])


@pytest.mark.parametrize("rows", [ROWS[:2], [["id", "text"], [1, TEXTS[0]]]])
def test_a_note_beside_the_table_is_not_blamed_on_quotes(cli, model, tmp_path, rows):
    path = saved(tmp_path / "a.xlsx", a=[*rows, [*rows[1], None, "ask Ann"]])
    assert "a.xlsx:3: the cell 'ask Ann' has no heading above it" in cli("tag", "-m", model, path).err


def test_damage_and_limits_are_named(tmp_path, monkeypatch):
    def refused(cause, path):
        with pytest.raises(crfdm.CrfdmError, match=cause):
            crfdm.read(path)

    path = tmp_path / "a.xlsx"
    refused(r"a\.xlsx:2: .* has a line break", saved(path, a=[["word", "tag"], ["a\nb", "O"]]))
    refused("passes the limit of 1,000 columns", saved(path, a=[["word"] * 1001]))
    refused("not a whole Excel workbook", rewritten(saved(path, a=ROWS), b"</sheetData>", b""))
    path.write_bytes(saved(path, a=ROWS).read_bytes()[:-30])
    refused("not a whole Excel workbook", path)
    monkeypatch.setattr(limits, "SHEET_ROWS", 20)
    refused(
        "more rows than the limit", rewritten(saved(path, a=ROWS), b'<row r="15"', b'<row r="9999999999"')
    )
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 1000)
    refused("200 times its size", rewritten(saved(path, a=ROWS), b"Oslo", b"o" * 10**7))
