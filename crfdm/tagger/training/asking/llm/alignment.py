"""From the strings that a language model lists to a label for each token.

Strings are compared without their spaces, since a model closes the gaps of tokenised text, and puts gaps into
Chinese. A token that may or may not be meant gets `?`, from which the student learns nothing.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from crfdm.data.labels.schemes import UNKNOWN
from crfdm.data.words import as_seen, key_of, needs_spaces

# What becomes of a mention. An inner one lies inside a longer one, which the labels show instead.
PLACED, IN_DOUBT, INNER, ABSENT, UNKNOWN_TYPE = "placed", "in doubt", "inner", "absent", "unknown type"

# Two strings are alike if they share this much: four Latin letters, or two Chinese characters.
_SHARED_BYTES = 4
_SHARED_PART = 1 / 3


class Mention(NamedTuple):
    text: str
    kind: str


class Sentence(NamedTuple):
    """A text, and where each of its tokens starts and ends."""

    text: str
    places: Sequence[tuple[int, int]]


def aligned(
    sentence: Sentence, mentions: Sequence[Mention], types: Mapping[str, str]
) -> tuple[list[str], Counter[str]]:
    """Return IOB2 tags, and a count of what became of the mentions. `types` spells each casefolded name."""
    listed: dict[str, list[str]] = defaultdict(list)
    for text, kind in mentions:
        listed[_spelling(text)].append(types.get(kind.strip().casefold(), UNKNOWN))
    labelling, fates = _Labelling(sentence), Counter[str]()
    for spelling in sorted(listed, key=len, reverse=True):
        fates[labelling.mark(spelling, listed[spelling])] += len(listed[spelling])
    return labelling.labels, fates


class _Labelling:
    """The tokens' keys make one string, in which token t starts at bounds[t]."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.words = [sentence.text[start:end] for start, end in sentence.places]
        keys = list(map(key_of, self.words))
        self.key, self.bounds = "".join(keys), [0, *accumulate(map(len, keys))]
        self.labels = ["O"] * len(keys)
        self.entities: list[range] = []

    def mark(self, spelling: str, kinds: list[str]) -> str:
        """Label a string that was listed once with each of these types. Longer strings must come first."""
        key = key_of(spelling)
        fitting = [tokens for tokens, fits in self._occurrences(key) if fits]
        words = [one for one in fitting if not (self._cuts_word(one.start) or self._cuts_word(one.stop))]
        # A piece of a word, as in a compound, is meant only if the whole words are too few.
        found = words if len(words) >= len(kinds) else fitting
        if not found:
            self._doubt_what_resembles(key)
            return IN_DOUBT if key and key in self.key else ABSENT
        exact = [one for one in found if _spelling("".join(self.words[one.start : one.stop])) == spelling]
        free = [one for one in exact or found if not any(_holds(entity, one) for entity in self.entities)]
        if not free:
            return INNER
        if UNKNOWN in kinds or len(free) > len(kinds):
            for tokens in free:
                self._doubt(tokens)
            return UNKNOWN_TYPE if UNKNOWN in kinds else IN_DOUBT
        # Mentions are listed in order. With more of them than places, each place may have any of their types.
        choices = [[kind] for kind in kinds] if len(kinds) == len(free) else [sorted({*kinds})] * len(free)
        placed = [self._place(tokens, choice) for tokens, choice in zip(free, choices, strict=True)]
        return PLACED if all(placed) else IN_DOUBT

    def _occurrences(self, key: str) -> Iterator[tuple[range, bool]]:
        """Yield the tokens that each occurrence touches, and whether it is the whole of them."""
        start = self.key.find(key) if key else -1
        while start >= 0:
            end = start + len(key)
            first, after = bisect_right(self.bounds, start) - 1, bisect_left(self.bounds, end)
            fits = (self.bounds[first], self.bounds[after]) == (start, end)
            yield range(first, after), fits
            start = self.key.find(key, start + 1)

    def _cuts_word(self, token: int) -> bool:
        """Tell whether this token starts inside a word, as where each character is a token."""
        text, places = self.sentence
        if not 0 < token < len(places) or places[token - 1][1] < (start := places[token][0]):
            return False
        return all(letter.isalpha() and needs_spaces(letter) for letter in text[start - 1 : start + 1])

    def _place(self, tokens: range, kinds: list[str]) -> bool:
        """Of two entities that cross, neither is believed."""
        crossed = [one for one in self.entities if one.start < tokens.stop and tokens.start < one.stop]
        self.entities.append(tokens)
        for token in tokens:
            self.labels[token] = "|".join(f"{'B' if token == tokens.start else 'I'}-{kind}" for kind in kinds)
        for one in crossed:
            for token in (*one, *tokens):
                self.labels[token] = UNKNOWN
        return not crossed

    def _doubt(self, tokens: range) -> None:
        for token in tokens:
            if self.labels[token] == "O":
                self.labels[token] = UNKNOWN

    def _doubt_what_resembles(self, key: str) -> None:
        """A model may give a piece of a token, complete a name, or take the inflection off it."""
        _, start, size = SequenceMatcher(None, self.key, key, autojunk=False).find_longest_match()
        piece = key[start : start + size]
        if piece == key or (len(piece.encode()) >= _SHARED_BYTES and size >= _SHARED_PART * len(key)):
            for tokens, _ in self._occurrences(piece):
                self._doubt(tokens)


def _spelling(text: str) -> str:
    return "".join(as_seen(text).split())


def _holds(outer: range, inner: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop
