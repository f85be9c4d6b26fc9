"""Offsets as JavaScript counts them, where most emoji and other characters past U+FFFF take two units."""

import re
from bisect import bisect_left

_DOUBLE = re.compile("[\U00010000-\U0010ffff]")


class Utf16:
    """Converts the offsets of one text."""

    def __init__(self, text: str) -> None:
        self._characters = [] if text.isascii() else [match.start() for match in _DOUBLE.finditer(text)]
        self._units = [place + before for before, place in enumerate(self._characters)]

    def to_units(self, offset: int) -> int:
        return offset + bisect_left(self._characters, offset)

    def to_characters(self, offset: int) -> int | None:
        """None for an offset between the two units of one character."""
        before = bisect_left(self._units, offset)
        return None if before and self._units[before - 1] + 1 == offset else offset - before
