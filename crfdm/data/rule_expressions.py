"""The regular expressions of `force`: which part of a match is tagged."""

import re
from collections.abc import Iterator
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from crfdm.base.expressions import compiled, is_expression, matches

# An escape, a class and a comment hide their brackets and bars. The group `captures` opens a numbered group.
_SYNTAX = r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\(\?#[^)]*\)|\(\?\(\w+\)|(?P<captures>\((?:\?P<|(?!\?)))|[()|]"


class Expression:
    """An entry between slashes, in the syntax of `re`.

    A group marks the part to tag, unless it is there for another reason: to be repeated or left out, to be
    referred to, or to hold alternatives without a name.
    """

    def __init__(self, entry: str, path: str | None = None, line: int | None = None) -> None:
        self.entry, self._pattern = entry, compiled(entry, path, line)
        tree = _parser.parse(entry[1:-1])
        self._closings, choices = _groups(entry[1:-1], is_verbose=bool(tree.state.flags & re.VERBOSE))
        needed = (choices - set(tree.state.groupdict.values())) | set(_referred_to(tree))
        self._marking = list(_outermost_groups(tree, needed))

    def unmarked(self) -> str:
        """Return an entry with the same matches that tags each whole. A group repeated once marks nothing."""
        source = self.entry[1:-1]
        for place in sorted((self._closings[group] for group in self._marking), reverse=True):
            source = f"{source[:place]}{{1}}{source[place:]}"
        return f"/{source}/"

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the characters to tag, less any blanks at their ends. If several groups mark, none does."""
        for match in matches(self._pattern, text):
            marking = [group for group in self._marking if match[group] is not None]
            group = marking[0] if len(marking) == 1 else 0
            if part := match[group].lstrip():
                start = match.end(group) - len(part)
                yield start, start + len(part.rstrip())


def unmarked(entry: str) -> str:
    """Rewrite any expression so that it tags its whole match."""
    return Expression(entry).unmarked() if is_expression(entry) else entry


def _groups(source: str, *, is_verbose: bool) -> tuple[dict[int, int], set[int]]:
    """Find where each numbered group ends, and which hold a `|` of their own. `re`'s tree keeps neither."""
    closings, choices, opened, count = dict[int, int](), set[int](), [0], 0
    for token in re.finditer(_SYNTAX + r"|#[^\n]*" * is_verbose, source, re.DOTALL):
        if token["captures"]:
            opened.append(count := count + 1)
        elif token[0] == "(" or token[0].startswith("(?("):
            opened.append(0)
        elif token[0] == "|":
            choices.add(opened[-1])
        elif token[0] == ")" and len(opened) > 1:
            closings[opened.pop()] = token.end()
    return closings, choices | (set(range(1, count + 1)) - set(closings))


def _outermost_groups(tree: Any, needed: set[int]) -> Iterator[int]:
    """Yield the groups that are not `needed`, nor inside a repeat, a lookaround or another such group."""
    for code, value in tree:
        if code.name == "BRANCH":
            for branch in value[1]:
                yield from _outermost_groups(branch, needed)
        elif code.name == "SUBPATTERN":
            yield from _outermost_groups(value[3], needed) if value[0] in (None, *needed) else [value[0]]


def _referred_to(node: Any) -> Iterator[int]:
    if isinstance(node, _parser.SubPattern):
        for code, value in node:
            if code.name.startswith("GROUPREF"):
                yield value if code.name == "GROUPREF" else value[0]
            yield from _referred_to(value)
    elif isinstance(node, tuple | list):
        for item in node:
            yield from _referred_to(item)
