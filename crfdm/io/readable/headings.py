"""Keys and columns whose names say that they hold phone numbers."""

import re
from collections.abc import Iterator
from functools import lru_cache

from crfdm.io.readable.view import gap

# Such a value is read once more after this word, which tells the rule for phones as it does in prose.
PHONE_FIELD = gap("tel ")

_EARLY_ROWS, _EARLY_CHARACTERS = 10, 10_000
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_PHONE = re.compile(
    r"\w*phone(?:s|number|no)?|t[eé]l(?:[eé]fon\w*)?|tlf|tfno?|fax|mobile?|m[oó]vil|cell|handy|whatsapp|msisdn"
    r"|\w*(?:電話|电话|手机|전화)\w*"
)
_NO_NUMBER = {"id", "ids", "count", "at", "date", "time", "timestamp", "version", "price"}


@lru_cache(1024)
def is_for_phones(name: str) -> bool:
    """So is `homePhone`, but not `phone_id`."""
    words = [word.lower() for word in _WORDS.findall(name)]
    return any(map(_PHONE.fullmatch, words)) and words[-1] not in _NO_NUMBER


@lru_cache(8)
def _phone_columns(start: str) -> tuple[re.Pattern[str], set[int]]:
    """A title may stand above the headings, so they are in any early row with cells and no number."""
    lines = start.splitlines()[:_EARLY_ROWS]
    mark = max(",;\t|", key=lambda mark: sum(mark in line for line in lines))
    cells = re.compile(rf'((?: *+"[^"]*+")*+[^{mark}\r\n]*+)([{mark}])?[\r\n]?')
    rows = [line for line in lines if mark in line.strip(mark) and not re.search(r"\d{4}", line)] or lines[:1]
    return cells, {
        at for row in rows for at, cell in enumerate(cells.finditer(row)) if is_for_phones(cell[1])
    }


def phone_cells(source: str, start: str) -> Iterator[tuple[int, int]]:
    """Yield the places of the cells under such headings, which are in `start`."""
    cells, columns = _phone_columns(start[:_EARLY_CHARACTERS])
    column = 0
    for cell in cells.finditer(source) if columns else ():
        if column in columns:
            yield cell.span(1)
        column = column + 1 if cell[2] and cell.end(2) == cell.end() else 0
