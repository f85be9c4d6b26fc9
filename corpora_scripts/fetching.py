"""Get one file's content, verify it, and only then put it in the data folder."""

import gzip
import hashlib
import http.client
import tempfile
import urllib.request
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from corpora_scripts.catalogue import File
from crfdm.base.atomic import atomic_write
from crfdm.base.errors import CrfdmError
from crfdm.base.source import open_bytes

_TIMEOUT_SECONDS = 60
_PACKING_OVERHEAD = 4096


def verified_content(path: Path, file: File) -> bytes | None:
    """The unpacked content of `path`, if it is that of `file`."""
    try:
        with open_bytes(path) as stream:
            content = stream.read(file.size + 1)
    except (CrfdmError, FileNotFoundError):
        return None
    return content if hashlib.sha256(content).hexdigest() == file.sha256 else None


def download(url: str, file: File) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            body = response.read(file.size + _PACKING_OVERHEAD)
    except (OSError, http.client.HTTPException) as error:
        raise CrfdmError(
            f"cannot be downloaded ({error}); try again, or give a copy with --from", url
        ) from error
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, PurePosixPath(url).name)
        saved.write_bytes(body)
        content = verified_content(saved, file)
    if content is None:
        raise CrfdmError("the checksum does not match; try again, or give a copy with --from", url)
    return content


def find_copy(candidates: Iterable[Path], file: File) -> bytes | None:
    """The content of the first candidate with this file's name, packed or not, and its checksum."""
    name = _unpacked_name(file.path)
    namesakes = [path for path in candidates if _unpacked_name(path.name) == name]
    for path in namesakes:
        if (content := verified_content(path, file)) is not None:
            return content
    for path in namesakes:
        if path.parent.name == PurePosixPath(file.path).parent.name:
            raise CrfdmError(f"the checksum is not that of {file.path}; get an unchanged copy", path)
    return None


def store(content: bytes, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(target) as stream:
        stream.write(gzip.compress(content, 6, mtime=0) if target.suffix == ".gz" else content)


def _unpacked_name(name: str) -> str:
    path = PurePosixPath(name)
    return path.stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.name
