"""The types that a language model looks for, each with the user's description of it."""

import re
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import content_suffix, decoded_lines, source_name
from crfdm.data.term_files import checked_type, unquoted

_HEADER = re.compile(r"(type|label|tag|name|entity)s?\t(description|definition|meaning)s?", re.I)
_EMPTY_ROW = re.compile(r"[\s,;]*|sep=.|#.*")
_FIRST_MARK = re.compile("[\t,;]")

# A type and its description, and then the file, number and text of their line, if they have one.
_Row = tuple[str, str, tuple[Any, ...]]


def read_descriptions(given: StrPath | Mapping[str, str], encoding: str) -> dict[str, str]:
    """Return each type's description, from a mapping or from lines of a type, a tab and a description."""
    described: dict[str, str] = {}
    size = 0
    for kind, description, place in _items(given) if isinstance(given, Mapping) else _rows(given, encoding):
        if checked_type(kind, *place).casefold() in map(str.casefold, described):
            raise CrfdmError(f"the type {kind} is described twice; keep one description", *place)
        if not description.strip():
            raise CrfdmError(f"the type {kind} has no description; say what it is in a few words", *place)
        described[kind] = " ".join(description.split())
        size += len(kind) + len(described[kind])
        if size > limits.DESCRIPTION_CHARACTERS:
            limit = f"the limit of {limits.DESCRIPTION_CHARACTERS:,} characters"
            raise CrfdmError(f"the descriptions pass {limit}, and each request has them all", *place[:2])
    if not described:
        path = None if isinstance(given, Mapping) else source_name(given)
        raise CrfdmError("`types` has no types; give each a line, with a tab and its description", path)
    return described


def _items(given: Mapping[str, str]) -> Iterator[_Row]:
    for kind, description in given.items():
        if not (isinstance(kind, str) and isinstance(description, str)):
            raise CrfdmError(f"`types` maps names to descriptions, which are text, but it has {kind!r:.40}")
        yield kind, description, ()


def _rows(path: StrPath, encoding: str) -> Iterator[_Row]:
    """A spreadsheet may add a header, empty cells, and quotation marks around a description."""
    is_path = isinstance(path, str | PathLike)
    if not is_path or (path != "-" and (Path(path).is_dir() or not Path(path).exists())):
        remedy = "give `types` a file that describes them"
        raise CrfdmError(f"there is no such file of types; {remedy}", path if is_path else None)
    lines = ((n, line) for n, line in decoded_lines(path, encoding) if not _EMPTY_ROW.fullmatch(line))
    for number, line in lines:
        place = source_name(path), number, line
        mark = _FIRST_MARK.search(line) if content_suffix(path) == ".csv" else None
        separator = mark[0] if mark else "\t"
        kind, found, description = line.lstrip().partition(separator)
        if not found:
            raise CrfdmError("a line is a type, a tab and its description", *place)
        kind, description = unquoted(kind.strip()), unquoted(description.strip(f" {separator}"))
        if not _HEADER.fullmatch(f"{kind}\t{description}"):
            yield kind, description, place
