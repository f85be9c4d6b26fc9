"""A file or standard input, perhaps compressed, as bytes or as decoded lines."""

import codecs
import io
import os
import select
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from crfdm.base import limits
from crfdm.base.archives import open_file
from crfdm.base.atomic import check_not_reserved
from crfdm.base.binary_files import binary_format, check_is_text, file_and_sheet
from crfdm.base.checks import codec_name
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.file_kinds import UNPACKERS, UNPACKING_ERRORS

BOM = codecs.BOM_UTF8
BLOCK_BYTES = 2**20

_PIPE_PATIENCE_SECONDS = 0.002
_HOLDS_NUL = "it holds a NUL byte"


class ByteBlock(NamedTuple):
    """Whole lines of a file, with their line ends, and the number of the first."""

    line: int
    data: bytes


def source_name(path: StrPath) -> str:
    """What messages call this input."""
    return "<stdin>" if path == "-" else os.fspath(path)


def content_suffix(path: StrPath) -> str:
    """The extension in lower case, less any for compression: `.conllu` for `a.CONLLU.gz`."""
    name = Path(os.fspath(path).lower())
    return (Path(name.stem) if name.suffix in UNPACKERS else name).suffix


def split_packing(name: str) -> tuple[str, str]:
    """A name less any extension for compression, and that extension."""
    content, dot, extension = name.rpartition(".")
    return (content, dot + extension) if (dot + extension).lower() in UNPACKERS else (name, "")


def is_live(path: StrPath) -> bool:
    """Whether this is a pipe or a terminal, whose writer may wait for an answer before going on."""
    try:
        mode = os.stat(sys.stdin.fileno() if path == "-" else path).st_mode  # noqa: PTH116
        return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
    except OSError:
        return False


@contextmanager
def open_bytes(path: StrPath, *, unpack: bool = True) -> Iterator[BinaryIO]:
    """Open a file, unpacking `.gz`, `.bz2` and `.xz`. The path `-` is standard input."""
    if path == "-":
        yield sys.stdin.buffer
        return
    path, _ = file_and_sheet(path)
    check_not_reserved(path)
    suffix = Path(path).suffix.lower()
    with open_file(path) as packed:
        if suffix not in UNPACKERS or not unpack:
            yield packed
            return
        try:
            with cast(BinaryIO, UNPACKERS[suffix](packed)) as unpacked:
                yield unpacked
        except UNPACKING_ERRORS as error:
            if getattr(error, "errno", None) is not None:
                raise
            cause = str(error).partition(" (b")[0]  # gzip quotes the file's first bytes.
            raise CrfdmError(
                f"not a whole {suffix} file ({cause}); fetch it again, or rename it if it is not compressed",
                path,
            ) from error


def required_binary_format(path: StrPath, kinds: Mapping[str, str]) -> str:
    """Return which of these formats a file is in, or say what it is instead. `kinds` has their names."""
    if (format := binary_format(path)) in kinds:
        return str(format)
    next(byte_pieces(path, BLOCK_BYTES), None)
    message = f"this does not start as a {' or '.join(kinds.values())} does"
    raise CrfdmError(f"{message}; fetch it again, or give `input_format` its real format", source_name(path))


def count_line_ends(data: bytes) -> int:
    """LF, CRLF and a lone CR each end a line."""
    codes = np.frombuffer(data, np.uint8)
    feeds = codes == ord("\n")
    if b"\r" not in data:
        return int(np.count_nonzero(feeds))
    returns = codes == ord("\r")
    return int(np.count_nonzero(feeds | returns) - np.count_nonzero(returns[:-1] & feeds[1:]))


def line_blocks(path: StrPath, encoding: str | None, size: int = BLOCK_BYTES) -> Iterator[ByteBlock]:
    """Yield about `size` bytes of whole lines at a time, as valid UTF-8, or untouched without an encoding.

    From a pipe or a terminal, lines come as soon as they arrive. Every line before a bad one is
    yielded before the error is raised.
    """
    name, line = source_name(path), 1
    unfinished = b""
    try:
        for piece in byte_pieces(path, size) if encoding is None else _utf8_pieces(path, encoding, size):
            data = unfinished + piece
            if len(data) > limits.LINE_BYTES:
                _check_first_line(data, name, line)
            # A CR at the very end may be half of a CRLF.
            last_feed = data.rfind(b"\n")
            end = max(last_feed, data.rfind(b"\r", last_feed + 1, -1)) + 1
            whole, unfinished = data[:end], data[end:]
            if whole:
                yield ByteBlock(line, whole)
                line += count_line_ends(whole)
    except UnicodeError as error:
        raise _not_text(error, encoding, name, line + count_line_ends(unfinished)) from error
    if unfinished:
        yield ByteBlock(line, unfinished)


