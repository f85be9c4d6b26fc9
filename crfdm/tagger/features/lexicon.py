"""Lists of words and phrases, and where they occur in text."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from crfdm.data.corpus import Column

_MARKS = ["O", "B", "I", "E", "S"]
_OUTSIDE, _BEGIN, _INSIDE, _END, _SINGLE = range(5)


def _key(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).lower().split())


class Lexicon:
    """Entries match runs of whole tokens, whatever their case and however they are split into tokens."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.entries = sorted({_key(entry) for entry in entries} - {""})
        self._whole = set(self.entries)

    def _begins_an_entry(self, text: str) -> bool:
        index = bisect_left(self.entries, text)
        return index < len(self.entries) and self.entries[index].startswith(text)

    def marks(self, words: Column, offsets: NDArray[np.int64]) -> Column:
        """Mark the longest matches from the left with B, I, E or S, and the other tokens with O."""
        keys = [_key(word) for word in words.values]
        can_begin = np.array([bool(key) and self._begins_an_entry(key) for key in keys], bool)
        starts = np.flatnonzero(can_begin[words.ids])
        limits = offsets[offsets.searchsorted(starts, "right")]
        marks = np.full(len(words.ids), _OUTSIDE, np.int32)
        ids, free = words.ids.tolist(), 0
        for start, limit in zip(starts.tolist(), limits.tolist(), strict=True):
            if start < free:
                continue
            text = ""
            for token in range(start, limit):
                text += keys[ids[token]]
                if text in self._whole:
                    free = token + 1
                elif not self._begins_an_entry(text):
                    break
            if free > start:
                marks[start:free] = _INSIDE
                marks[start], marks[free - 1] = (_BEGIN, _END) if free - start > 1 else (_SINGLE, _SINGLE)
        return Column(list(_MARKS), marks)
