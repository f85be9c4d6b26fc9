"""Telling a file of predictions that tagging wrote from one that holds somebody's work.

Their bytes cannot tell: gold labels, predictions and corrected predictions all look alike. So tagging signs
its file, by setting the last digits of the time of modification to a checksum of the rest and of the size.
Any edit takes the signature away, a move keeps it, and nothing is stored anywhere else.
"""

import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from crfdm.base.atomic import identity
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.file_kinds import FileKind, head_of, kind_of

# In nanoseconds. The time moves by less than the first, in steps of the second, which NTFS can keep.
_TICK, _STEP = 10**7, 100


@contextmanager
def replacing_only_predictions(path: StrPath) -> Iterator[None]:
    """Refuse to write over data that tagging did not write. Sign the file that is written meanwhile.

    `-` is standard output, which is signed if it goes to an empty file, and "" is some other stream.
    """
    if path in ("", "-"):
        descriptor = _empty_standard_output() if path else None
        yield
        if descriptor is not None:
            _sign(descriptor)
        return
    file = Path(path)
    if file.is_file() and not _is_signed(file) and _may_hold_labels(file) and _keeps_signatures(file):
        raise CrfdmError(
            "tagging did not write this file, or it has been edited or copied since, so it may hold "
            "gold labels; delete it first, or give the output another name",
            path,
        )
    yield
    if file.is_file():
        _sign(file)


def _empty_standard_output() -> int | None:
    with suppress(OSError, ValueError):
        descriptor = sys.stdout.fileno()
        if os.utime in os.supports_fd and identity(descriptor) and not os.fstat(descriptor).st_size:
            return descriptor
    return None


def _signed_time(status: os.stat_result) -> int:
    ticks = status.st_mtime_ns // _TICK
    checksum = zlib.crc32(f"{ticks} {status.st_size}".encode())
    return ticks * _TICK + _STEP * (1 + checksum % (_TICK // _STEP - 1))  # never 0, as a coarse clock gives


def _is_signed(file: Path) -> bool:
    status = file.stat()
    return status.st_mtime_ns == _signed_time(status)


def _sign(file: Path | int) -> None:
    with suppress(OSError):
        status = os.stat(file)  # noqa: PTH116
        os.utime(file, ns=(status.st_atime_ns, _signed_time(status)))


def _may_hold_labels(file: Path) -> bool:
    """A corpus has several lines, unless it is JSON or XML. Pages and the like have their own rule."""
    head = head_of(file, file.suffix).strip()
    is_long = b"\n" in head or b"\r" in head or head.startswith((b"{", b"[", b"<"))
    return is_long and kind_of(file, file.suffix) == FileKind.DATA


def _keeps_signatures(file: Path) -> bool:
    """Where the file system rounds times, as FAT does, no command could ever be run twice."""
    with NamedTemporaryFile(dir=file.resolve().parent, prefix=".") as probe:
        _sign(Path(probe.name))
        return _is_signed(Path(probe.name))
