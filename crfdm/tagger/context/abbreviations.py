"""Abbreviations that a text defines, as in "myotonic dystrophy (DM)".

The long form is found as by Schwartz and Hearst (2003): the short form's letters must occur in it in order,
and the first must start a word. Where they do not, as here, the word before the bracket stands for it.
"""

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices
from crfdm.jit.decorators import subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops
from crfdm.tagger.context.words import CLOSING, OPENING, Letters, WordForms

_MOST_TOKENS, _MOST_LETTERS, _SPARE_WORDS = 4, 10, 5


def definitions(forms: WordForms, words: NDArray[np.int32], offsets: Indices) -> Indices:
    """A row each: the long form's first token, the two brackets' tokens, and 1 if the letters match."""
    brackets = forms.bracket[words]
    places = np.flatnonzero(brackets)
    opens, closes = places[:-1], places[1:]
    fits = (brackets[opens] == OPENING) & (brackets[closes] == CLOSING) & (closes - opens <= _MOST_TOKENS + 1)
    fits &= forms.has_capital[words[opens + 1]]
    opens, closes = opens[fits], closes[fits]
    sentences = offsets.searchsorted(opens, "right")
    fits = (offsets[sentences - 1] < opens) & (closes < offsets[sentences])
    rows = np.column_stack([offsets[sentences - 1], opens, closes, np.zeros_like(opens)])[fits]
    return rows[: _find_long_forms(forms.letters, words, np.empty(_MOST_LETTERS, np.uint32), rows)]


@subkernel
def _long_form_length(letters: Letters, words: NDArray[np.int32], wanted: NDArray[np.uint32]) -> int:
    """Return how many of the last words spell out the wanted letters, or 0 if none do."""
    left = len(wanted) - 1
    for t in range(len(words) - 1, -1, -1):
        start = letters.bounds[words[t]]
        for place in range(letters.bounds[words[t] + 1] - 1, start - 1, -1):
            if letters.codes[place] == wanted[left]:
                if not left and (place == start or not letters.is_alphanumeric[place - 1]):
                    return len(words) - t
                left = max(left - 1, 0)
    return 0


@kernel
def _find_long_forms(
    letters: Letters, words: NDArray[np.int32], wanted: NDArray[np.uint32], rows: Indices
) -> int:
    """Each row has its sentence's first token and its brackets. The first rows become `definitions`."""
    rolled_loops()
    count = 0
    for r in range(len(rows)):
        first, opening, closing, length = rows[r, 0], rows[r, 1], rows[r, 2], 0
        for word in words[opening + 1 : closing]:
            for place in range(letters.bounds[word], letters.bounds[word + 1]):
                if letters.is_alphanumeric[place]:
                    wanted[min(length, _MOST_LETTERS - 1)] = letters.codes[place]
                    length += 1
        if 1 < length <= _MOST_LETTERS:
            before = words[max(first, opening - length - _SPARE_WORDS) : opening]
            found = _long_form_length(letters, before, wanted[:length])
            rows[count, 0], rows[count, 1], rows[count, 2] = opening - max(found, 1), opening, closing
            rows[count, 3] = found > 0
            count += 1
    return count
