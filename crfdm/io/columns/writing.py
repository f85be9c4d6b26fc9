"""Write a corpus as rows, so that reading them back gives the same corpus."""

from collections.abc import Iterator, Sequence
from itertools import repeat, zip_longest
from typing import BinaryIO

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.base.errors import CrfdmError
from crfdm.base.patterns import lazy_pattern
from crfdm.base.spool import Spool
from crfdm.data.corpus import Column, Corpus
from crfdm.data.corpus_blocks import CorpusBlocks, as_blocks
from crfdm.io.columns.blocks import RawBlock
from crfdm.io.columns.cutting import opening_block
from crfdm.io.columns.scanning import Text, splice
from crfdm.io.fields import check_fields
from crfdm.io.options import ReadOptions

_BATCH_SENTENCES = 10_000
_MARKER = "-DOCSTART-"
_AS_COLUMNS = ReadOptions(labeled=False, input_format="columns")
_BROKEN_WORD = lazy_pattern(r"[-‐‑\xad][^\S\r\n]*[\r\n\v\f\x85\u2028]\s*")
_BLANKS = lazy_pattern(r"[\t\r\n]+")


def on_one_line(token: str) -> str:
    """Return a token of plain text as a row can hold it. A word may have been hyphenated at a line's end."""
    return token if token.isprintable() else _BLANKS.sub(" ", _BROKEN_WORD.sub("", token))


def write_columns(
    text: Corpus | CorpusBlocks,
    out: BinaryIO,
    *,
    extra: Sequence[Column] = (),
    marks_documents: bool = False,
    repeats_markers: bool = False,
) -> None:
    """Write a row a token: its observed columns, its labels if it has any, and then `extra`.

    With `repeats_markers`, a sentence that is only a document marker may read back as one.
    """
    batches, dialect = Spool[bytes](), None
    for corpus, goes_on in as_blocks(text).with_continuations():
        columns = [*corpus.columns, *corpus.layers, *extra]
        mark = "\t".join([_MARKER, *"O" * (len(columns) - 1)]) + "\n\n"
        firsts = corpus.required_documents().bounds[goes_on:-1].tolist() if marks_documents else []
        markers = _lone_markers(corpus) if repeats_markers else []
        for low, cells, data in row_batches(corpus, columns, dict.fromkeys(firsts, mark)):
            batches.append(data)
            rows = np.arange(len(cells[0].ids))
            if markers:
                rows = rows[~np.isin(low + rows, markers)]
                cells = [column.take(rows) for column in cells]
            if not len(rows):
                continue
            try:
                block = RawBlock(dialect, 2, data) if dialect else opening_block(data, _AS_COLUMNS)
                dialect = block.dialect
                back = block.parse().corpus.columns
            except CrfdmError:
                back = ()
            if len(back) != len(cells) or not all(map(_is_same, back, cells)):
                pairs = zip_longest(*(zip(*map(Column.strings, side), strict=True) for side in (cells, back)))
                row, written = next(
                    (row, "\t".join(one)) for row, (one, read) in enumerate(pairs) if one != read
                )
                raise CrfdmError(
                    f"the row {written!r:.60} cannot be written, for it would be read back "
                    "as a comment, a header, a document marker or other columns; write JSON lines",
                    *corpus.place(low + int(rows[row])),
                )
    out.writelines(batches)  # Nothing is written until all is known to read back.


def _lone_markers(corpus: Corpus) -> list[int]:
    """Return the places of the document markers that are whole sentences."""
    tokens = corpus.columns[0]
    if _MARKER not in tokens.values:
        return []
    alone = corpus.offsets[:-1][np.diff(corpus.offsets) == 1]
    pairs = zip(alone.tolist(), tokens.take(alone).strings(), strict=True)
    return [place for place, token in pairs if token == _MARKER]


def row_batches(
    corpus: Corpus, columns: Sequence[Column], marks: dict[int, str]
) -> Iterator[tuple[int, list[Column], bytes]]:
    """Yield some sentences at a time: their first token, their part of each column, and their rows as UTF-8.

    `marks` has the lines that open each document, by its first token.
    """
    for column in columns:
        check_fields(corpus, column, "\t")
    corpus_offsets = np.unique(corpus.offsets)
    for first in range(0, len(corpus_offsets) - 1, _BATCH_SENTENCES):
        offsets = corpus_offsets[first : first + _BATCH_SENTENCES + 1]
        low, high = int(offsets[0]), int(offsets[-1])
        cells = [column.take(np.arange(low, high)) for column in columns]
        openings = Column.of(map(marks.get, offsets[:-1].tolist(), repeat("")))
        yield low, cells, _rows(cells, offsets - low, openings)


def _rows(cells: list[Column], offsets: Indices, openings: Column) -> bytes:
    """Return each sentence's opening, its rows and a blank line."""
    pieces, ids = [b"\n", *map(str.encode, openings.values)], []
    for column, end in zip(cells, "\t" * (len(cells) - 1) + "\n", strict=True):
        ids.append(column.ids + len(pieces))
        pieces += [(value + end).encode() for value in column.values]
    around = np.column_stack([openings.ids + 1, np.zeros_like(openings.ids)]).ravel()
    order = np.insert(np.column_stack(ids).ravel(), len(cells) * offsets.repeat(2)[1:-1], around)
    nowhere = np.zeros(len(order), np.int32)
    return splice(Text(b""), nowhere, nowhere, pieces, order)


def _is_same(one: Column, other: Column) -> bool:
    return len(one.ids) == len(other.ids) and not one.differs(other).any()
