"""Writing parsed records as CSV with a byte order mark, without which Excel misreads UTF-8."""

from collections.abc import Iterable, Iterator

from crfdm.base.source import BOM
from crfdm.io.formats import field_table


class Writer(field_table.Writer):
    keeps_cells = False

    def whole_file(self, records: Iterable[bytes]) -> Iterator[bytes]:
        rows = super().whole_file(records)
        yield BOM + next(rows)
        yield from rows
