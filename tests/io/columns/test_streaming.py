"""Blocks, their echo and the writers, against a slow reference."""

import io
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crfdm.base.errors import CrfdmError
from crfdm.base.source import decoded_lines
from crfdm.data.corpus import Column, Corpus, Layout
from crfdm.io.columns.scanning import Syntax, Text, intern_slices, intern_spans, splice, split_rows
from crfdm.io.reading import read
from crfdm.io.writing import write
from tests.io.columns import column_reference
from tests.io.columns.streams import stream

pytestmark = pytest.mark.filterwarnings("ignore::crfdm.errors.CrfdmWarning")

TOKEN_AND_LABEL = Layout("columns", columns=(0,), label=1, width=2)
WORDS = st.text("ab#=é語\u3000\x85\x0b😀", min_size=1, max_size=20)
PARTS = [
    "a",
    "abcdefgh",
    "é",
    "#",
    "# ",
    "=",
    " ",
    "\t",
    "\n",
    "\n",
    "\r",
    "\x01",
    "-DOCSTART-",
    " O\n",
    "\tO\n",
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("streaming") / "a.txt"


def tagged(path, like=None, **options):
    """The echo, with each token's length appended. All blocks are drawn before any is parsed."""
    blocks = (pickle.loads(pickle.dumps(block)).parse() for block in list(stream(path, like, **options)))
    return b"".join(
        block.render([Column.of(str(len(token)) for token in block.corpus.columns[0].strings())])
        for block in blocks
    )


@st.composite
def column_files(draw):
    separator = draw(st.sampled_from(" \t"))
    row = st.builds(lambda indent, word, end: f"{indent}{word}{separator}O{end}", *(
        st.sampled_from(["", " "]), WORDS, st.sampled_from(["", " ", "\t"])
    ))  # fmt: skip
    sentences = draw(st.lists(st.lists(row, min_size=1, max_size=4), max_size=5))
    breaks = st.sampled_from([[" "], ["\t", " "], ["-DOCSTART- -X- O"], [" ", "# id = 7"]])
    lines = [f"a{separator}O"] + [line for rows in sentences for line in [*draw(breaks), *rows]]
    ends = st.sampled_from(["\n", "\r\n", "\r"])
    text = "".join(line + draw(ends) for line in lines)
    return draw(st.sampled_from(["", "\ufeff"])) + draw(
        st.sampled_from([text, text.rstrip("\r\n")])
    ), separator


@given(column_files(), st.integers(5, 60))
def test_reading_and_echo_match_the_reference_wherever_blocks_are_cut(path, file, block_bytes):
    text, separator = file
    # The first 200 rows always share a block, so the rest must come after them.
    text = text.replace(f"a{separator}O", f"a{separator}O\n" * 200 + f" \na{separator}O", 1)
    path.write_bytes(text.encode())
    expected = column_reference.read_rows(text, 2, separator == "\t")
    corpus = Corpus.join([b.parse().corpus for b in stream(path, TOKEN_AND_LABEL, block_bytes=block_bytes)])
    assert corpus.tokens == read(path).tokens == [[fields[0] for _, fields in rows] for rows in expected]
    assert corpus.lines.tolist() == [line for rows in expected for line, _ in rows]
    lengths = {line: str(len(fields[0])) for rows in expected for line, fields in rows}
    closed = text if text[-1] in "\r\n" else text + "\n"
    echo = column_reference.append_field(closed, lengths, separator).encode()
    assert tagged(path, TOKEN_AND_LABEL, block_bytes=block_bytes) == echo


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PARTS), max_size=14).map("".join), st.integers(1, 3), st.booleans())
@example("# a =\n#\n#a\n", 2, False)
def test_the_scanner_matches_the_reference_on_any_text(text, width, tabs_only):
    data = Text(text.encode())
    rows, misfit = split_rows(data, 0, Syntax(width, tabs_only), range(width))
    try:
        expected = column_reference.read_rows(text, width, tabs_only)
    except ValueError as error:
        assert misfit.line + 1 == error.args[0]
        return
    columns = [intern_spans(data, *spans).strings() for spans in zip(rows.starts, rows.ends, strict=True)]
    assert misfit is None
    assert np.diff(rows.offsets).tolist() == list(map(len, expected))
    assert [list(row) for row in zip(*columns, strict=True)] == [f for rows in expected for _, f in rows]


def test_words_that_share_a_prefix_get_their_own_ids(path):
    words = ["a" * length + end for length in range(40) for end in ("a", "b", "\x01")] * 2
    path.write_text("".join(f"{word} O\n" for word in words))
    column = read(path).columns[0]
    assert (column.strings(), len(column.values)) == (words, 120)


@pytest.mark.parametrize(("fault", "message"), [(b"b\r\n", "1 column"), (b"\xe9 O\r\n", "this is not utf-8")])
@pytest.mark.parametrize("block_bytes", [3, 64, 2**20])
def test_errors_do_not_depend_on_blocks(path, fault, message, block_bytes):
    path.write_bytes("é O\r\n\r\n".encode() * 220 + fault + b"\r\nc d e\r\n\r\n\xff")
    with pytest.raises(CrfdmError, match=f":441: {message}"):
        tagged(path, TOKEN_AND_LABEL, block_bytes=block_bytes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "euc-jp", "iso2022-jp"])
