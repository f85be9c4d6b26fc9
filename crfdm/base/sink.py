"""Where a command's data goes: standard output, or a file that is compressed if its name says so."""

import bz2
import gzip
import io
import lzma
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

from crfdm.base.atomic import atomic_write
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.file_kinds import FileKind
from crfdm.base.terminal import Terminal

_PACKERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda stream: gzip.GzipFile("", "wb", 6, stream, mtime=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
}


@contextmanager
def open_output(path: StrPath | BinaryIO | None, kind: FileKind | None = None) -> Iterator[BinaryIO]:
    """None and `-` are standard output. A file replaces an earlier one only once it is whole.

    A binary stream is used as it is, and left open. A terminal is sent nothing that it would obey.
    """
    if path is None or path == "-":
        path = sys.stdout.buffer if hasattr(sys.stdout, "buffer") else cast(Any, sys.stdout)  # in a notebook
        if hasattr(sys.stdout, "buffer") and sys.stdout.isatty():
            path = cast(BinaryIO, Terminal(sys.stdout.buffer))
    if not isinstance(path, str | os.PathLike):
        if isinstance(path, io.TextIOBase) or not hasattr(path, "write"):
            raise CrfdmError(f"the output must be a file's path or a binary stream, not {path!r:.40}")
        yield cast(BinaryIO, path)
        return
    packer = _PACKERS.get(Path(path).suffix.lower(), nullcontext)
    with atomic_write(path, kind) as stream, packer(stream) as output:
        yield cast(BinaryIO, Terminal(output)) if stream.isatty() else output
