"""Users' text on a terminal."""

import codecs
import io
from typing import Any, BinaryIO

from crfdm.base.patterns import lazy_pattern

# Control characters but tab and line feed, the overrides that reorder text, and undecoded bytes.
_UNSAFE = lazy_pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey rather than show."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


class Terminal(io.BufferedIOBase):
    """Takes UTF-8, and shows it as `printable` text. Colours must be written to the `stream` beneath."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        self.stream.write(printable(self._decoder.decode(data).replace("\r\n", "\n")).encode())
        self.stream.flush()
        return len(data)
