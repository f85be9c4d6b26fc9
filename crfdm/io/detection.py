"""Which format a file is in, by its suffix, by the file beside it or by how it starts."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from crfdm.base.archives import is_file, is_folder
from crfdm.base.binary_files import binary_format
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.file_kinds import partner_of, role_of
from crfdm.base.source import content_suffix, is_live, open_bytes, split_packing
from crfdm.data.documents import Document
from crfdm.io.formats import (
    BINARY_FORMATS,
    COLUMN_FORMATS,
    FORMATS,
    HEAD_BYTES,
    JSON_FORMATS,
    output_formats,
    reader_of,
    signed_format,
)
from crfdm.io.options import ReadOptions

_NEVER_WRITTEN = ".ann .arrow .doc .docx .feather .ods .odt .pdf .pickle .pkl .xls .xlsx .yaml .zip"
_UNREAD = {".yaml": "YAML", ".yml": "YAML", ".toml": "TOML", ".arff": "ARFF", ".html": "HTML", ".htm": "HTML"}


def format_of(path: StrPath, options: ReadOptions) -> str | None:
    """Return the format that was asked for or that the file shows. None leaves it to the column reader."""
    is_stored = path != "-" and not is_live(path) and not is_folder(path)
    if (binary := binary_format(path)) and options.input_format in (None, "csv", *JSON_FORMATS):
        return "csv" if _is_table(path, binary, options) else binary
    format = options.input_format or format_by_suffix(path) or _by_partner(path, options)
    if format is None and is_stored:
        format = _by_start(path, options)
    if format != "json" or not is_stored:
        return format
    from crfdm.io.formats.json_parsing import holds_lines

    return "jsonl" if holds_lines(path, options.encoding) else format


def _is_table(path: StrPath, binary: str, options: ReadOptions) -> bool:
    """Whether a binary file's rows are read as those of CSV, and not as records."""
    if binary not in ("parquet", "arrow"):
        return binary == "xlsx"
    return options.input_format == "csv" or bool(reader_of(binary).holds_tokens(path))


def format_by_suffix(path: StrPath) -> str | None:
    suffix = content_suffix(path)
    listing = (format for format in FORMATS.values() if suffix in format.suffixes)
    return next((format.name for format in listing if format.reader and not format.is_sniffed), None)


def _by_partner(path: StrPath, options: ReadOptions) -> str | None:
    """A text needs no annotations beside it, unless labels are read."""
    role = role_of(path)
    if role is None or (role == ".txt" and not options.labeled):
        return None
    if Path(path).name != role and not is_file(partner_of(path) or ""):
        return None
    return next(format.name for format in FORMATS.values() if role in format.pair)


def _by_start(path: StrPath, options: ReadOptions) -> str | None:
    if language := _UNREAD.get(content_suffix(path)):
        message = f"{language} is not among the formats of tokens or spans that are read"
        raise CrfdmError(f"{message}; save the examples as JSON lines, or read the file as plain text", path)
    with open_bytes(path) as stream:
        head = stream.read(HEAD_BYTES).decode(options.encoding, "replace").lstrip("\ufeff \r\n")
        lines = head.replace("\r\n", "\n").replace("\r", "\n").split("\n")[: -1 if stream.read(1) else None]
    sniffed = (name for name, format in FORMATS.items() if format.is_sniffed)
    recognised = (name for name in sniffed if reader_of(name).recognises(path, lines, options.like))
    return signed_format(head) or next(recognised, None)


def promised_format(path: StrPath) -> str | None:
    """Return the format that an output of this name is written in, if its suffix says."""
    suffix = content_suffix(path)
    return next((one.name for one in FORMATS.values() if one.writer and suffix in one.suffixes), None)


def format_by_name(path: StrPath, command: str) -> str | None:
    """As `promised_format`, but refuse a name that promises a format which the command does not write."""
    suffix, format = content_suffix(path), promised_format(path)
    if format in BINARY_FORMATS and (packing := split_packing(os.fspath(path))[1]):
        raise CrfdmError(f"this output cannot be written as {packing}, since it is compressed already", path)
    if format in output_formats(command) or (format is None and suffix not in _NEVER_WRITTEN.split()):
        return format
    remedy = "write .conll or .jsonl, and convert that"
    if suffix in (".ods", ".xls", ".xlsx"):
        remedy = "write .csv, which a spreadsheet opens"
    raise CrfdmError(f"this output cannot be written as {suffix}; {remedy}", path)


def check_named_as(path: StrPath, formats: Sequence[str]) -> None:
    """Refuse an output whose name promises a format other than these."""
    suffix = content_suffix(path)
    is_promise = promised_format(path) is not None or suffix in _NEVER_WRITTEN.split()
    if is_promise and not any(suffix in FORMATS[format].suffixes for format in formats):
        usual = " or ".join(dict.fromkeys(FORMATS[format].suffixes[0] for format in formats))
        raise CrfdmError(f"this output cannot be written as {suffix}; end its name with {usual}", path)


def has_columns(format: str | None) -> bool:
    return format is None or format in COLUMN_FORMATS


def documents_in(path: StrPath, format: str, options: ReadOptions) -> Iterator[Document]:
    return iter(reader_of(format).read(path, replace(options, input_format=format)))


def shared_options(paths: Sequence[StrPath], format: str | None, options: ReadOptions) -> ReadOptions:
    """Return the options with whatever the reader must settle for all these labelled files together."""
    if format is None or has_columns(format) or not options.labeled:
        return options
    settle = getattr(reader_of(format), "shared_options", None)
    return settle(paths, options) if settle else options
