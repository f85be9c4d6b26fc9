"""Writing a file so that it is either whole or as it was."""

import os
import re
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from crfdm.base.checks import check_path
from crfdm.base.errors import CrfdmError, StrPath

Identity = tuple[int, int]

_NAME_LENGTH = 100
_PARTIAL = re.compile(r"\.(.+)\.[0-9a-f]{8}\.partial", re.DOTALL)

_reserved: ContextVar[tuple[StrPath, ...]] = ContextVar("reserved", default=())


def identity(file: StrPath | int) -> Identity | None:
    """What all names and descriptors of one regular file share. None for anything else."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def reserving(outputs: Iterable[StrPath]) -> Iterator[None]:
    """Meanwhile `check_not_reserved` refuses these files, which are about to be replaced."""
    token = _reserved.set(tuple(outputs))
    try:
        yield
    finally:
        _reserved.reset(token)


def check_not_reserved(path: StrPath) -> None:
    for output in _reserved.get():
        check_writable(output, [identity(path)])


def names_a_folder(output: object) -> bool:
    """Whether an output is a folder, or ends with a slash."""
    if not isinstance(output, str | os.PathLike) or output in ("", "-"):
        return False
    return os.fspath(output).endswith(("/", os.sep)) or Path(output).is_dir()


def check_writable(path: StrPath, inputs: Iterable[Identity | None] = ()) -> None:
    """Refuse an output path now, rather than after the work is done."""
    check_path("the output", path)
    target = Path(path)
    if target.is_dir():
        raise CrfdmError("this is a folder; name a file", path)
    if _is_stream(target):
        return
    if target.exists() and identity(target) in inputs:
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
    partial = target.with_name(f".{target.name[:_NAME_LENGTH]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def is_partial(name: str) -> bool:
    """Whether `atomic_write` gave this name to a file that was not yet whole."""
    return _PARTIAL.fullmatch(name) is not None


def remove_partials(folder: Path, names: Iterable[str]) -> None:
    """Remove what killed processes left of their attempts at these files, named from a folder."""
    if partials := [path for path in folder.rglob(".*.partial") if is_partial(path.name)]:
        targets = {(path.parent, path.name[:_NAME_LENGTH]) for path in map(folder.joinpath, names)}
        for path in partials:
            if (path.parent, _PARTIAL.sub(r"\1", path.name)) in targets:
                path.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()
