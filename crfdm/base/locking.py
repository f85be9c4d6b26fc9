"""A lock on a folder, which ends with the process that holds it."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crfdm.base.errors import warn
from crfdm.base.progress import log

_POLL_SECONDS = 0.05
_WINDOWS_LOCK = ".crfdm.lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other run holds the folder, and hold it meanwhile."""
    try:
        if (descriptor := _acquire(folder)) is None:
            log.info("waiting for another run that is writing in %s", folder)
        while descriptor is None:
            time.sleep(_POLL_SECONDS)
            descriptor = _acquire(folder)
    except OSError as error:  # Some network file systems have no locks.
        warn(f"this folder cannot be locked ({error.strerror}); start no other run that writes here", folder)
        descriptor = None
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)
            if sys.platform == "win32":
                with suppress(OSError):  # Another run may hold it by now.
                    (folder / _WINDOWS_LOCK).unlink()


def _acquire(folder: Path) -> int | None:
    """Return a descriptor that holds the lock until it is closed, or None if the lock is taken."""
    if sys.platform == "win32":
        return _acquire_file(folder / _WINDOWS_LOCK)
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if isinstance(error, BlockingIOError):
            return None
        raise
    return descriptor


def _acquire_file(lock: Path) -> int | None:
    """Windows cannot open a folder, but it deletes no open file. So one that can be deleted has no holder."""
    try:
        lock.unlink(missing_ok=True)
    except PermissionError:
        return None
    try:
        return os.open(lock, os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return None
