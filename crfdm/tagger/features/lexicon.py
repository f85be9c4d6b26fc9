"""The lists of words and phrases that a template's `%lexicon` macro names."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from crfdm.data.corpus import Column

_MARKS = ["O", "B", "I", "E", "S"]
_OUTSIDE, _BEGIN, _INSIDE, _END, _SINGLE = range(5)


class Lexicon:
    """Entries match runs of whole tokens, whatever their case and however they are split into tokens."""

    def __init__(self, entries: Iterable[str]) -> None:
        from crfdm.data.words import key_of

        self.entries = sorted({key_of(entry) for entry in entries} - {""})

    def marks(self, words: Column, offsets: NDArray[np.int64]) -> Column:
        """Mark the longest matches from the left with B, I, E or S, and the other tokens with O."""
        from crfdm.data.terms import longest_matches

        marks = np.full(len(words.ids), _OUTSIDE, np.int32)
        for start, end, _ in longest_matches(self.entries, words, offsets, lambda *_: ""):
            marks[start:end] = _INSIDE
            marks[start], marks[end - 1] = (_BEGIN, _END) if end - start > 1 else (_SINGLE, _SINGLE)
        return Column(list(_MARKS), marks)
