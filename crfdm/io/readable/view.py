"""A source's text with its escapes decoded and its markup left out, in which each part knows its place."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from crfdm.data.spans import Span

# A text that is put inside another of its kind is escaped again, as in `%2540` and `\\n`.
_SIGN = "%(?:25){0,3}"
PERCENT = rf"{_SIGN}(?:[0-7][0-9A-Fa-f]|[C-Fc-f][0-9A-Fa-f](?:{_SIGN}[89ABab][0-9A-Fa-f]){{1,3}})|\+"
# Before a small letter, a backslash is likelier to be part of a path, as in C:\nancy,
# unless an e-mail address follows.
SURE_BACKSLASH = (
    r"\\\\{0,7}+(?:u[Dd][89ABab][0-9A-Fa-f]{2}\\{1,8}u[0-9A-Fa-f]{4}|u[0-9A-Fa-f]{4}"
    r"|[nrt](?:(?![a-zß-ÿ])|(?=[\w.+-]{1,64}+(?:@|%40|\\u0040))))"
)
BACKSLASH = rf"{SURE_BACKSLASH}|\\x[0-9A-Fa-f]{{2}}|\\[nrtfb/\\\"']"
ENTITY = r"&#[0-9]{1,8};?|&#[Xx][0-9A-Fa-f]{1,8};?|&[A-Za-z][A-Za-z0-9]{1,31};?"
COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"

_FORM_VALUE, _ADDRESS = re.compile(r"\w=[\w%+.()*~-]++\Z"), re.compile(r"[\w.+-]{0,64}+(?:@|%40)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": " ", "b": " "}


class Role(Enum):
    LITERAL = "the source's own characters"
    ESCAPE = "stands for its source as a whole"
    NUMBER = "a number of JSON, whose replacement needs quotation marks"
    GAP = "stands for markup, which is never replaced"


class Part(NamedTuple):
    text: str
    start: int
    end: int
    role: Role


class Piece(NamedTuple):
    """Characters of the source. One that `goes_on` is the rest of a phrase that inline markup has cut."""

    start: int
    end: int
    goes_on: bool = False
    is_number: bool = False


def gap(text: str) -> Part:
    return Part(text, 0, 0, Role.GAP)


PARAGRAPH = gap("\n\n")


class Marks(NamedTuple):
    """What gives a source its shape. Nothing replaces what is `kept`, such as a line end.

    A guess, unlike a rule's match, also stops at the text's `dividers`, such as the bar between two cells.
    """

    kept: re.Pattern[str]
    dividers: re.Pattern[str]


class View:
    """The `text` is prose, up to `prose_end`, and then code, on which a model's guesses would be noise.

    A part of the source may be in it twice, where it can be read in two ways.
    """

    def __init__(self, source: str, prose: Sequence[Part], code: Sequence[Part], marks: Marks) -> None:
        self.source, (self._kept, self._dividers) = source, marks
        self._parts = [*prose, PARAGRAPH, *code] if code else prose
        self._firsts = [0, *accumulate(len(part.text) for part in self._parts)]
        self.text, self.prose_end = "".join(part.text for part in self._parts), self._firsts[len(prose)]

    @cached_property
    def _divider_bounds(self) -> list[int]:
        """Each divider's start and end, and a last start that no span reaches."""
        return [
            *(place for one in self._dividers.finditer(self.text) for place in one.span()),
            len(self.text) + 1,
        ]

    def divided(self, spans: Iterable[Span]) -> Iterator[Span]:
        """Cut spans of the text at its dividers, and leave those out."""
        for span in spans:
            (start, end, kind), bounds = span, self._divider_bounds
            index = bisect_right(bounds, start) // 2 * 2
            while bounds[index] < end:
                if before := self.text[start : bounds[index]].rstrip():
                    yield Span(start, start + len(before), kind)
                start, index = bounds[index + 1], index + 2
            if start < end:
                yield span if start == span.start else Span(start, end, kind)

    def pieces(self, start: int, end: int) -> Iterator[Piece]:
        """Yield the source of these characters of the text, less its markup and what is kept."""
        for piece in self._runs(start, end):
            low, goes_on = piece.start, piece.goes_on
            if not self._kept.search(self.source, low, piece.end):
                yield piece
                continue
            for kept in self._kept.finditer(self.source, low, piece.end):
                if low < kept.start():
                    yield Piece(low, kept.start(), goes_on)
                low, goes_on = kept.end(), False
            if low < piece.end:
                yield Piece(low, piece.end)

    def _runs(self, start: int, end: int) -> list[Piece]:
        runs, goes_on = list[Piece](), False
        for index in range(bisect_right(self._firsts, start) - 1, bisect_right(self._firsts, end - 1)):
            (_, low, high, role), first = self._parts[index], self._firsts[index]
            if role is Role.LITERAL:
                low, high = low + max(start - first, 0), min(high, low + end - first)
            if role is not Role.GAP and goes_on and runs[-1].end == low:
                runs[-1] = runs[-1]._replace(end=high)
            elif role is not Role.GAP:
                runs.append(Piece(low, high, goes_on, role is Role.NUMBER))
            goes_on = role is not Role.GAP
        return runs


def decoded(source: str, start: int, end: int, escapes: re.Pattern[str]) -> Iterable[Part]:
    """Yield the parts of some of the source, with each match of `escapes` as what it stands for."""
    for match in escapes.finditer(source, start, end):
        meaning = _plus(source, match.start()) if match[0] == "+" else _meaning(match[0])
        if meaning == match[0]:
            continue
        if start < match.start():
            yield Part(source[start : match.start()], start, match.start(), Role.LITERAL)
        low, start = match.span()
        # An entity with no semicolon may run into the next word, as in `&nbspAnna`.
        while len(meaning) > 1 and meaning[-1] == source[start - 1] and source[low] == "&":
            meaning, start = meaning[:-1], start - 1
        if meaning:
            yield Part(meaning, low, start, Role.ESCAPE)
    if start < end:
        yield Part(source[start:end], start, end, Role.LITERAL)


def _plus(source: str, place: int) -> str:
    """A form writes a space as a plus. One that opens a value, or is in an address, is a true plus."""
    is_in_value = _FORM_VALUE.search(source, max(place - 200, 0), place)
    return " " if is_in_value and not _ADDRESS.match(source, place) else "+"


def _meaning(escape: str) -> str:
    match escape[0]:
        case "&":
            return html.unescape(escape)
        case "%":
            return unquote(re.sub("%(?:25)+(?=..)", "%", escape))
        case "\x1b":
            return ""
        case "\\" if escape.lstrip("\\").startswith(("u", "x")):
            units = "".join(unit.zfill(4) for unit in re.split(r"\\+[ux]", escape)[1:])
            return bytes.fromhex(units).decode("utf-16-be", "replace")
        case "\\":
            return _CONTROLS.get(escape[-1], escape[-1])
    return "\n\n" if escape.count("\n") > 1 else " "
