"""A table with a whole text in each row, as documents that keep the row's other cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise

from crfdm.base.archives import is_folder
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import content_suffix, decoded_lines, is_live, open_bytes, source_name
from crfdm.base.wording import counted, listed
from crfdm.data.documents import Document
from crfdm.io.columns.headings import DOCUMENT, PLACE, SENTENCE, TOKEN, matching, number_of
from crfdm.io.columns.sentence_rows import word_count
from crfdm.io.columns.sniffing import SAMPLE_ROWS
from crfdm.io.formats import HEAD_BYTES, signed_format
from crfdm.io.formats.table import Header, read_header
from crfdm.io.options import ReadOptions

_TEXT = re.compile("texts?")
_GROUP = re.compile(f"{SENTENCE.pattern}|{DOCUMENT.pattern}|id")


class Row(dict[str, str]):
    """A row's cells by their headings. One of them is its document's text."""


def holds_texts(path: StrPath, options: ReadOptions, *, is_text: bool, as_records: bool) -> bool:
    """Whether a file is a table of texts, and not one of tokens or lines of plain text.

    `is_text` says that it is not one of tokens. `as_records` says that records are expected.
    """
    suffix = content_suffix(path)
    if options.input_format != "csv" and (options.input_format or suffix not in (".csv", ".tsv")):
        return False
    if is_folder(path):
        return False
    if path == "-" or is_live(path):  # A pipe cannot be read twice.
        return is_text or as_records
    if not (is_text or options.input_format):
        with open_bytes(path) as stream:
            if signed_format(stream.read(HEAD_BYTES).decode(options.encoding, "replace")) == "label-studio":
                return False
    lines, rows = decoded_lines(path, options.encoding), list[list[str]]()
    header = read_header(lines, source_name(path))
    headings, column = header.headings, _text_column(header, options)
    has_header = suffix != ".tsv" or any(
        matching(_TEXT, headings) or number_of(str(name), headings) is not None
        for name in options.columns or ("",)
    )
    if not (headings and has_header):
        return False
    if is_text:
        return bool(options.input_format or options.columns or matching(_TEXT, headings))
    with suppress(CrfdmError):
        rows.extend(cells for _, cells in islice(_rows(lines, header, ""), SAMPLE_ROWS))
    if set(matching(TOKEN, headings)) - set(matching(_TEXT, headings)):  # `word`, `token` and the like
        return False
    if column is None:
        return as_records and not _are_grouped(rows, headings)
    counts = [word_count(cells[column]) for cells in rows if cells and cells[column].strip()]
    are_long = 2 * sum(count > 1 for count in counts) > len(counts)
    return are_long and as_records if _are_grouped(rows, headings) else are_long or as_records


def row_documents(path: StrPath, options: ReadOptions) -> Iterator[Document]:
    """A blank line is a row only in a table of one column."""
    name, lines = source_name(path), decoded_lines(path, options.encoding)
    header = read_header(lines, name)
    if not header.headings:
        return
    if (column := _text_column(header, options)) is None:
        message = f"the first row has the headings {listed(header.headings):.200}"
        raise CrfdmError(f"{message}; give `columns` the one of the text", name, header.line)
    keys = list[str]()
    for key in header.headings:
        while key in keys:
            key += "_"
        keys.append(key)
    for line, cells in _rows(lines, header, name):
        if cells := cells or [""] * (len(keys) == 1):
            yield Document(cells[column], fields=Row(zip(keys, cells, strict=True)), path=name, line=line)


def _text_column(header: Header, options: ReadOptions) -> int | None:
    """The column that was chosen, the one that is headed `text`, or the only one beside ids."""
    headings = header.headings
    if options.columns is not None:
        name = ",".join(map(str, options.columns))
        is_number = name.isdecimal() and int(name) < len(headings)
        return int(name) if is_number and name not in headings else number_of(name, headings)
    others = sorted(set(range(len(headings))) - set(matching(PLACE, headings)))
    return next(iter(matching(_TEXT, headings) or others * (len(others) == 1 < len(headings))), None)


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
    texts = (f"{text}\n" for _, text in lines)
    reader = csv.reader(texts, delimiter=header.delimiter, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells[width:]).strip():
                message = f"{counted(len(cells), 'cell')}, but the header has {width}"
                raise CrfdmError(f"{message}; put quotes around a cell with {header.delimiter!r}", path, line)
            yield line, [] if cells in ([], [""]) else (cells + [""] * width)[:width]
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        message = f"this row is not valid CSV ({error}); check its quotes, or save the table as JSON lines"
        raise CrfdmError(message, path, line) from error
