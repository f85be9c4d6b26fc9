"""WebAnno TSV 3, which INCEpTION exports too: a row a token, and a column for each feature of each layer."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import source_name, whole_text
from crfdm.base.wording import listed
from crfdm.data.assembling import TokenDocument, TokenSentence
from crfdm.data.corpus import Layout
from crfdm.data.documents import Span
from crfdm.data.schemes import UNKNOWN
from crfdm.io.request import Request

_OPENING = "#FORMAT=WebAnno TSV 3"
_FIRST_FEATURE = 3  # after the id, the offsets and the token
_USUAL_FEATURE = "NamedEntity.value"
_LAYER = re.compile(r"#T_(SP|CH|RL)=([^|\t]++)([^\t]*)\t*")
_ROW = re.compile(r"([0-9]+)-[0-9]+(\.[0-9]+)?\t([0-9]{1,12})-([0-9]{1,12})\t(.*)")
_ANNOTATION = re.compile(r"(?:\\.?|[^|\\])+")
_ID = re.compile(r"(?<!\\)((?:\\\\)*+)\[([0-9]+)\]$")
_ESCAPE = re.compile(r"\\(->|[\\\[\]|_;*tnr])")


class _Feature(NamedTuple):
    """`name` is empty in a layer that has no features."""

    layer: str
    name: str
    column: int

    def __str__(self) -> str:
        return f"{self.layer}.{self.name}" if self.name else self.layer


class _TokenRow(NamedTuple):
    """A token, or a part of the one before it. Offsets count UTF-16 units."""

    line: int
    sentence: str
    is_part: bool
    start: int
    end: int
    cells: list[str]  # from the token on


def read(path: StrPath, request: Request) -> Iterator[TokenDocument]:
    name = source_name(path)
    lines = list(enumerate(re.split("\r\n|\r|\n", whole_text(path, request.encoding)), 1))
    lines = [(number, line.removeprefix("\ufeff")) for number, line in lines if line.strip()]
    if lines and not lines[0][1].startswith(_OPENING):
        raise CrfdmError(
            f"the file does not start with {_OPENING}; export it in that format", name, *lines[0]
        )
    # Exports that were joined into one file each keep their own header.
    openings = [index for index, (_, line) in enumerate(lines) if line.startswith("#FORMAT=")]
    for first, after in pairwise([*openings, len(lines)]):
        own = lines[first:after]
        feature = _chosen(list(_features(own)), request, name) if request.labeled else None
        runs = groupby(_rows(own, name), lambda row: row.sentence)
        sentences = [_sentence(list(rows), feature, name) for _, rows in runs]
        layout = Layout("webanno", request.encoding, (0,), str(feature) if feature else None, 2, "\t")
        yield TokenDocument(sentences, name, None if openings[1:] else Path(name).stem, layout=layout)


def _layers(lines: Sequence[tuple[int, str]]) -> Iterator[tuple[str, str, list[str]]]:
    """Each layer's kind, its name, and the name of each of its columns."""
    for layer in filter(None, (_LAYER.fullmatch(line) for _, line in lines)):
        names = [name.strip() for name in layer[3].split("|") if name.strip()]
        yield layer[1], layer[2].strip().rpartition(".")[2], names or [""]


def _features(lines: Sequence[tuple[int, str]]) -> Iterator[_Feature]:
    """Those of span layers. A slot feature links to other spans, and takes two columns."""
    column = _FIRST_FEATURE
    for kind, layer, names in _layers(lines):
        for before, name in pairwise(["", *names]):
            if kind == "SP" and not before.startswith("ROLE_") and not name.startswith("ROLE_"):
                yield _Feature(layer, name, column)
            column += 1


def _chosen(features: list[_Feature], request: Request, path: str) -> _Feature:
    like = request.like or Layout()
    asked = [str(name) for name in request.label_columns]
    if not asked and like.format == "webanno" and like.label is not None:
        asked = [str(like.label)]
    if asked:
        found = [one for one in features if asked in ([str(one)], [one.layer], [one.name], [str(one.column)])]
    else:
        found = features
    found = [one for one in found if str(one) == _USUAL_FEATURE] or found
    if not features:
        raise CrfdmError(
            "the header names no layer of spans; export a document that has annotations", path, 1
        )
    if len(found) != 1:
        cause = f"no single feature is called {listed(asked):.80}" if asked else "spans have several features"
        raise CrfdmError(f"{cause}; give `label_column` one of {listed(features):.500}", path, 1)
    return found[0]


def _rows(lines: Sequence[tuple[int, str]], path: str) -> Iterator[_TokenRow]:
    width = 1 + sum(len(names) for _, _, names in _layers(lines))
    for number, line in lines:
        if row := _ROW.fullmatch(line):
            cells = row[5].split("\t")
            if "".join(cells[width:]).strip("_ "):
                message = (
                    "this row has more cells than the header has features; write a tab in a token as \\t"
                )
                raise CrfdmError(message, path, number, line)
            yield _TokenRow(number, row[1], bool(row[2]), int(row[3]), int(row[4]), cells)
        elif not line.startswith("#"):
            message = "not a row of WebAnno TSV; start it with an id such as 1-2, offsets and a token"
            raise CrfdmError(message, path, number, line)


def _sentence(rows: list[_TokenRow], feature: _Feature | None, path: str) -> TokenSentence:
    """A token is cut where its parts start and end, so that a span can hold some of it."""
    tokens, lines = list[str](), list[int]()
    spans: dict[str | int, Span] = {}
    wholes = [index for index, row in enumerate(rows) if not row.is_part or not index]
    for first, after in pairwise([*wholes, len(rows)]):
        own = rows[first:after]
        pieces = _pieces(own, path)
        starts = [start for start, _ in pieces]
        for row in own:
            low, high = (len(tokens) + bisect_left(starts, offset) for offset in (row.start, row.end))
            for label, number in _annotations(row, feature, path) if feature and low < high else ():
                known = spans.get(number, Span(low, high, label))
                spans[number or len(spans)] = Span(min(known.start, low), max(known.end, high), label)
        tokens += [text for _, text in pieces]
        lines += [own[0].line] * len(pieces)
    return TokenSentence([tokens], lines, spans=list(spans.values()))


def _pieces(rows: list[_TokenRow], path: str) -> list[tuple[int, str]]:
    """The offset and the text of each piece of a token."""
    token, *parts = rows
    text = _unescaped(token.cells[0])
    if token.is_part or not text or token.end <= token.start:
        raise CrfdmError("this row has no token, or is a part of none; correct it", path, token.line)
    if not parts:
        return [(token.start, text)]
    offsets = accumulate((1 + (character > "\uffff") for character in text[:-1]), initial=token.start)
    edges = {
        token.start,
        *(edge for part in parts if part.start < part.end for edge in (part.start, part.end)),
    }
    cuts = [(index, offset) for index, offset in enumerate(offsets) if offset in edges]
    return [(offset, text[index:after]) for (index, offset), (after, _) in pairwise([*cuts, (len(text), 0)])]


def _annotations(row: _TokenRow, feature: _Feature, path: str) -> Iterator[tuple[str, str]]:
    """Each label that is stacked on a row, with the number that joins a span's tokens if it has one."""
    cell = "".join(row.cells[feature.column - _FIRST_FEATURE + 1 :][:1]).strip()
    if not cell:
        raise CrfdmError(
            f"this row has no cell for {feature}; write _ where there is no span", path, row.line
        )
    for annotation in _ANNOTATION.findall(cell) if cell != "_" else ():
        number = _ID.search(annotation)
        value = annotation[: number.end(1)] if number else annotation
        if "\\|" in value:
            message = f"a bar in {value!r:.40} would make it a choice between two labels; rename it"
            raise CrfdmError(message, path, row.line)
        unnamed = UNKNOWN if feature.name else feature.layer
        yield unnamed if value in ("", "*") else _unescaped(value), number[2] if number else ""


def _unescaped(text: str) -> str:
    """A token or a label cannot hold a tab or a line break, so these become spaces."""
    return _ESCAPE.sub(lambda escape: " " if escape[1] in "tnr" else escape[1], text)
