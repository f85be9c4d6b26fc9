"""The template macros: what each takes after its row and column, and what it makes of a cell."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

Spell = Callable[[str], str]


class MacroKind(NamedTuple):
    """`spelling` gets the macro's argument, and gives a function that Python runs for each word.

    The built-in macros have none. They are made for all the words at once, as the last three fields say.
    """

    argument: str | None  # "number", "regex", "file" or None
    spelling: Callable[[Any], Spell] | None = None
    default: int | None = None
    wapiti: bool = False
    lowers: bool = False
    affix: int = 0  # 1 or -1, for the first or the last characters
    kinds: bool = False  # the shape if there is an argument, and otherwise the class


def _test(pattern: str) -> Spell:
    search = re.compile(pattern).search
    return lambda word: "true" if search(word) else "false"


def _match(pattern: str, group: int = 0) -> Spell:
    search = re.compile(pattern).search
    return lambda word: (match[group] or "") if (match := search(word)) else ""


MACROS = {
    "x": MacroKind(None),
    "lower": MacroKind(None, lowers=True),
    "prefix": MacroKind("number", affix=1),
    "suffix": MacroKind("number", affix=-1),
    "shape": MacroKind("number", default=1, kinds=True),
    "class": MacroKind(None, kinds=True),
    "regex": MacroKind("regex", lambda pattern: _match(pattern, min(re.compile(pattern).groups, 1))),
    "t": MacroKind("regex", _test, wapiti=True),
    "m": MacroKind("regex", _match, wapiti=True),
    # A lexicon's marks depend on the neighbouring tokens, so they are made before any spelling.
    "lexicon": MacroKind("file"),
    "gap": MacroKind(None),
}


def padding(kind: MacroKind, argument: Any, distance: int) -> str:
    """What a macro gives `distance` tokens before (below zero) or after the sentence."""
    if not (kind.wapiti and kind.spelling):
        return f"_B{distance:+d}"
    name = f"_x{distance:+d}"
    return kind.spelling(argument)(name if abs(distance) <= 4 else name[:3] + "#")
