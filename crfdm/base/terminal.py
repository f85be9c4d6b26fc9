"""Users' text on a terminal."""

import re

# Control characters but tab and line feed, the overrides that reorder text, and undecoded bytes.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey rather than show."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
