"""Keys and columns whose names say that they hold phone numbers."""

import re
from collections.abc import Iterator
from functools import lru_cache

from crfdm.io.readable.view import gap

# Such a value is read once more after this word, which tells the rule for phones as it does in prose.
PHONE_FIELD = gap("tel ")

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


def phone_cells(source: str, start: str) -> Iterator[tuple[int, int]]:
    """Yield the places of the cells under such headings, which are on the first line of `start`."""
    headings = re.split(r"[\r\n]", start[:10_000].lstrip("\ufeff\r\n"), maxsplit=1)[0]
    mark = max(",;\t|", key=headings.count)
    cells = re.compile(rf'((?: *+"[^"]*+")*+[^{mark}\r\n]*+)([{mark}])?[\r\n]?')
    columns = {number for number, cell in enumerate(cells.finditer(headings)) if is_for_phones(cell[1])}
    column = 0
    for cell in cells.finditer(source) if columns else ():
        if column in columns:
            yield cell.span(1)
        column = column + 1 if cell[2] and cell.end(2) == cell.end() else 0
