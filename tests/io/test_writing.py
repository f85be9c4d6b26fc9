"""What is written reads back the same, or is refused."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crfdm
from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import Column, Corpus
from crfdm.io.formats import output_formats
from crfdm.io.reading import read
from crfdm.io.tagged_text import TaggedText
from crfdm.io.writing import write
from tests.io.columns.streams import stream

pytestmark = pytest.mark.filterwarnings("ignore::crfdm.errors.CrfdmWarning")

TOKENS = [
    "a",
    "#",
    "#b",
    "# x = y",
    "-DOCSTART-",
    "\ufeff",
    "\ufeffa",
    "word",
    "a b",
    "\xa0",
    "\u2028",
    '"a"',
]
ROWS = st.tuples(st.sampled_from(TOKENS), st.sampled_from(["O", "B-X", "tag", "x1", "B-a b", "="]))


@settings(max_examples=300)
@given(st.lists(st.lists(ROWS, min_size=1, max_size=3), min_size=1, max_size=3))
def test_awkward_rows_read_back_or_are_refused(tmp_path_factory, sentences):
    path = tmp_path_factory.getbasetemp() / "written"
    tokens, labels = ([[row[side] for row in rows] for rows in sentences] for side in (0, 1))
    for written, format in (("conll", "columns"), ("conllu", "conllu")):
        out = io.BytesIO()
        try:
            write(Corpus.from_sentences(tokens, labels), out, written)
        except CrfdmError:
            assert (format, out.getvalue()) == ("columns", b"")
            continue
        path.write_bytes(out.getvalue())
        back = Corpus.join(
            [block.parse().corpus for block in stream(path, labeled=True, input_format=format)]
        )
        assert (back.tokens, back.labels) == (tokens, labels)


@pytest.mark.parametrize("token", ["-DOCSTART-", "# x = y", "\ufeffa"])
@pytest.mark.parametrize("before", [1, 2500])
def test_convert_names_the_row_that_would_be_lost(cli, tmp_path, token, before):
    line = '{{"tokens": ["{}", "left"], "tags": ["B-P", "O"]}}\n'
    (tmp_path / "in.jsonl").write_text(line.format("Ada") * before + line.format(token), "utf-8")
    outcome = cli("convert", tmp_path / "in.jsonl", "--format", "conll")
    assert (outcome.status, outcome.out) == (1, "")
    assert f"in.jsonl:{before + 1}: the row {token!r}"[:-1] in outcome.err


def test_tokens_that_only_look_like_markup_are_written(tmp_path):
    tokens = [["#", "# x = y", "\ufeffa"], ["#tag", "word"]]
    (tmp_path / "a").write_text(TaggedText("", [], tokens, [["O"] * 3, ["O"] * 2]).to_conll(), "utf-8")
    assert read(tmp_path / "a").tokens == tokens
    with pytest.raises(CrfdmError, match="document marker"):
        TaggedText("", [], [["-DOCSTART-"]], [["O"]]).to_conll()


@pytest.mark.parametrize(
    ("rows", "label"),
    [*(("a\n", label) for label in ("A\tB", "A\nB", "A\r", "", " A", "\0")), ("a N\n", "A B")],
)
def test_a_label_that_is_not_one_field_is_not_added(tmp_path, rows, label):
    (tmp_path / "a").write_bytes(rows.encode())
    block = next(stream(tmp_path / "a")).parse()
    assert block.render([Column.of(["A", label])._replace(ids=Column.of("A").ids)]).endswith(b"A\n")
    with pytest.raises(CrfdmError, match=r"a:1: .* cannot be a field"):
        block.render([Column.of([label])])


EXTRAS = {"parquet": pytest.mark.parquet, "docbin": pytest.mark.spacy}
LIBRARIES = {"parquet": "pyarrow", "docbin": "spacy"}


@pytest.mark.parametrize(
    "format", [pytest.param(name, marks=EXTRAS.get(name, ())) for name in output_formats("convert")]
)
def test_python_writes_what_convert_writes(cli, demo_folder, tmp_path, format):
    if format in LIBRARIES:
        pytest.importorskip(LIBRARIES[format])
    cli("convert", demo_folder / "dev.conll", "--format", format, "-o", tmp_path / "converted")
    crfdm.write(read(demo_folder / "dev.conll"), tmp_path / "written", format)
    converted, written = ((tmp_path / name).read_bytes() for name in ("converted", "written"))
    assert written.split() == converted.split() != []


@pytest.mark.parametrize("name", ["a.conll", "a.conllu", "a.csv", "a.jsonl", "a.jsonl.gz", "a"])
def test_a_corpus_from_python_keeps_its_labels_and_documents(tmp_path, name):
    tokens, labels = [["Ada", "left"], ["Oslo"], ["Bo"]], [["B-PER", "O"], ["B-LOC"], ["B-PER"]]
    crfdm.write(Corpus.from_sentences(tokens, labels, documents=["a", "a", "b"]), tmp_path / name)
    back = read(tmp_path / name)
    assert (back.tokens, back.labels, back.documents.bounds.tolist()) == (tokens, labels, [0, 3, 4])


def test_a_joint_label_is_written_in_its_columns(tmp_path):
    rows = "Ada\tnoun\tone\nsings\tverb\tmany\n\n"
    (tmp_path / "a").write_text(rows)
    crfdm.write(read(tmp_path / "a", label_column=[1, 2]), tmp_path / "b")
    assert (tmp_path / "b").read_text() == rows


def test_text_with_no_labels_is_not_written_as_having_no_entities(tmp_path):
    (tmp_path / "a").write_text("Ada left.\n")
    corpus = crfdm.read_text(tmp_path / "a")
    crfdm.write(corpus, tmp_path / "a.jsonl")
    assert read(tmp_path / "a.jsonl").documents[0].is_complete is False
    crfdm.write(corpus, tmp_path / "tasks.json", "label-studio")
    assert "annotations" not in (tmp_path / "tasks.json").read_text()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.html", {}, "cannot be written as .html"),
        ("a", {"format": "html"}, "format must be one of conll, conllu"),
        ("a.conll", {"output_label": "xpos"}, "is a field of CoNLL-U"),
    ],
)
def test_what_cannot_be_written_is_refused(tmp_path, name, options, message):
    with pytest.raises(CrfdmError, match=message):
        crfdm.write(Corpus.from_sentences([["a"]], [["O"]]), tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []
