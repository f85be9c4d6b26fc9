"""A text file in blocks that encode to its very bytes again. No message here quotes the file."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from crfdm.base import limits
from crfdm.base.checks import codec_name
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import BLOCK_BYTES, byte_pieces, source_name

# The first two marks of UTF-32 start with those of UTF-16.
_MARKED_CODECS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_UNMARKED = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
_CONTROL = re.compile("[\0-\6\x0e-\x19]")
# This can pass for text, but holds its own in a form that no rule and no model can read.
_ENCODED = re.compile(r"-[Ee]ncoding:\s*+(?i:base64|quoted-printable|x-uuencode)|=\?[\w-]+\?[BbQq]\?")


class ExactBlock(NamedTuple):
    """Whole lines, with their ends and any byte order mark."""

    text: str
    codec: str


def exact_blocks(path: StrPath, encoding: str, *, promptly: bool = False) -> Iterator[ExactBlock]:
    """Cut a file at blank lines where it has them or, `promptly`, at whatever line has just arrived.

    The lines before one that is not text come before the error.
    """
    name, pieces, head = source_name(path), byte_pieces(path, BLOCK_BYTES), b""
    for piece in pieces:
        if len(head := head + piece) >= 4 or head.endswith(b"\n"):
            break
    marked = (codec for codec in _MARKED_CODECS if head.startswith("\ufeff".encode(codec)))
    codec = next(marked, None) or _UNMARKED.get(codec_name(encoding), codec_name(encoding))
    decoder, text, unmatched, line = codecs.getincrementaldecoder(codec)(), "", b"", 1
    searched = 0
    for more in chain([head], pieces, [None]):
        is_broken = False
        try:
            text += decoder.decode(more or b"", final=more is None)
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            text, is_broken = text + before.decode(codec, "replace"), True
        if control := _CONTROL.search(text, searched):
            text, is_broken = text[: control.start()], True
        if is_broken:
            _check_plain(text, name)
        unmatched += more or b""
        end = len(text) if more is None and not is_broken else _cut(text, promptly or is_broken)
        block, text, searched = text[:end], text[end:], len(text) - end
        if len(text) > limits.LINE_BYTES:
            limit = f"{limits.LINE_BYTES:,} characters"
            raise CrfdmError(f"this line is longer than the limit of {limit}; break it up", name, line)
        _check_plain(block, name)
        if not unmatched.startswith(data := block.encode(codec, "replace")):
            message = f"{codec} spells some of this file's characters in two ways; convert it to UTF-8 first"
            raise CrfdmError(message, name)
        unmatched, line = unmatched[len(data) :], line + block.count("\n")
        if block:
            yield ExactBlock(block, codec)
        if is_broken:
            raise _not_text(codec, name, line)


def _cut(text: str, promptly: bool) -> int:
    """A CR at the very end may be half of a CRLF."""
    if not promptly:
        if len(text) < BLOCK_BYTES // 4:
            return 0
        if blank := max(text.rfind("\n\n") + 1, text.rfind("\n\r\n") + 1):
            return blank
    return max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1


def _check_plain(text: str, name: str) -> None:
    if _ENCODED.search(text):
        message = "this is a message with encoded parts, and not plain text"
        raise CrfdmError(f"{message}; save its text as a text file first", name)


def _not_text(codec: str, name: str, line: int) -> CrfdmError:
    return CrfdmError(
        f"this is not plain text in {codec}; save its text as a text file first, or name its encoding with "
        "`encoding`, such as cp1252 or utf-16",
        name,
        line,
    )
