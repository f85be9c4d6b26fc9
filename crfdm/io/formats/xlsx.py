"""The cells of an Excel workbook's first sheet that has any. They are then read as a table of CSV is."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from typing import Any

from crfdm.base import limits
from crfdm.base.archives import checked_members
from crfdm.base.binary_files import naming_damage
from crfdm.base.errors import CrfdmError, StrPath, import_extra, warn
from crfdm.base.source import open_bytes
from crfdm.base.wording import listed

openpyxl = import_extra("openpyxl", "xlsx")
# What it says it drops, such as a validation, matters only to one who saves the workbook again.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")

# XML cannot hold control characters, so Excel spells them out.
_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")


def rows(path: StrPath) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's number and cells. Empty rows come only where a filled one follows."""
    with ExitStack() as held, naming_damage("Excel workbook", path):

        def workbook(*, computed: bool) -> Any:
            stream = held.enter_context(open_bytes(path, unpack=False))
            checked_members(zipfile.ZipFile(stream), path)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=computed, keep_links=False)
            return held.enter_context(closing(book))

        shown = (sheet for sheet in workbook(computed=False).worksheets if sheet.sheet_state == "visible")
        sheets = [sheet for sheet in shown if any(any(map(_text, row)) for row in _cells(sheet, path))]
        if sheets[1:]:
            others = listed(sheet.title for sheet in sheets[1:])
            message = f"only the sheet {listed([sheets[0].title])} is read, and not {others:.200}"
            warn(f"{message}; save another as a file of its own", path)
        results, last = None, 0
        for number, row in enumerate(_cells(sheets[0], path) if sheets else (), 1):
            # openpyxl gives either formulas or their results, so a sheet with formulas is read twice.
            if results is None and any(cell.data_type == "f" for cell in row):
                results = islice(_cells(workbook(computed=True)[sheets[0].title], path), number - 1, None)
            cells = list(map(_text, map(_result, row, next(results)) if results else row))
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) > limits.COLUMNS or sum(map(len, cells)) > limits.LINE_BYTES:
                limit = f"{limits.COLUMNS:,} columns or {limits.LINE_BYTES:,} characters"
                raise CrfdmError(f"this row passes the limit of {limit}; shorten it", path, number)
            if cells:
                yield from ((empty, []) for empty in range(last + 1, number))
                yield (last := number), cells


def _cells(sheet: Any, path: StrPath) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state the wrong size.
    found = sheet.iter_rows()
    yield from islice(found, limits.SHEET_ROWS)
    if next(found, None) is not None:
        raise CrfdmError(f"more rows than the limit of {limits.SHEET_ROWS:,}; save the table as CSV", path)


def _result(formula: Any, computed: Any) -> Any:
    """pandas saves any text that starts with = as a formula, which has no result."""
    return formula if computed.value is None and computed.data_type == "n" else computed


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value)).zfill(len(cell.number_format) * (set(cell.number_format) == {"0"}))
    return _CONTROL.sub(lambda code: chr(int(code[1], 16)), str(value))
