"""A table with a whole text in each row, as documents that keep the row's other cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise

from crfdm.base import limits
from crfdm.base.archives import is_folder
from crfdm.base.binary_files import binary_format
from crfdm.base.errors import CrfdmError, StrPath, holding_warnings
from crfdm.base.patterns import lazy_pattern
from crfdm.base.source import content_suffix, is_live, open_bytes, source_name
from crfdm.base.wording import counted, listed
from crfdm.data.documents import Document
from crfdm.io.columns.headings import DOCUMENT, LABEL, PLACE, SENTENCE, TEXT, TOKEN, matching, number_of
from crfdm.io.columns.sentence_rows import word_count
from crfdm.io.columns.sniffing import SAMPLE_ROWS
from crfdm.io.formats import HEAD_BYTES, signed_format
from crfdm.io.formats.table import Header, opened
from crfdm.io.formats.table_files import check_is_headed
from crfdm.io.options import ReadOptions

_GROUP = lazy_pattern(f"{SENTENCE.pattern}|{DOCUMENT.pattern}|id")


class Row(dict[str, str]):
    """A row's cells by their headings. One of them is its document's text."""


class CsvRow(Row):
    """Its cells have been in a file of CSV already."""


def holds_texts(path: StrPath, options: ReadOptions, *, is_text: bool, as_records: bool) -> bool:
    """Whether a file is a table of texts, and not one of tokens or lines of plain text.

    `is_text` says that it is not one of tokens. `as_records` says that records are expected.
    """
    binary = binary_format(path)
    suffix = content_suffix(path) if binary is None else ".csv" if binary == "xlsx" else ""
    if options.input_format != "csv" and (options.input_format or suffix not in (".csv", ".tsv")):
        return False
    if is_folder(path):
        return False
    if path == "-" or is_live(path):  # A pipe cannot be read twice.
        return is_text or as_records
    if not (is_text or binary or options.input_format):
        with open_bytes(path) as stream:
            if signed_format(stream.read(HEAD_BYTES).decode(options.encoding, "replace")) == "label-studio":
                return False
    with holding_warnings():  # They come again when the rows are read.
        (header, lines), rows = opened(path, options, keepends=True), list[list[str]]()
    headings, column = header.headings, _text_column(header, options)
    has_header = suffix != ".tsv" or any(
        matching(TEXT, headings) or number_of(str(name), headings) is not None
        for name in options.columns or ("",)
    )
    if not (headings and has_header):
        return False
    if is_text and (binary or options.input_format or options.columns or matching(TEXT, headings)):
        return True
    with suppress(CrfdmError):
        rows.extend(cells for _, cells in islice(_rows(lines, header, ""), SAMPLE_ROWS))
    if is_text:
        return _are_headings(headings, rows)
    if set(matching(TOKEN, headings)) - set(matching(TEXT, headings)):  # `word`, `token` and the like
        return False
    if column is None:
        return as_records and not _are_grouped(rows, headings)
    counts = [word_count(cells[column]) for cells in rows if cells and cells[column].strip()]
    are_long = 2 * sum(count > 1 for count in counts) > len(counts)
    reads_lines = bool(options.like and options.like.line_tokens)
    if not _are_grouped(rows, headings):
        # With neither sentences nor labels, one cell of several words shows that they are short texts.
        has_phrase = max(counts, default=0) > 1 and not (reads_lines or matching(LABEL, headings))
        return are_long or as_records or has_phrase
    # Tables of texts have empty rows and repeated ids too. Only a model of whole lines takes them for tokens.
    return are_long and (as_records or not reads_lines)


def row_documents(path: StrPath, options: ReadOptions) -> Iterator[Document]:
    """A blank line is a row only in a table of one column."""
    name, (header, lines) = source_name(path), opened(path, options, keepends=True)
    kind = Row if binary_format(path) else CsvRow
    if not header.headings:
        return
    if (column := _text_column(header, options)) is None:
        message = f"the first row has the headings {listed(header.headings):.200}"
        raise CrfdmError(f"{message}; give `columns` the one of the text", name, header.line)
    header.log_titles(name)
    keys = list[str]()
    for key in header.headings:
        while key in keys:
            key += "_"
        keys.append(key)
    for line, cells in _rows(lines, header, name):
        if cells := cells or [""] * (len(keys) == 1):
            yield Document(cells[column], fields=kind(zip(keys, cells, strict=True)), path=name, line=line)


def _text_column(header: Header, options: ReadOptions) -> int | None:
    """The column that was chosen, the one that is headed `text`, or the only one beside ids."""
    headings = header.headings
    if options.columns is not None:
        name = ",".join(map(str, options.columns))
        is_number = name.isdecimal() and int(name) < len(headings)
        return int(name) if is_number and name not in headings else number_of(name, headings)
    others = sorted(set(range(len(headings))) - set(matching(PLACE, headings)))
    return next(iter(matching(TEXT, headings) or others * (len(others) == 1 < len(headings))), None)


def _are_headings(first: Sequence[str], rows: Sequence[list[str]]) -> bool:
    """Whether a first row is a header, and no line of text with commas: it names ids, or is far shorter."""
    if len(first) < 2 or not rows or any(len(cell.split()) > 2 or re.match(r"\d", cell) for cell in first):
        return False
    long = sum(max(map(word_count, cells), default=0) > 3 for cells in rows)
    return bool(matching(PLACE, first)) or 2 * long > len(rows)


def _are_grouped(rows: Sequence[list[str]], headings: Sequence[str]) -> bool:
    """Whether blank lines or lasting ids make sentences of the rows."""
    if any(later and not earlier for earlier, later in pairwise(rows)):
        return True
    pairs = list(pairwise(filter(None, rows)))
    return any(
        2 * sum(later[column] in ("", earlier[column]) for earlier, later in pairs) >= max(len(pairs), 1)
        for column in matching(_GROUP, headings)
    )


def _rows(lines: Iterator[tuple[int, str]], header: Header, path: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line, and a cell for each heading. A blank line has none."""
    width, line = len(header.headings), header.line + 1
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))  # Its own is less than a report.
    texts = (text for _, text in lines)
    reader = csv.reader(texts, delimiter=header.delimiter, strict=True, skipinitialspace=header.is_spaced)
    try:
        for cells in reader:
            if "".join(cells[width:]).strip():
                check_is_headed(cells, width, path, line)
                message = f"{counted(len(cells), 'cell')}, but the header has {width}"
                raise CrfdmError(f"{message}; put quotes around a cell with {header.delimiter!r}", path, line)
            yield (
                line,
                [] if len(cells) < 2 and not "".join(cells).strip() else (cells + [""] * width)[:width],
            )
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        message = f"this row is not valid CSV ({error}); check its quotes, or save the table as JSON lines"
        raise CrfdmError(message, path, line) from error
