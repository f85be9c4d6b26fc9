"""Writing a file so that it is either whole or as it was."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from crfdm.errors import CrfdmError, StrPath


def check_writable(path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse an output path now, rather than after the work is done."""
    target = Path(path)
    if target.is_dir():
        raise CrfdmError("this is a folder; name a file", path)
    if _is_stream(target):
        return
    if target.exists() and any(name and Path(name).is_file() and target.samefile(name) for name in inputs):
        raise CrfdmError("the output would replace this input file; give it another name", path)
    if not target.parent.is_dir():
        raise CrfdmError(f"the folder {target.parent} does not exist; make it first", path)
    if not os.access(target.parent, os.W_OK):
        raise CrfdmError(f"the folder {target.parent} is not writable; choose another", path)


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Write beside `path` and rename over it on success. A device or a pipe is written directly."""
    check_writable(path)
    if _is_stream(Path(path)):
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()
