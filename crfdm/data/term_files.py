"""A file of terms: a table of terms and their types, or a plain list that is given as `TYPE=FILE`."""

import csv
import os
import re
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.source import content_suffix, decoded_lines, source_name
from crfdm.data.labels.grammar import IOB_PREFIXES
from crfdm.data.labels.schemes import UNKNOWN

_TERM_HEADING = re.compile(r"(?:entity[-_ ]?)?(?:term|name|text|pattern|phrase|word|keyword)s?|entity", re.I)
_TYPE_HEADING = re.compile(r"(?:(?:entity|ner)[-_ ]?)?(?:type|label|tag|class|category|kind)s?|entity", re.I)
_JSON = re.compile(r'[\[{] *(?:["{][^\t]*)?')
_EMPTY_ROW = re.compile(r"\s*|[,;]+|sep=.")
_LAST_MARK = re.compile(r"[,;](?=[^,;]*$)")
_RUN_OF_TERMS = re.compile(r'[^,;"/]{3,}(?:[,;][^,;]{3,}){2,}')


class _TermLine(NamedTuple):
    """The fields are in the order that errors take them."""

    path: str
    number: int
    text: str

    def cells(self, separator: str) -> list[str]:
        """Less the empty ones that a spreadsheet leaves at the end."""
        if separator == "\t":
            return [unquoted(cell.strip()) for cell in self.text.rstrip().split("\t")]
        try:
            (cells,) = csv.reader(
                [self.text.rstrip(f" {separator}")], delimiter=separator, skipinitialspace=True
            )
        except csv.Error as error:
            raise CrfdmError(f"this is no row of a CSV file: {error}", *self) from error
        return [cell.strip() for cell in cells] or [""]


def file_terms(source: StrPath, encoding: str) -> Iterator[tuple[str, str, str, int]]:
    """Each term with its type, file and line."""
    path, given = os.fspath(source), None
    if "=" in path and not Path(path).exists():
        given, _, path = path.partition("=")
        given = checked_type(given, path)
    if path != "-" and (Path(path).is_dir() or not Path(path).exists()):
        raise CrfdmError("there is no such list of terms; name a file, or write TYPE=FILE", path)
    name, is_csv = source_name(path), content_suffix(path) == ".csv"
    numbered = decoded_lines(path, encoding)
    lines = [_TermLine(name, number, text) for number, text in numbered if not _EMPTY_ROW.fullmatch(text)]
    if lines and _JSON.fullmatch(lines[0].text.strip()):
        raise CrfdmError("this is JSON; give each term a line, with a tab and its type after it", *lines[0])
    terms = list(_plain(lines, given, is_csv) if given else _typed(lines, is_csv)) if lines else []
    if not terms:
        raise CrfdmError("this list has no terms; give it one a line", name)
    return ((term, kind, name, line.number) for term, kind, line in terms)


def _typed(lines: list[_TermLine], is_csv: bool) -> Iterator[tuple[str, str, _TermLine]]:
    """Commas need a header or the name .csv, as `Smith, John` may be a term that lacks its type."""
    separator = _separator(lines[0])
    first = lines[0].cells(separator)
    headed = _headed_columns(first)
    if separator != "\t" and not (headed or is_csv):
        raise CrfdmError(
            "if commas or semicolons part terms from types, name the file .csv or give it the header "
            "term,type; for a list of terms alone, write TYPE=FILE",
            *lines[0],
        )
    if not headed and len(first) == 2 and _TYPE_HEADING.fullmatch(first[1]):
        others = {line.cells(separator)[-1] for line in lines[1:]}
        if others and first[1] not in others:
            raise CrfdmError(
                "this looks like a header; delete it, or move it down if it is a term", *lines[0]
            )
    (term, kind), types = headed or (0, 1), dict[str, str]()
    for line in lines[bool(headed) :]:
        cells = line.cells(separator)
        cells = cells if headed else list(dropwhile(lambda cell: not cell, cells))
        if not max(term, kind) < len(cells) <= (len(first) if headed else 2) or not cells[term]:
            mark = {"\t": "tab", ",": "comma", ";": "semicolon"}[separator]
            quoting = "" if separator == "\t" else f", and a term with a {mark} goes in quotation marks"
            raise CrfdmError(
                f"a line is a term, one {mark} and a type{quoting}; "
                "for a list of terms alone, write TYPE=FILE",
                *line,
            )
        if cells == first and headed:  # Files were joined.
            continue
        if cells[kind] not in types:
            types[cells[kind]] = checked_type(cells[kind], *line)
        yield cells[term], types[cells[kind]], line


def _plain(lines: list[_TermLine], kind: str, is_csv: bool) -> Iterator[tuple[str, str, _TermLine]]:
    """A term may hold commas, as `1,2-DMH` and `Paris, Texas` do."""
    rule = f"a list that is given as {kind}=FILE has one term a line"
    if tabbed := [line for line in lines if "\t" in line.text.strip()]:
        raise CrfdmError(f"{rule}, and no tabs; leave out {kind}=", *tabbed[0])
    if _has_types(lines, kind, is_csv):
        remedy = f"leave out {kind}= and name the file .csv, or put each term in quotation marks"
        raise CrfdmError(f"{rule}, but commas or semicolons make columns here; {remedy}", *lines[0])
    if len(lines) == 1 and _RUN_OF_TERMS.fullmatch(lines[0].text):
        raise CrfdmError(
            f"{rule}; break this one at its commas or semicolons, or put it in quotation marks", *lines[0]
        )
    is_closed = len(lines) > 1 and all(line.text.rstrip().endswith((",", ";")) for line in lines[:-1])
    for line in lines:
        term = unquoted((line.text.rstrip(" ,;") if is_closed else line.text).strip())
        is_first_of_many = line is lines[0] and len(lines) > 1
        if is_first_of_many and (_TERM_HEADING.fullmatch(term) or term.lower() == kind.lower()):
            warn(f"{term!r} is left out as a header; move it down if it is a term", line.path, line.number)
        else:
            yield term, kind, line


def _has_types(lines: list[_TermLine], kind: str, is_csv: bool) -> bool:
    """Whether every line has several cells, and the name, the header or the last cells show a table."""
    separator = _separator(lines[0])
    if any(len(line.cells(separator)) < 2 or line.text.strip().endswith("/") for line in lines):
        return False
    lasts = {line.cells(separator)[-1].lower() for line in lines}
    are_types = kind.lower() in lasts or all(re.search(r"[,;][A-Z_]+$", line.text) for line in lines)
    return is_csv or are_types or bool(_headed_columns(lines[0].cells(separator)))


def _separator(line: _TermLine) -> str:
    """A tab, or else the mark before the last cell, since a type holds no such mark."""
    text = line.text.strip().rstrip(",;")
    return mark[0] if "\t" not in text and (mark := _LAST_MARK.search(text)) else "\t"


def _headed_columns(cells: list[str]) -> tuple[int, int] | None:
    """The columns of the term and of the type, if these cells are a header."""
    terms, kinds = (
        [number for number, cell in enumerate(cells) if heading.fullmatch(cell)]
        for heading in (_TERM_HEADING, _TYPE_HEADING)
    )
    return next(((term, kind) for term in terms for kind in kinds if term != kind), None)


def unquoted(field: str) -> str:
    """A spreadsheet may put a field in quotation marks, and then doubles those inside it."""
    is_quoted = len(field) > 2 and field[0] == field[-1] == '"' and '"' not in field[1:-1].replace('""', "")
    return field[1:-1].replace('""', '"') if is_quoted else field


def checked_type(kind: str, path: str | None = None, line: int | None = None, text: str | None = None) -> str:
    if kind in ("O", UNKNOWN) or "|" in kind or kind.split() != [kind]:
        raise CrfdmError(
            f"{kind!r:.40} cannot be a type; give one word with no bar, other than O and ?, such as Disease",
            path,
            line,
            text,
        )
    if kind.startswith(IOB_PREFIXES):
        raise CrfdmError(
            f"{kind!r:.40} is a tag; give the type alone, as in {kind[2:]:.40}", path, line, text
        )
    return kind
