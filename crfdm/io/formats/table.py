"""CSV or TSV with a header and a token in each row. Ids, or else empty rows, separate the sentences."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice, pairwise
from typing import BinaryIO, NamedTuple

import numpy as np

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.progress import log
from crfdm.base.source import content_suffix, source_name
from crfdm.base.wording import counted
from crfdm.data.corpus import Layout
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.data.documents import Document, TokenSentence
from crfdm.data.labels.grammar import tag_pattern
from crfdm.io.columns.blocks import long_sentence
from crfdm.io.columns.choice import choose_in_table, label_columns_of, layout_of
from crfdm.io.columns.headings import (
    DOCUMENT,
    LABEL,
    SENTENCE,
    TEXT,
    TOKEN,
    last_predicted,
    matching,
    number_of,
    plain,
)
from crfdm.io.columns.sniffing import SAMPLE_ROWS
from crfdm.io.formats import FORMATS
from crfdm.io.formats.table_files import check_is_headed, table_lines
from crfdm.io.formats.writer import FormatWriter
from crfdm.io.options import ReadOptions

_DELIMITERS = ",;\t"
# Excel may announce the delimiter above the header, and other tools put comments there.
_PREAMBLE = re.compile(r"sep=.|# [^,;\t]+[,;\t]*")
# `E-mail` and `U-POS` are headings, so this takes fewer tags than other readers do.
_TAG = re.compile(tag_pattern("[A-Z].*", letters="BIES"))
_ID = re.compile(r"(?:\w+[-_ ])?id")
_TITLE_LINES = 10


class _Row(NamedTuple):
    line: int
    cells: list[str]  # none for an empty row


class Header(NamedTuple):
    line: int
    headings: list[str]
    delimiter: str
    is_spaced: bool = False  # A space follows its delimiters, and so is no part of a cell.
    has_titles: bool = False

    def log_titles(self, path: str) -> None:
        if self.has_titles:
            log.info("%s:%d: this is the header, and what stands above it is no row", path, self.line)


class _Ids(NamedTuple):
    """The columns that name each row's document and sentence."""

    document: int | None
    sentence: int | None


def recognises(path: StrPath, texts: Sequence[str], like: Layout | None) -> bool:
    """Whether these first lines are a table's. With tabs they are only if ids say more than blank lines do.

    Many a file of tabs or spaces is named `.csv`, so the name counts only beside commas or semicolons.
    A model that was trained on such rows as a column file, `like`, goes on reading them as one.
    """
    has_suffix = content_suffix(path) in FORMATS["csv"].suffixes
    filled = list(islice(filter(str.strip, texts), SAMPLE_ROWS))
    if has_suffix and 2 * sum(bool(re.fullmatch("[^\t,;]*[,;][^\t]*", text)) for text in filled) > len(
        filled
    ):
        return True
    lines = enumerate(texts)
    try:
        header = read_header(lines, "")
    except CrfdmError:
        return False
    headings = header.headings
    if not matching(TOKEN, headings):
        return False
    if len(headings) == 1:
        return has_suffix
    if header.delimiter != "\t":
        return bool(matching(LABEL, headings) or matching(SENTENCE, headings) or last_predicted(headings))
    if like and (like.format, like.width) == ("columns", len(headings)):
        token = (like.columns or (0,))[0]
        if token and token in matching(TOKEN, headings):
            return False
    rows = list[_Row]()
    with suppress(CrfdmError):
        rows.extend(_rows(lines, header, ""))
    neighbours = [(one.cells, other.cells) for one, other in pairwise(rows) if one.cells and other.cells]
    ids = (column for column in _ids(headings, rows) if column is not None)
    changing = [plain(headings[n]) for n in ids if any(one[n] != other[n] for one, other in neighbours)]
    is_settled = (like and like.format == "csv") or last_predicted(headings)
    has_blank_lines = any(other.cells and not one.cells for one, other in pairwise(rows))
    if changing == ["id"] and has_blank_lines and not is_settled:
        raise CrfdmError(
            "both blank lines and the column id may end the sentences; give `input_format='csv'` if the ids "
            "do, and otherwise `input_format='columns'`",
            source_name(path),
        )
    return bool(changing)


def read(path: StrPath, options: ReadOptions) -> Iterator[Document]:
    yield from documents_under(*opened(path, options), source_name(path), options)


def opened(
    path: StrPath, options: ReadOptions, *, keepends: bool = False
) -> tuple[Header, Iterator[tuple[int, str]]]:
    """Return a table's header, and the lines under it."""
    return header_below_titles(
        table_lines(path, options.encoding, keepends=keepends), source_name(path), options
    )


def documents_under(
    header: Header, lines: Iterator[tuple[int, str]], name: str, options: ReadOptions
) -> Iterator[Document]:
    if not header.headings:
        return
    header.log_titles(name)
    layout, rows = _layout(header, options, name), _rows(lines, header, name)
    sample = list(islice(rows, SAMPLE_ROWS))
    _check_is_header(header, layout, sample, name)
    ids = _ids(header.headings, sample)
    for document, run in groupby(_sentences(chain(sample, rows), ids, name), lambda found: found[0]):
        sentences = ((own, _sentence(held, header, layout, name)) for _, own, held in run)
        if document:
            yield Document(name=document, sentences=[one for _, one in sentences], path=name, layout=layout)
        else:
            for own, one in sentences:
                yield Document(name=own or None, sentences=[one], path=name, layout=layout)


class Writer(FormatWriter):
    """Writes CSV with a header. Sentences are numbered, and so are documents if any has several."""

    shows = "rows"

    def write(self, text: CorpusBlocks, out: BinaryIO) -> None:
        first, has_documents = text.first, text.has_long_documents
        features = [f"column{number}" for number in range(1, len(first.columns))]
        labels = [f"tag{number + 1 if number else ''}" for number in range(len(first.layers))]
        headings = [*["document"] * has_documents, "sentence", "word", *features, *labels]
        out.write(f"{row_text(headings, ',')}\n".encode())
        sentences = documents = 0
        for block, goes_on in text.with_continuations():
            tokens = np.arange(block.token_count)
            ids = [sentences + block.offsets.searchsorted(tokens, side="right")]
            sentences += len(block)
            if has_documents:
                ids.insert(0, documents - goes_on + 1 + block.required_documents().homes(tokens))
                documents += len(block.required_documents()) - goes_on
            cells = [column.strings() for column in (*block.columns, *block.layers)]
            rows = zip(*(map(str, one.tolist()) for one in ids), *cells, strict=True)
            out.writelines(f"{row_text(row, ',')}\n".encode() for row in rows)


def predicted_columns(path: StrPath, encoding: str) -> list[int]:
    """The columns of labels that tagging last added to a table, if it did."""
    return last_predicted(opened(path, ReadOptions(encoding=encoding))[0].headings)


def extended(text: str, header: Header, cells: Sequence[str] | None, headings: Sequence[str]) -> str:
    """A token's row with more `cells`, the header with more `headings`, or any other line as it is."""
    own, width, delimiter = _cells(text, header), len(header.headings), header.delimiter
    if cells is None and [cell.strip() for cell in own[:width]] != header.headings:
        return text
    if cells is None and (renamed := _set_aside(header.headings, headings)) != header.headings:
        return row_text([*renamed, *headings], delimiter)
    return text.rsplit(delimiter, len(own) - width)[0] + delimiter + row_text(cells or headings, delimiter)


def _set_aside(own: Sequence[str], added: Sequence[str]) -> list[str]:
    """A heading that a new column needs gets `original_` before it, as a key of JSON does."""
    renamed = list(own)
    for column, heading in enumerate(own):
        if plain(heading) in added:
            taken = set(map(plain, renamed))
            while plain(renamed[column]) in taken:
                renamed[column] = f"original_{renamed[column]}"
    return renamed


