"""The lines of a table, whether its file is text, an Excel workbook, Parquet or Arrow."""

import importlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from crfdm.base.binary_files import binary_format
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import decoded_lines

_MODULES = {"xlsx": "xlsx", "parquet": "arrow", "arrow": "arrow"}
_NEEDS_QUOTES = re.compile(r'[,;|\t"\r\n]|^[ #]')


def table_lines(path: StrPath, encoding: str, *, keepends: bool = False) -> Iterator[tuple[int, str]]:
    """Yield numbered lines. A row of a binary file becomes one line of CSV, even if its cells have breaks."""
    if (module := _MODULES.get(binary_format(path) or "")) is None:
        yield from decoded_lines(path, encoding, keepends=keepends)
        return
    width = 0
    for number, cells in importlib.import_module(f"crfdm.io.formats.{module}").rows(path):
        width = max(width, len(cells))
        yield number, ",".join([*map(_quoted, cells), *[""] * (width - len(cells))]) if cells else ""


def check_is_headed(cells: Sequence[str], width: int, path: str, line: int) -> None:
    """Refuse a workbook's cell to the right of its `width` headings. No quotes could be the cause there."""
    beyond = next((cell for cell in cells[width:] if cell.strip()), None)
    if beyond is not None and binary_format(path) == "xlsx":
        message = f"the cell {beyond!r:.40} has no heading above it; give its column one, or empty the cell"
        raise CrfdmError(message, path, line)


def _quoted(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():  # as pandas has ids where a column has gaps
        cell = int(cell)
    text = cell if isinstance(cell, str) else "" if cell is None else json.dumps(cell, ensure_ascii=False)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
