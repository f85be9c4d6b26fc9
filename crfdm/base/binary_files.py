"""Files that are not text, known by their first bytes, so that a message can name what one is."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, StrPath

_HEAD_BYTES = 2**14
_SAVE_TEXT = "save its text as a text file first"
_SAVE_TABLE = "save its table as CSV, xlsx or Parquet first"
_SAVE_PLAIN = "only text is read here, so save what it holds as CSV or as a text file first"
_UNPACK = "unpack it first"
_NAME_IT = "train, tag, eval and convert read one that is given as an unpacked file, but not from a pipe"


class BinaryKind(NamedTuple):
    """What messages call such a file, how it starts, what to do instead, and the `format` that reads it."""

    name: str
    signature: bytes
    remedy: str
    format: str | None = None


def _office(folder: bytes) -> bytes:
    """Office's files are zip archives whose members have fixed names. A name follows 30 bytes of header."""
    first = rb"PK\x03\x04.{26}(?=\[Content_Types\]|_rels/|docProps/|" + folder + b")"
    return rb"(?=" + first + rb").*?PK\x03\x04.{26}" + folder


_DOCBIN = BinaryKind("a spaCy DocBin", rb"[\x80-\x8f]\xa7version.{4}\xa5attrs", _NAME_IT, "docbin")
_KINDS = (
    BinaryKind("a Parquet file", rb"PAR1\x15", _NAME_IT, "parquet"),
    BinaryKind("an Arrow file", rb"ARROW1\0\0|\xff{4}...\0", _NAME_IT, "arrow"),
    BinaryKind("an Excel workbook", _office(b"xl/"), _NAME_IT, "xlsx"),
    BinaryKind("a Word document", _office(b"word/"), _SAVE_TEXT),
    BinaryKind("a PowerPoint presentation", _office(b"ppt/"), _SAVE_TEXT),
    BinaryKind("an OpenDocument spreadsheet", rb"PK.{28}mimetype[^K]{1,60}\.spreadsheet", _SAVE_TABLE),
    BinaryKind("an OpenDocument or EPUB file", rb"PK.{28}mimetype", _SAVE_TEXT),
    BinaryKind("a file of PyTorch's or NumPy's", rb"PK.{28}\S{1,80}\.(?:pkl|npy)|\x93NUMPY", _SAVE_TABLE),
    BinaryKind("a zip archive", rb"PK\x03\x04|PK\x05\x06", _UNPACK),
    BinaryKind(
        "an old Office file, such as .xls or .doc, or one with a password",
        rb"\xd0\xcf\x11\xe0\xa1\xb1",
        "save it as xlsx or as text, with no password",
    ),
    BinaryKind("a PDF file", rb"\s*%PDF-\d", _SAVE_TEXT),
    BinaryKind("a PostScript file", rb"%!PS", _SAVE_TEXT),
    BinaryKind("an RTF file", rb"(?:\xef\xbb\xbf)?\s*\{\\rtf", _SAVE_TEXT),
    BinaryKind(
        "a Python pickle",
        rb"\x80[\x04\x05]\x95|\x80[\x02\x03](?:[\]}]q\0|[c(])",
        "opening one can run any code, so save its data as JSON lines or Parquet",
    ),
    BinaryKind("a SQLite database", rb"SQLite format 3\0", _SAVE_TABLE),
    BinaryKind("an HDF5, Avro or ORC file", rb"\x89HDF|Obj\x01|ORC[\0-\x08\x11]", _SAVE_TABLE),
    BinaryKind("a tar archive", rb".{257}ustar[\0 ][0 ][0\0]", _UNPACK),
    BinaryKind("a 7z, RAR or Zstandard file", rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd", _UNPACK),
    BinaryKind(
        "a compressed file",
        rb"\x1f\x8b\x08|BZh\d1AY&SY|\xfd7zXZ\0",
        "unpack it, as zcat does in a pipe, or give it as a file whose name ends in .gz, .bz2 or .xz to suit",
    ),
    BinaryKind("a picture", rb"\x89PNG|\xff\xd8\xff[\xdb\xe0-\xef]|GIF8[79]a.{2}[^\n]*\0|II\*\0", _SAVE_TEXT),
    BinaryKind("a pointer of Git LFS", rb"version https://git-lfs", "fetch the file with git lfs pull"),
    BinaryKind("a model", rb"\x89CRFDM", "give it with `model`"),
)
_SIGNATURE = re.compile(b"|".join(b"(%s)" % kind.signature for kind in _KINDS), re.DOTALL)


def _kind_by_start(head: bytes) -> BinaryKind | None:
    if head.startswith(b"x"):  # So does what zlib has packed.
        with suppress(zlib.error):
            if re.match(_DOCBIN.signature, zlib.decompressobj().decompress(head, 32), re.DOTALL):
                return _DOCBIN
    match = _SIGNATURE.match(head[:_HEAD_BYTES])
    return _KINDS[match.lastindex - 1] if match and match.lastindex else None


def check_is_text(head: bytes, name: str) -> None:
    """Refuse what starts as another kind of file does. The message quotes nothing of it."""
    if kind := _kind_by_start(head):
        # A file that is whole on the disk is refused only where nothing but text will do.
        remedy = _SAVE_PLAIN if kind.format and binary_format(name) else kind.remedy
        raise CrfdmError(f"this is {kind.name}, and not plain text; {remedy}", name)


def file_and_sheet(path: StrPath) -> tuple[StrPath, str | None]:
    """Split a path such as `book.xlsx/train`. Excel allows no slash in a sheet's name."""
    book, sheet = os.path.split(path)
    return (book, sheet) if book.lower().endswith(".xlsx") and os.path.isfile(book) else (path, None)  # noqa: PTH113


def binary_format(path: StrPath) -> str | None:
    """Return the format of a regular file that is read through a library, whatever the file is called."""
    path, _ = file_and_sheet(path)
    if path == "-" or not os.path.isfile(path):  # noqa: PTH113
        return None
    with Path(path).open("rb") as stream:
        kind = _kind_by_start(stream.read(_HEAD_BYTES))
    if kind and kind.name == "a zip archive" and Path(path).suffix.lower() == ".xlsx":
        return "xlsx"  # Its members may come in any order.
    return kind.format if kind else None


def check_unpacked_size(size: int, path: StrPath) -> None:
    """Refuse a file that unpacks to far more than any real one of its length."""
    if size > max(limits.FREELY_UNPACKED_BYTES, limits.UNPACKING_RATIO * Path(path).stat().st_size):
        message = f"this file unpacks to more than the limit of {limits.UNPACKING_RATIO} times its size"
        raise CrfdmError(f"{message}; if you trust it, save its data without compression", path)


@contextmanager
def naming_damage(kind: str, path: StrPath) -> Iterator[None]:
    """A library that parses a damaged file may raise anything. The system's own errors have a number."""
    try:
        yield
    except Exception as error:
        if isinstance(error, CrfdmError) or getattr(error, "errno", None) is not None:
            raise
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise CrfdmError(f"not a whole {kind} ({cause:.120}); fetch it or save it again", path) from error