def row_text(cells: Iterable[str], delimiter: str) -> str:
    return delimiter.join(
        '"' + cell.replace('"', '""') + '"' if delimiter in cell or '"' in cell else cell for cell in cells
    )


def header_below_titles(
    lines: Iterator[tuple[int, str]], path: str, options: ReadOptions
) -> tuple[Header, Iterator[tuple[int, str]]]:
    """Rows are titles if they name no column to read, and what is plainly the header comes soon after."""
    chosen = [str(name) for name in options.columns or ()][:1]

    def names_a_column(headings: list[str]) -> bool:
        if chosen:
            return number_of(chosen[0], headings) is not None
        return any(matching(kind, headings) for kind in (TOKEN, _ID))

    first = read_header(lines, path)
    if names_a_column(first.headings) or "".join(chosen).isdecimal():
        return first, lines
    ahead, widest = list(islice(lines, _TITLE_LINES)), sum(map(bool, first.headings))
    for index, line in enumerate(ahead):
        header = read_header(iter([line]), path)
        width = sum(map(bool, header.headings))
        is_fuller = width > widest and not any(map(str.isdecimal, header.headings))
        is_plain = 1 < width <= sum(len(matching(kind, header.headings)) for kind in (TOKEN, LABEL, _ID))
        is_lone = width == widest == 1 and matching(TEXT, header.headings) and " " in first.headings[-1]
        if names_a_column(header.headings) and (is_fuller or is_plain or is_lone):
            return header._replace(has_titles=True), chain(ahead[index + 1 :], lines)
        widest = max(widest, width)
    return first, chain(ahead, lines)


def read_header(lines: Iterator[tuple[int, str]], path: str) -> Header:
    bare = ((number, text.rstrip("\r\n")) for number, text in lines)
    filled = (line for line in bare if line[1].strip(' "' + _DELIMITERS) and not _PREAMBLE.fullmatch(line[1]))
    number, text = next(filled, (1, ""))
    delimiter = max(_DELIMITERS, key=re.sub('"[^"]*"', "", text).count)
    if text.count(delimiter) >= limits.COLUMNS:
        message = f"more columns than the limit of {limits.COLUMNS:,}; put a token in each row"
        raise CrfdmError(message, path, number)
    headings = [cell.strip() for cell in next(_readings(text, delimiter))]
    while headings and not headings[-1]:
        headings.pop()
    return Header(number, headings, delimiter, is_spaced=f"{delimiter} " in re.sub('"[^"]*"', '""', text))


def _readings(text: str, delimiter: str) -> Iterator[list[str]]:
    """A line's cells with its quotes taken as quoting, if they can be, and then with them taken as text.

    Each line is parsed alone, so that a quote that is a token never swallows the rows after it.
    """
    if '"' in text:
        with suppress(csv.Error):
            yield next(csv.reader([text], delimiter=delimiter, strict=True, skipinitialspace=True))
    yield text.split(delimiter)


def _cells(text: str, header: Header) -> list[str]:
    """The first reading with a cell for each heading and only blank ones after those, if there is one."""
    width, readings = len(header.headings), _readings(text.removeprefix("\ufeff"), header.delimiter)
    return next(
        (cells for cells in readings if len(cells) >= width and not "".join(cells[width:]).strip()), []
    )


def _rows(lines: Iterable[tuple[int, str]], header: Header, path: str) -> Iterator[_Row]:
    width = len(header.headings)
    for number, text in lines:
        found = next(_readings(text.removeprefix("\ufeff"), header.delimiter))
        # A cell of nothing but spaces is a token in some corpora.
        cells = [cell.strip(" ") or cell for cell in _cells(text, header)[:width]]
        if not "".join(found).strip() or cells == header.headings:
            yield _Row(number, [])
        elif cells:
            yield _Row(number, cells)
        elif text.count('"') % 2 and any(len(cell) > 1 and cell[0] == '"' for cell in found):
            message = "a cell in quotes holds a line break, or lacks its closing quote; put a row on one line"
            raise CrfdmError(message, path, number, text)
        else:
            check_is_headed(found, width, path, number)
            message = (
                f"{counted(len(found), 'cell')}, but the header has {width}; give each heading one "
                f"cell, and put quotes around a cell that holds {header.delimiter!r}"
            )
            raise CrfdmError(message, path, number, text)