def test_the_echo_keeps_the_encoding(path, encoding):
    path.write_bytes(("word tag\n" + "東京 B\n\n" * 300).encode(encoding))
    expected = ("word tag\n" + "東京 B 2\n\n" * 300).encode(encoding)
    assert tagged(path, TOKEN_AND_LABEL, encoding=encoding, block_bytes=33) == expected


def test_the_echo_keeps_composed_and_decomposed_letters(path):
    path.write_text("\xe9\n# a\n".replace("# a", "e\u0301"), "utf-8")
    assert tagged(path, TOKEN_AND_LABEL).decode() == "\xe9\t1\ne\u0301\t2\n"


def test_several_columns_are_appended_in_order(path):
    path.write_bytes(b"# id = 1\na O \nb O")
    block = next(stream(path)).parse()
    long = "x" * 100
    echo = block.render([Column.of(["P", "Q"]), Column.of([long, "0.5"])])
    assert echo.decode() == f"# id = 1\na O P {long} \nb O Q 0.5\n"


def test_relabelling_keeps_all_else(path):
    path.write_bytes(b"# id = 1\r\n1  a I-X z\r\n")
    block = next(stream(path, labeled=True, columns=[1], label_column=2)).parse()
    assert block.relabel([Column.of(["B-人"])]).decode() == "# id = 1\r\n1  a B-人 z\r\n"


def test_crfpp_rows_may_have_extra_fields(path):
    path.write_bytes(b" a  b\r\n\xff c\td e\n\nf\n")
    like = Layout("crfpp", columns=(0,), label=1, width=2)
    assert next(stream(path, like)).parse().joined_rows() == [b"a\tb", b"\xff\tc\td\te", b"f"]
    with pytest.raises(CrfdmError, match=":4: 1 column, but the model reads 2"):
        read(path, like=Layout("crfpp", columns=(0, 1), label=2, width=3), labeled=False)


def test_a_pipe_gives_each_sentence_as_it_arrives(monkeypatch):
    output, intake = os.pipe()
    with ThreadPoolExecutor(1) as pool, open(output) as stdin, open(intake, "wb", 0) as writer:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdin", stdin)
        blocks = stream("-", TOKEN_AND_LABEL)
        for sent, expected in [(b"#Anna\n\nSan\n", [["#Anna"]]), (b"Remo\r\n\r\n", [["San", "Remo"]])]:
            writer.write(sent)
            assert pool.submit(next, blocks).result(30).parse().corpus.tokens == expected


def test_decoded_lines(path):
    path.write_bytes("\ufeffa\r\n\rb\x85c\nd".encode())
    assert list(decoded_lines(path)) == [(1, "a"), (2, ""), (3, "b\x85c"), (4, "d")]


@pytest.mark.parametrize(("start", "end", "piece"), [(-1, 0, 0), (0, 9, 0), (2, 1, 0), (0, 1, 1), (0, 1, -1)])
def test_kernels_are_never_given_a_bad_span(start, end, piece):
    with pytest.raises(ValueError, match="span"):
        splice(Text(b"a O\n"), np.array([start]), np.array([end]), [b"x"], np.array([piece]))


ROWS = st.tuples(WORDS | st.just("10 000"), st.sampled_from("NV"), st.sampled_from(["B-人名", "O", "?"]))


@given(st.lists(st.lists(ROWS, min_size=1, max_size=4), max_size=4))
def test_writers_round_trip(path, sentences):
    sentences = [[("a", "N", "B-X")], *sentences]
    corpus = Corpus.from_sentences(
        [[row[:2] for row in rows] for rows in sentences], [[row[2] for row in rows] for rows in sentences]
    )
    for format, field in [("conll", None), ("conllu", "misc:name")]:
        write(corpus, path, format, output_label=field)
        back = read(path, label_column=field)
        assert (back.tokens, back.labels) == (corpus.tokens, corpus.labels)


@pytest.mark.parametrize("token", ["a\tb", "", " a"])
def test_writers_refuse_what_would_not_read_back(token):
    out = io.BytesIO()
    with pytest.raises(CrfdmError, match="cannot be"):
        write(Corpus.from_sentences([["fine"], [token]]), out)
    assert out.getvalue() == b""


@given(st.lists(st.tuples(*[st.text("ab\n\0é\ud83d😀", max_size=4)] * 2), max_size=30))
def test_slices_of_any_characters_are_interned(pairs):
    """Each pair is a gap and a token."""
    parts = [part for pair in pairs for part in pair]
    places = np.cumsum([len(part) for part in parts], dtype=np.int64)
    column = intern_slices("".join(parts), places[::2], places[1::2])
    assert column.strings() == parts[1::2]
    assert column.values == list(dict.fromkeys(parts[1::2]))
