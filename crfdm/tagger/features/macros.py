"""The template macros: what each takes after its row and column, and what it makes of a cell."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from crfdm.tagger.features.spelling import character_class, shape


class MacroKind(NamedTuple):
    """`transform` gets a column's distinct values and the macro's argument."""

    argument: str | None  # "number", "regex", "file" or None
    transform: Callable[[list[str], Any], list[str]]
    default: int | None = None
    wapiti: bool = False
    affix: int = 0  # 1 or -1: the result is then cut to its first or last characters, in compiled code


def _unchanged(words: list[str], argument: object) -> list[str]:
    return words


def _tests(words: list[str], pattern: str) -> list[str]:
    return ["true" if match else "false" for match in map(re.compile(pattern).search, words)]


def _matches(words: list[str], pattern: str) -> list[str]:
    return [match[0] if match else "" for match in map(re.compile(pattern).search, words)]


def _first_groups(words: list[str], pattern: str) -> list[str]:
    regex = re.compile(pattern)
    group = min(regex.groups, 1)
    return [(match[group] or "") if match else "" for match in map(regex.search, words)]


MACROS = {
    "x": MacroKind(None, _unchanged),
    "lower": MacroKind(None, lambda words, _: list(map(str.lower, words))),
    "prefix": MacroKind("number", _unchanged, affix=1),
    "suffix": MacroKind("number", _unchanged, affix=-1),
    "shape": MacroKind("number", lambda words, run: [shape(word, run) for word in words], default=1),
    "class": MacroKind(None, lambda words, _: list(map(character_class, words))),
    "regex": MacroKind("regex", _first_groups),
    "t": MacroKind("regex", _tests, wapiti=True),
    "m": MacroKind("regex", _matches, wapiti=True),
    # A lexicon's marks depend on the neighbouring tokens, so `Cells` makes them before this runs.
    "lexicon": MacroKind("file", _unchanged),
}


def padding(kind: MacroKind, argument: Any, distance: int) -> str:
    """What a macro gives `distance` tokens before (below zero) or after the sentence."""
    if not kind.wapiti:
        return f"_B{distance:+d}"
    name = f"_x{distance:+d}"
    return kind.transform([name if abs(distance) <= 4 else name[:3] + "#"], argument)[0]