def _layout(header: Header, options: ReadOptions, path: str) -> Layout:
    try:
        if any(map(_TAG.fullmatch, header.headings)):
            raise CrfdmError("a table starts with a header; add one, such as word,tag")
        if len(header.headings) == 1 and not matching(TOKEN, header.headings) and options.columns is None:
            remedy = "delete this line if it is a title, or give `columns` the heading of the text"
            raise CrfdmError(f"a table starts with its header; {remedy}")
        choice = choose_in_table(options, header.headings)
    except CrfdmError as error:
        raise CrfdmError(str(error), path, header.line, header.delimiter.join(header.headings)) from None
    if options.columns is None and choice[1] and set(choice[1]) <= set(last_predicted(header.headings)):
        choice = choice[0][:1], choice[1]  # Gold labels and notes lie before these, and are no features.
    return layout_of("csv", options, choice, len(header.headings), "\t")


def _check_is_header(header: Header, layout: Layout, sample: Sequence[_Row], path: str) -> None:
    """Columns that are chosen by number do not show that the first row holds headings."""
    label = layout.label
    if isinstance(label, int) and any(
        row.cells and row.cells[label] == header.headings[label] for row in sample
    ):
        message = f"a table starts with a header, but {header.headings[label]!r:.40} is a label; add a header"
        raise CrfdmError(message, path, header.line)


def _ids(headings: Sequence[str], sample: Sequence[_Row]) -> _Ids:
    """A column that is called just `id` may number the rows. It names sentences if its values last."""
    filled = [row.cells for row in sample if row.cells]
    lasting = [
        column
        for column, heading in enumerate(headings)
        if plain(heading) == "id"
        and 2 * sum(other[column] in ("", one[column]) for one, other in pairwise(filled)) >= len(filled)
    ]
    documents, sentences = matching(DOCUMENT, headings), matching(SENTENCE, headings) + lasting
    return _Ids(next(iter(documents), None), next(iter(sentences), None))


def _sentences(rows: Iterable[_Row], ids: _Ids, path: str) -> Iterator[tuple[str, str, list[_Row]]]:
    """Each sentence's document id, its own id and its rows. An empty id is that of the row above."""
    document, sentence, held, size = "", "", list[_Row](), 0
    for row in rows:
        named = [row.cells[column].strip() if row.cells and column is not None else "" for column in ids]
        now = named[0] or document, named[1] or sentence
        if held and (now != (document, sentence) or (not row.cells and ids.sentence is None)):
            yield document, sentence, held
            held, size = [], 0
        document, sentence = now
        held += [row] if row.cells else []
        size += sum(map(len, row.cells))
        if len(held) > limits.SENTENCE_TOKENS or size > limits.SENTENCE_BYTES:
            raise long_sentence(path, held[0].line)
    if held:
        yield document, sentence, held


def _sentence(rows: list[_Row], header: Header, layout: Layout, path: str) -> TokenSentence:
    def cells(column: int | str) -> list[str]:
        values = [row.cells[int(column)] for row in rows]
        for row, value in zip(rows, values, strict=True):
            if not value or (value.isspace() and column in labels):
                remedy = "write a label, or ? if it is unknown" if column in labels else "fill it in"
                message = f"the cell under {header.headings[int(column)]!r:.40} is empty; {remedy}"
                raise CrfdmError(message, path, row.line, header.delimiter.join(row.cells))
            if "\n" in value or "\r" in value:
                message = f"the cell under {header.headings[int(column)]!r:.40} has a line break; remove it"
                raise CrfdmError(message, path, row.line)
        return values

    labels = label_columns_of(layout)
    return TokenSentence(
        list(map(cells, layout.columns or ())), [row.line for row in rows], list(map(cells, labels))
    )
