"""A command's standard streams: data goes out whole or fails with one message, and a log never fails."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from types import MappingProxyType
from typing import Any, TextIO

from crfdm.base import CrfdmError, log, printable
from crfdm.cli.spelling import with_flags


class _Closed(io.RawIOBase):
    """Stands in for a stream that the caller closed, so that only a command that needs it fails."""

    def __init__(self, name: str) -> None:
        self._name = name

    def readable(self) -> bool:
        return True

    writable = readable

    def readinto(self, data: Any, /) -> int:
        raise CrfdmError(f"standard {self._name} is closed; name a file, or redirect it")

    write = readinto
    read1 = readinto


class Messages(logging.Handler):
    """The log, on standard error. `flags` spells the keywords that the library's messages name."""

    flags: Mapping[str, str] = MappingProxyType({})

    def emit(self, record: logging.LogRecord) -> None:
        # A progress bar may be on this line; it is drawn again at its next step.
        erase = "\r\x1b[K" if sys.stderr.isatty() else ""
        print_log(erase + printable(with_flags(record.getMessage(), self.flags)), sys.stderr)


def print_log(line: str, stream: TextIO) -> None:
    """Print a line about the work. If nobody can receive it, the work goes on."""
    try:
        print(line, file=stream, flush=True)
    except (OSError, CrfdmError):
        _discard(stream)


def _discard(stream: TextIO) -> None:
    """Python flushes once more at exit, and would complain of what a broken stream still holds."""
    with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


@contextmanager
def standard_streams() -> Iterator[Messages]:
    """Send the log and warnings to standard error, and let no character stop a printed report."""
    for name, role in (("stdin", "input"), ("stdout", "output"), ("stderr", "error")):
        if getattr(sys, name) is None:
            setattr(sys, name, io.TextIOWrapper(_Closed(role), "utf-8", write_through=True))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    handler, level = Messages(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning("warning: %s", message)
            yield handler
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        try:
            sys.stdout.flush()
        except OSError:
            _discard(sys.stdout)
