"""Writing parsed records as CSV, with a column for each type."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from crfdm.base.checks import without_surrogates
from crfdm.base.spool import Spool
from crfdm.base.spreadsheets import spreadsheet_safe
from crfdm.data.documents import Document
from crfdm.io.formats.writer import FormatWriter
from crfdm.io.json_lines import json_text, own_fields, with_results
from crfdm.io.parsed_records import ParsedRecord, headings_of
from crfdm.io.text_rows import CsvRow, Row

_BETWEEN_REPEATS = " | "


class Writer(FormatWriter):
    """A record's own keys come first. Any record may add one, so the rows wait on disk for the header."""

    shows = "fields"
    keeps_cells: ClassVar[bool] = True  # of CSV, unless they could do harm

    def parsed(self, document: Document, record: ParsedRecord) -> str:
        own = own_fields(document)
        own = own if isinstance(document.fields, Row) else with_results(own, {"text": record.text})
        values = (record.get(kind, "") for kind in self.types)
        cells = (_BETWEEN_REPEATS.join(value) if isinstance(value, list) else value for value in values)
        results = _row([*map(spreadsheet_safe, cells), f"{record.confidence:.6f}"])
        sparingly = self.keeps_cells and isinstance(document.fields, CsvRow)
        own = {key: spreadsheet_safe(_cell(value), sparingly=sparingly) for key, value in own.items()}
        return json.dumps([own, results]) + "\n"

    def whole_file(self, records: Iterable[bytes]) -> Iterator[bytes]:
        blocks, keys = Spool[list[Any]](), dict[str, str]()
        for data in records:
            blocks.append(rows := list(map(json.loads, data.splitlines())))
            keys |= {key: key for own, _ in rows for key in own}
        keys, added = keys or {"text": "text"}, headings_of(self.types)[1:]
        for key in keys:
            while keys[key] in added or (keys[key] != key and keys[key] in keys):
                keys[key] = f"original_{keys[key]}"
        yield f"{_row(map(spreadsheet_safe, [*keys.values(), *added]))}\n".encode()
        for rows in blocks:
            lines = (f"{_row(own.get(key, '') for key in keys)},{results}\n" for own, results in rows)
            yield "".join(lines).encode()


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json_text(value)


def _row(cells: Iterable[str]) -> str:
    """Every cell is quoted, since a spreadsheet that parts cells at semicolons would run what follows one."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="").writerow(cells)
    return without_surrogates(line.getvalue())
