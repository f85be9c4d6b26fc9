"""The names that were hidden in a document, and all their mentions."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from crfdm.data.spans import Span
from crfdm.data.terms import Terms

_WORD = re.compile(r"[^\s,;:()/\"]+")
_EDGES = re.compile(r"^\W+|(?<![^\w\u0300-\u036f\u0900-\u0eff])[^\w\u0300-\u036f\u0900-\u0eff]+$")
_SMALL, _CAPITAL = "a-zß-ÿа-я", "A-ZÀ-ÞА-Я"
_SEAM = re.compile(f"[{_SMALL}](?=[{_CAPITAL}0-9])|[0-9](?=[{_SMALL}{_CAPITAL}])")
_BEFORE_SEAM, _AFTER_SEAM = (re.compile(f"[{_CAPITAL}]?[{_SMALL}]++{end}") for end in (r"\Z", ""))
_FEWEST_LETTERS, _FEWEST_DIGITS, _LONGEST_WORD = 2, 4, 40


class Names:
    """A likely name is looked for in any case, and so is each of its words that has a capital.

    A doubtful span may be any common word, so it counts only with a capital or a digit, and must keep its
    capitals. Single letters and short numbers are no names. Add every name before the first search.
    """

    def __init__(self) -> None:
        self._types: dict[str, str] = {}

    def add(self, text: str, likely: Iterable[Span], doubtful: Iterable[Span]) -> None:
        for phrase, kind in dict.fromkeys((text[start:end], kind) for start, end, kind in likely):
            self._add(phrase.lower(), kind)
            for word in _WORD.findall(phrase):
                if word[0].isupper():
                    self._add(word.lower() if len(word) > 3 else word, kind)
        for phrase, kind in dict.fromkeys((text[start:end], kind) for start, end, kind in doubtful):
            if not (phrase.islower() and phrase.replace(" ", "").isalpha()):
                self._add(phrase, kind)

    def _add(self, phrase: str, kind: str) -> None:
        if (
            sum(map(str.isalpha, phrase)) >= _FEWEST_LETTERS
            or sum(map(str.isdigit, phrase)) >= _FEWEST_DIGITS
        ):
            self._types.setdefault(" ".join(_EDGES.sub("", phrase).split()), kind)

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self._types.items())

    def mentions(self, text: str) -> list[Span]:
        """Of a name that was given several types, each mention gets the same one."""
        if not self._types:
            return []
        found = [
            Span(start, end, kinds.partition("|")[0]) for start, end, kinds in self._terms.find([text])[0]
        ]
        return [*found, *dict.fromkeys(self._in_identifiers(text))]

    def _in_identifiers(self, text: str) -> Iterator[Span]:
        """Find names that run into a digit or a capital, as in `berg42` and `AnnaBergCV`."""
        for seam in _SEAM.finditer(text):
            before = _BEFORE_SEAM.search(text, max(seam.start() - _LONGEST_WORD, 0), seam.end())
            for word in filter(None, (before, _AFTER_SEAM.match(text, seam.end()))):
                if len(word[0]) > _FEWEST_LETTERS and (
                    kind := self._types.get(word[0]) or self._types.get(word[0].lower())
                ):
                    yield Span(*word.span(), kind)
