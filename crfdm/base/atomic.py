"""Writing a file so that it is either whole or as it was, and so that nothing the user had is lost.

Every file that crfdm writes goes through `atomic_write`, which keeps one rule. An output replaces a file
only if that file:

- is of the output's own kind, or is empty;
- is not write-protected, and is not one half of a pair such as `seq.in` and `seq.out`;
- is not an input, unless the command updates it in place and nobody has changed it meanwhile.

Two outputs are made to be corrected, and so must also show that the file holds nobody's work:
see `Pool.check_replaceable` and `OutputFolder.fulfil`.
"""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from crfdm.base.checks import check_path
from crfdm.base.errors import CrfdmError, StrPath, setting
from crfdm.base.file_kinds import FileKind, kind_of, partner_of, role_of

Identity = tuple[int, int]
Revision = tuple[int, int, int]

_NAME_LENGTH = 100
_PARTIAL = re.compile(r"\.(.+)\.[0-9a-f]{8}\.partial", re.DOTALL)

_reserved: ContextVar[tuple[StrPath, ...]] = ContextVar("reserved", default=())
_updated: ContextVar[tuple[tuple[Path, Revision | None], ...]] = ContextVar("updated", default=())


def identity(file: StrPath | int) -> Identity | None:
    """What all names and descriptors of one regular file share. None for anything else."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def reserving(outputs: Iterable[StrPath]) -> AbstractContextManager[object]:
    """Meanwhile `check_not_reserved` refuses these files, which are about to be replaced."""
    return setting(_reserved, tuple(outputs))


def revision(path: StrPath) -> Revision | None:
    """What changes whenever a file is written or replaced. None if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def updating(files: Iterable[StrPath]) -> AbstractContextManager[object]:
    """Meanwhile these files, which are about to be read, are replaced only if they are still as now."""
    return setting(_updated, tuple((Path(file).resolve(), revision(file)) for file in files))


def check_not_reserved(path: StrPath) -> None:
    for output in _reserved.get():
        _check_not_input(output, [identity(path)])


def names_a_folder(output: object) -> bool:
    """Whether an output is a folder, or ends with a slash."""
    if not isinstance(output, str | os.PathLike) or output in ("", "-"):
        return False
    return os.fspath(output).endswith(("/", os.sep)) or Path(output).is_dir()


def check_writable(
    path: StrPath, inputs: Iterable[Identity | None] = (), kind: FileKind | None = None
) -> None:
    """Refuse an output path now, rather than after the work is done. Give its `kind` if that is known."""
    check_path("the output", path)
    target = Path(path)
    if target.is_dir():
        raise CrfdmError("this is a folder; name a file", path)
    if _is_stream(target):
        return
    _check_not_input(path, inputs)
    if not target.parent.is_dir():
        raise CrfdmError(f"the folder {target.parent} does not exist; make it first", path)
    if not os.access(target.parent, os.W_OK):
        raise CrfdmError(f"the folder {target.parent} is not writable; choose another", path)
    if target.exists():
        _check_replaceable(target, kind)


def _check_not_input(output: StrPath, inputs: Iterable[Identity | None]) -> None:
    if (file := identity(output)) and file in inputs:
        raise CrfdmError("the output would replace this input file; give it another name", output)


def _check_replaceable(target: Path, kind: FileKind | None) -> None:
    status, real = target.stat(), target.resolve()
    # The mode is read too, since the system lets its administrator write anything.
    if not (status.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise CrfdmError("this file is write-protected; give the output another name", target)
    for name in (target, real):
        if role_of(name) and (partner := Path(partner_of(name) or "")).is_file():
            message = f"this file is read together with {partner.name}; give the output another name"
            raise CrfdmError(message, target)
    if any(file == real and earlier != revision(real) for file, earlier in _updated.get()):
        raise CrfdmError("this file was changed while crfdm worked on it, so it is left as it is", target)
    if kind and status.st_size and (found := kind_of(target, target.suffix)) != kind:
        message = f"this file holds {found}, but the output is {kind}; give the output another name"
        raise CrfdmError(message, target)


@contextmanager
def atomic_write(path: StrPath, kind: FileKind | None = None) -> Iterator[BinaryIO]:
    """Write beside `path` and rename over it on success. A device or a pipe is written directly.

    Without `kind`, what was written shows its kind, and a file of another is refused only then.
    """
    check_writable(path, kind=kind)
    if _is_stream(Path(path)):
        try:
            with Path(path).open("wb") as stream:
                yield stream
        except OSError as error:
            error.filename = error.filename or str(path)
            raise
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:_NAME_LENGTH]}.{os.urandom(4).hex()}.partial")
    # The file that it replaces may be private, and a killed process leaves this copy behind.
    mode = 0o600 if target.exists() else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            check_writable(path, kind=kind or kind_of(partial, Path(path).suffix))
            _copy_access(target.stat(), partial)
        _replace(target, partial)
    except OSError as error:
        if error.filename in (None, partial, str(partial)):  # Any other is a file that the writer reads.
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def _replace(target: Path, new: Path) -> None:
    try:
        new.replace(target)
    except PermissionError as error:
        if sys.platform == "win32":
            error.strerror = "this file cannot be replaced; close any program that has it open"
        raise


def _copy_access(earlier: os.stat_result, file: Path) -> None:
    """Give a file the mode of the one that it replaces and, as far as is allowed, its group and owner."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(file, -1, earlier.st_gid)
            os.chown(file, earlier.st_uid, -1)
    file.chmod(stat.S_IMODE(earlier.st_mode))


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