def decoded_lines(
    path: StrPath, encoding: str = "utf-8", *, keepends: bool = False
) -> Iterator[tuple[int, str]]:
    """Yield each line's number, from 1, and its text without the line end or a byte order mark."""
    for first, data in line_blocks(path, encoding):
        lines = (data.removeprefix(BOM) if first == 1 else data).splitlines(keepends)
        yield from enumerate(map(bytes.decode, lines), first)


def whole_text(path: StrPath, encoding: str = "utf-8") -> str:
    """A file's text, with its line ends as they are but no byte order mark. It may all be on one line."""
    data = bytearray()
    for piece in _text_bytes(path, encoding, BLOCK_BYTES):
        data += piece
        if len(data) > limits.DOCUMENT_BYTES:
            limit = f"{limits.DOCUMENT_BYTES >> 20} MiB"
            message = f"this file is read whole, but passes the limit of {limit}; split it"
            raise CrfdmError(message, source_name(path))
    return data.decode()


def text_pieces(path: StrPath, encoding: str, size: int) -> Iterator[str]:
    """Yield the text of `whole_text` in pieces of about `size` bytes, which may end anywhere in a line."""
    return map(bytes.decode, _text_bytes(path, encoding, size))


def _text_bytes(path: StrPath, encoding: str, size: int) -> Iterator[bytes]:
    line, last = 1, b""
    try:
        for piece in filter(None, _utf8_pieces(path, encoding, size)):
            yield piece if last else piece.removeprefix(BOM)
            line += count_line_ends(piece) - (last + piece[:1] == b"\r\n")
            last = piece[-1:]
    except UnicodeError as error:
        raise _not_text(error, encoding, source_name(path), line) from error


def _not_text(error: UnicodeError, encoding: str | None, name: str, line: int) -> CrfdmError:
    stray = ", or remove the NUL if the encoding is right" if error.args == (_HOLDS_NUL,) else ""
    return CrfdmError(
        f"this is not {encoding} text ({getattr(error, 'reason', error)}); name the file's encoding "
        f"with `encoding`, such as utf-8, cp1252, euc-jp or utf-16{stray}",
        name,
        line,
    )


def _check_first_line(data: bytes, name: str, line: int) -> None:
    """Pieces are far smaller than the limit, so only a line carried over from earlier ones can pass it."""
    if all(data.find(end, 0, limits.LINE_BYTES + 1) < 0 for end in (b"\n", b"\r")):
        raise CrfdmError(
            f"this line is longer than the limit of {limits.LINE_BYTES:,} bytes; break it up", name, line
        )


def byte_pieces(path: StrPath, size: int) -> Iterator[bytes]:
    """Yield the bytes of a file of text. Any other kind of file is named, and refused."""
    live = is_live(path) and Path(path).suffix.lower() not in UNPACKERS
    with open_bytes(path) as stream:
        if live:
            pieces = _arrivals(cast(io.BufferedReader, stream), size)
        else:
            pieces = iter(lambda: stream.read(size), b"")
        for first in islice(pieces, 1):
            check_is_text(first, source_name(path))
            yield first
        yield from pieces


def _arrivals(stream: io.BufferedReader, size: int) -> Iterator[bytes]:
    """Gather what a pipe's writer sends without a pause, since a pipe holds much less than `size`."""
    gathered = b""
    while piece := stream.read1(size):
        gathered += piece
        more = os.name == "posix" and select.select([stream], [], [], _PIPE_PATIENCE_SECONDS)[0]
        if len(gathered) >= size or not more:
            yield gathered
            gathered = b""
    yield gathered


def _utf8_pieces(path: StrPath, encoding: str, size: int) -> Iterator[bytes]:
    """Recode to UTF-8. At a fault, yield the text before it, so that the caller can count its line."""
    codec = codec_name(encoding)
    decoder = codecs.getincrementaldecoder(codec)()
    for piece in byte_pieces(path, size):
        state = decoder.getstate()
        if codec == "utf-8" and piece.isascii() and not state[0]:
            yield from _without_nul(piece)
            continue
        try:
            recoded = decoder.decode(piece).encode()
        except UnicodeDecodeError as error:
            decoder.setstate(state)
            undecoded = len(error.object) - error.start
            yield from _without_nul(decoder.decode(piece[:-undecoded]).encode())
            raise
        yield from _without_nul(recoded)
    yield decoder.decode(b"", final=True).encode()


def _without_nul(piece: bytes) -> Iterator[bytes]:
    """UTF-16 without a byte order mark passes for UTF-8 in all but its NULs."""
    text, nul, _ = piece.partition(b"\0")
    yield text
    if nul:
        raise UnicodeError(_HOLDS_NUL)
