"""A zip archive as a folder, so that `export.zip/a.jsonl` is a path. Nothing is ever unpacked to the disk."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from crfdm.base import limits
from crfdm.base.atomic import check_not_reserved, revision
from crfdm.base.binary_files import check_unpacked_size, file_and_sheet, naming_damage
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.file_kinds import UNPACKING_ERRORS
from crfdm.base.normal_forms import normalized

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

_SUFFIX = re.compile(r"\.zip(?![^/\\])", re.IGNORECASE)
_KIND = "zip archive"
_UTF8_FLAG = 0x800


class _Archive(NamedTuple):
    """Its members, and the names of the folders and the files in each folder. The keys are whole paths."""

    file: "ZipFile"
    members: dict[Path, "ZipInfo"]
    folders: dict[Path, tuple[set[str], list[str]]]


def is_folder(path: StrPath) -> bool:
    """Whether this is a folder, an archive, or a folder in an archive."""
    if archive := _archive_of(path):
        return Path(path) in archive.folders
    return path != "-" and Path(path).is_dir()


def is_member(path: StrPath) -> bool:
    """Whether this is a file in an archive, or a sheet of a workbook."""
    archive = _archive_of(path)
    return Path(path) in archive.members if archive else bool(file_and_sheet(path)[1])


def is_file(path: StrPath) -> bool:
    return is_member(path) or Path(path).is_file()


def walk(folder: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, following links, and raising its errors."""

    def reraise(error: OSError) -> None:
        raise error

    if (archive := _archive_of(folder)) is None:
        yield from os.walk(folder, onerror=reraise, followlinks=True)
        return
    waiting = [Path(folder)]
    while waiting:
        inner, names = map(list, archive.folders[parent := waiting.pop()])
        yield str(parent), inner, names
        waiting += (parent / name for name in reversed(inner))


@contextmanager
def open_file(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file, or a member of an archive."""
    if (archive := _archive_of(path)) is None or Path(path) in archive.folders:
        with Path(path).open("rb") as stream:
            yield stream
        return
    from zipfile import BadZipFile

    if Path(path) not in archive.members:
        raise CrfdmError("the archive has no such file", path)
    with naming_damage(_KIND, path):
        member = archive.file.open(archive.members[Path(path)])
    try:
        yield cast(BinaryIO, member)
    except (BadZipFile, *UNPACKING_ERRORS) as error:
        if getattr(error, "errno", None) is not None:
            raise
        raise CrfdmError(f"not a whole {_KIND} ({error}); fetch it or save it again", path) from error


def checked_members(file: "ZipFile", path: StrPath) -> list["ZipInfo"]:
    """Return an archive's files. `zipfile` holds each to its declared size, if it is stored or deflated."""
    from zipfile import ZIP_DEFLATED, ZIP_STORED

    members = [member for member in file.infolist() if not member.filename.endswith(("/", "\\"))]
    if len(members) > limits.ARCHIVE_FILES:
        raise CrfdmError(f"more files than the limit of {limits.ARCHIVE_FILES:,}; unpack it first", path)
    check_unpacked_size(sum(member.file_size for member in members), path)
    if any(member.flag_bits & 1 for member in members):
        raise CrfdmError("this archive has a password; unpack it first", path)
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise CrfdmError("this archive is compressed by a method other than Deflate; unpack it first", path)
    return members


def _archive_of(path: StrPath) -> _Archive | None:
    name = os.fspath(path)
    for suffix in _SUFFIX.finditer(name):
        if os.path.isfile(own := Path(name[: suffix.end()])):  # noqa: PTH113
            check_not_reserved(own)
            return _opened(own, revision(own))
    return None


def _name_of(member: "ZipInfo") -> str:
    """The name as one types it. A Mac writes UTF-8 without saying so, and keeps accents apart."""
    name = member.filename
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return normalized(name)


@lru_cache(maxsize=1)
def _opened(path: Path, version: object) -> _Archive:
    """Its members share one reading of its list. It is kept as bytes, so that no file stays open."""
    from zipfile import ZipFile

    if path.stat().st_size > limits.DOCUMENT_BYTES:
        message = f"an archive is read whole, but this passes the limit of {limits.DOCUMENT_BYTES >> 20} MiB"
        raise CrfdmError(f"{message}; unpack it first", path)
    with naming_damage(_KIND, path):
        archive = _Archive(ZipFile(io.BytesIO(path.read_bytes())), {}, {path: (set(), [])})
    for member in checked_members(archive.file, path):
        name = PureWindowsPath(_name_of(member))  # Either slash may part its folders.
        if name.anchor or ".." in name.parts or not 0 < len(name.parts) <= limits.ARCHIVE_DEPTH:
            fault = f"the path {member.filename!r:.80} leads out of the archive, or too deep into it"
            raise CrfdmError(f"{fault}; make the archive again", path)
        folder = path
        for part in name.parts[:-1]:
            archive.folders[folder][0].add(part)
            archive.folders.setdefault(folder := folder / part, (set(), []))
        if archive.members.setdefault(folder / name.name, member) is not member:
            raise CrfdmError(f"two files are named {member.filename!r:.80}; make the archive again", path)
        archive.folders[folder][1].append(name.name)
    return archive
