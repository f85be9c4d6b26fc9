"""The cells of one sheet of an Excel workbook. They are then read as a table of CSV is."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any

from crfdm.base import limits
from crfdm.base.archives import checked_members
from crfdm.base.binary_files import file_and_sheet, naming_damage
from crfdm.base.errors import CrfdmError, StrPath, import_extra, warn
from crfdm.base.normal_forms import normalized
from crfdm.base.source import open_bytes
from crfdm.base.wording import listed

openpyxl = import_extra("openpyxl", "xlsx")
# What it says it drops, such as a validation, matters only to one who saves the workbook again.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")

# XML cannot hold control characters, so Excel spells them out.
_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")


def rows(path: StrPath) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's number and cells. Empty rows come only where a filled one follows."""
    file, title = file_and_sheet(path)
    with ExitStack() as held, naming_damage("Excel workbook", path):

        def workbook(*, computed: bool) -> Any:
            stream = held.enter_context(open_bytes(path, unpack=False))
            checked_members(zipfile.ZipFile(stream), file)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=computed, keep_links=False)
            return held.enter_context(closing(book))

        sheets = workbook(computed=False).worksheets
        sheet = _named(sheets, title, path) if title else _first_filled(sheets, path)
        results, last = None, 0
        for number, row in enumerate(() if sheet is None else _cells(sheet, path), 1):
            # openpyxl gives either formulas or their results, so a sheet with formulas is read twice.
            if results is None and any(cell.data_type == "f" for cell in row):
                results = islice(_cells(workbook(computed=True)[sheet.title], path), number - 1, None)
            cells = list(map(_text, map(_result, row, next(results)) if results else row))
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) > limits.COLUMNS or sum(map(len, cells)) > limits.LINE_BYTES:
                limit = f"{limits.COLUMNS:,} columns or {limits.LINE_BYTES:,} characters"
                raise CrfdmError(f"this row passes the limit of {limit}; shorten it", path, number)
            if cells:
                yield from ((empty, []) for empty in range(last + 1, number))
                yield (last := number), cells


def _first_filled(sheets: list[Any], path: StrPath) -> Any:
    shown = (sheet for sheet in sheets if sheet.sheet_state == "visible")
    filled = [sheet for sheet in shown if any(any(map(_text, row)) for row in _cells(sheet, path))]
    if others := [sheet.title for sheet in filled[1:]]:
        message = f"only the sheet {listed([filled[0].title])} is read, and not {listed(others):.200}"
        warn(f"{message}; to read another, name it as in {Path(path).name}/{others[0]}", path)
    return filled[0] if filled else None


def _named(sheets: list[Any], title: str, path: StrPath) -> Any:
    """Excel tells no two names apart by their case."""
    for sheet in sheets:
        if normalized(sheet.title).casefold() == normalized(title).casefold():
            return sheet
    titles = listed(sheet.title for sheet in sheets)
    raise CrfdmError(f"the workbook has no such sheet; it has {titles:.200}", path)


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
