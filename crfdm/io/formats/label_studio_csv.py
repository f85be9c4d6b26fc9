"""Label Studio's CSV and TSV, which have a row for each record of JSON-MIN, with its lists as JSON."""

import csv
import io
import re
from collections.abc import Iterator

from crfdm.base.errors import CrfdmError
from crfdm.base.wording import counted
from crfdm.io.formats.json_parsing import Record, value_at
from crfdm.io.formats.table import read_header

_REGIONS = re.compile(r'\[\s*\{\s*"(?:start|end|text|labels)"')


def row_records(text: str, name: str) -> Iterator[Record]:
    """A column of spans is left out of a row that has none, as it is in JSON-MIN."""
    (_, keys), *rows = _rows(text, name)
    marked = {column for _, cells in rows for column, cell in enumerate(cells) if _REGIONS.match(cell)}
    for line, cells in rows:
        if len(cells) != len(keys):
            message = f"{counted(len(cells), 'cell')}, but the header has {len(keys)}"
            raise CrfdmError(f"{message}; correct the row, or export the project again", name, line)
        fields = {
            key: _regions(cell, key, name, line) if column in marked else cell
            for column, (key, cell) in enumerate(zip(keys, cells, strict=True))
            if key and (column not in marked or cell.strip() not in ("", "[]"))
        }
        yield Record(fields, name, line)


def _regions(cell: str, key: str, name: str, line: int) -> object:
    try:
        value, end = value_at(cell, 0, name, line)
        if isinstance(value, list) and not cell[end:].strip():
            return value
    except CrfdmError:
        pass
    message = f"the cell under {key!r:.40} is not a whole list of spans; export the project again"
    raise CrfdmError(message, name, line, cell)


def _rows(text: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each filled row with its first line. Offsets count a cell's line ends, so those stay as they are."""
    stream = io.StringIO(text, newline="")
    header = read_header(enumerate((line.rstrip("\r\n") for line in stream), 1), name)
    yield header.line, header.headings
    reader = csv.reader(stream, delimiter=header.delimiter, strict=True, skipinitialspace=True)
    line, width = header.line + 1, len(header.headings)
    try:
        for cells in reader:
            if "".join(cells).strip() and cells[:width] != header.headings:
                yield line, cells if "".join(cells[width:]).strip() else cells[:width]
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        message = f"this row is not valid CSV ({error}); export the project as JSON"
        raise CrfdmError(message, name, line) from error
