"""What kind of thing a file holds, so that an output replaces only its own kind."""

import bz2
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

from crfdm.base.errors import StrPath

UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
UNPACKING_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError)

_HEAD_BYTES = 4096
_PAIRED_NAME = re.compile(r"(.*?)(\.ann|\.txt|seq\.in|seq\.out)(\.gz|\.bz2|\.xz)?", re.DOTALL)
_PARTNERS = {".ann": ".txt", ".txt": ".ann", "seq.in": "seq.out", "seq.out": "seq.in"}


class FileKind(StrEnum):
    """Each value is what messages call such a file."""

    MODEL = "a model"
    PAGE = "an HTML page"
    PICTURE = "a picture"
    REPORT = "a report"
    DATA = "text or data"


_SIGNATURES = {
    # crfdm's, CRFsuite's, and CRF++'s binary and text models.
    FileKind.MODEL: rb"\x89CRFDM|lCRF|[\x64-\xc7]\0{7}|version:\s*\d+\s+cost-factor:",
    FileKind.PAGE: rb"\s*(?i:<!doctype html|<html[^>]*>\s*<)",
    FileKind.PICTURE: rb"\x89PNG|%PDF-\d|(?:<[?!][^>]*>\s*)*<svg [^>]*xmlns",
    # The findings of `audit`, as text and as JSON lines, and CRFsuite's dump of a model.
    FileKind.REPORT: rb'.*\n  given  .*\n  suggested  |\{"kind": "[^"]*", "doubt": |FILEHEADER = \{',
}


def kind_of(path: StrPath, packing: str) -> FileKind:
    """Tell a file's kind by how it starts. `packing` is the extension that says how it is compressed."""
    with Path(path).open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    if unpacker := UNPACKERS.get(packing.lower()):
        with suppress(*UNPACKING_ERRORS), unpacker(path) as stream:
            head = stream.read(_HEAD_BYTES)
    head = head.removeprefix(b"\xef\xbb\xbf")
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, head)), FileKind.DATA)


def role_of(path: StrPath) -> str | None:
    """Which half of a pair of files a name could be: `.txt` or `.ann`, `seq.in` or `seq.out`."""
    match = _PAIRED_NAME.fullmatch(os.fspath(path))
    return match[2] if match else None


def partner_of(path: StrPath) -> str | None:
    """The name of the other half, whether or not that file exists."""
    match = _PAIRED_NAME.fullmatch(os.fspath(path))
    return match[1] + _PARTNERS[match[2]] + (match[3] or "") if match else None
