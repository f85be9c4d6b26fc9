"""Where a command's data goes: standard output, or a file that is compressed if its name says so."""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from crfdm.base.atomic import atomic_write
from crfdm.base.errors import StrPath

_PACKERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda stream: gzip.GzipFile("", "wb", 6, stream, mtime=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
}


@contextmanager
def open_output(path: StrPath | None) -> Iterator[BinaryIO]:
    """None and `-` are standard output. A file replaces an earlier one only once it is whole."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        return
    with atomic_write(path) as stream, _PACKERS.get(Path(path).suffix.lower(), nullcontext)(stream) as output:
        yield output
