"""What the second pass knows of the words themselves: which are alike, and how they are written."""

from itertools import repeat
from operator import ne
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.data.corpus import Column
from crfdm.data.labels.schemes import Flags
from crfdm.data.tokenization.characters import DIGIT, KIND, Codes, codes_of, traits_of
from crfdm.jit.decorators import Index, inlined
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops

Hashes = NDArray[np.int64]

_STEM, _ENDING = 5, 4
_FNV_BASIS, _FNV_PRIME = 0xCBF29CE484222325 - 2**64, 0x100000001B3
OPENING, CLOSING = 1, 2
_BRACKETS = dict.fromkeys(("(", "[", "（", "-LRB-"), OPENING) | dict.fromkeys(
    (")", "]", "）", "-RRB-", ",", ";"), CLOSING
)


class Letters(NamedTuple):
    """Word w in lower case is codes[bounds[w] : bounds[w + 1]]."""

    codes: Codes
    is_alphanumeric: Flags
    bounds: Indices


class WordForms(NamedTuple):
    """An entry for each distinct word. Equal keys stand for equal strings, and mean nothing else."""

    letters: Letters
    folded: Hashes
    stem: Hashes
    ending: Hashes
    is_lower: Flags
    is_upper: Flags
    has_capital: Flags
    bracket: NDArray[np.int8]  # whether it may open or close an abbreviation

    @classmethod
    def of(cls, words: Column) -> "WordForms":
        strings, count = words.values, len(words.values)
        folded = list(map(str.lower, strings))
        codes, keys = codes_of("".join(folded)), np.empty((3, count), np.int64)
        bounds = offsets_of(np.fromiter(map(len, folded), np.int64, count))
        _fill_keys(codes, bounds, keys)
        return cls(
            Letters(codes, traits_of(codes) & KIND >= DIGIT, bounds),
            keys[0],
            keys[1],
            keys[2],
            np.fromiter(map(str.islower, strings), bool, count),
            np.fromiter(map(str.isupper, strings), bool, count),
            np.fromiter(map(ne, strings, folded), bool, count),
            np.fromiter(map(_BRACKETS.get, strings, repeat(0)), np.int8, count),
        )


@inlined
def _key(codes: Codes, start: Index, end: Index) -> int:
    """FNV-1a, a character at a time."""
    key = _FNV_BASIS
    for place in range(start, end):
        key = (key ^ codes[place]) * _FNV_PRIME
    return key


@kernel
def _fill_keys(codes: Codes, bounds: Indices, keys: Hashes) -> None:
    rolled_loops()
    for w in range(len(bounds) - 1):
        start, end = bounds[w], bounds[w + 1]
        keys[0, w] = _key(codes, start, end)
        keys[1, w] = _key(codes, start, min(start + _STEM, end))
        keys[2, w] = _key(codes, max(start, end - _ENDING), end)
