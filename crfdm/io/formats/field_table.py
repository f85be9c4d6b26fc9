"""Writing parsed records as CSV, with a column for each type."""

import csv
import io
from collections.abc import Iterable, Iterator

from crfdm.base.checks import without_surrogates
from crfdm.base.spreadsheets import spreadsheet_safe
from crfdm.data.documents import Document
from crfdm.io.formats.writer import FormatWriter
from crfdm.io.parsed_records import ParsedRecord, headings_of

_BETWEEN_REPEATS = " | "


class Writer(FormatWriter):
    shows = "fields"

    def parsed(self, document: Document, record: ParsedRecord) -> str:
        values = (record.get(kind, "") for kind in self.types)
        cells = (_BETWEEN_REPEATS.join(value) if isinstance(value, list) else value for value in values)
        return _row([record.text, *cells, f"{record.confidence:.6f}"])

    def whole_file(self, records: Iterable[bytes]) -> Iterator[bytes]:
        yield _row(headings_of(self.types)).encode()
        yield from records


def _row(cells: Iterable[str]) -> str:
    """Every cell is quoted, since a spreadsheet that parts cells at semicolons would run what follows one."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(map(spreadsheet_safe, cells))
    return without_surrogates(line.getvalue())
