"""What a model may keep of its training text.

A string is common if enough documents have it, and only a common string is kept as it is. A rare one is
kept as a fingerprint. But anyone can test a guess against a fingerprint, and a number can be guessed a few
digits at a time: `4929`, then `4929 1733`, and so on. No hash prevents that, however wide or slow. So a rare
string that has three digits in a row, or digits in two places, is dropped unless it is known to occur
outside every long number. What stays never ties one part of a long number to another.
"""

import re

import numpy as np
import xxhash
from numpy.typing import NDArray

from crfdm.data.corpus import Column, Corpus

LEAST_DOCUMENTS = 5
# A long number has this many digits, in one token or in several with few characters between them.
_LONG_NUMBER, _MOST_BETWEEN = 6, 2
_DIGIT = re.compile(r"\d")
_PART_OF_A_NUMBER = re.compile(r"\d(?:\d\d|\D+\d)")
_FINGERPRINT = re.compile("#(?:[0-9a-f]{8}|number)")


def spells_a_number(string: str) -> bool:
    """Tell whether the string has enough digits to give away part of a long number."""
    return _PART_OF_A_NUMBER.search(string) is not None


def documents_of(text: Corpus) -> NDArray[np.int32]:
    """Number each token's document from 1. In a file that marks none, each sentence counts as one."""
    documents, starts = text.required_documents(), text.offsets[text.offsets < text.token_count]
    is_loose = np.array([document.is_loose for document in documents], bool)
    bounds = np.union1d(documents.bounds, starts[is_loose[documents.homes(starts)]])
    return np.repeat(np.arange(1, len(bounds), dtype=np.int32), np.diff(bounds))


def without_long_numbers(text: Corpus) -> Corpus:
    """Return the sentences that have digits, with nothing in place of the digits' tokens in long numbers.

    A further column may hold a number of its own. A string of bits there is a word's cluster, and stays.
    """
    words, digits = text.columns[0], list(map(_digits_in, text.columns))
    places = np.flatnonzero(digits[0])
    lengths = np.fromiter(map(len, words.values), np.int64, len(words.values))[words.ids]
    between = np.diff(np.cumsum(lengths)[places], prepend=0) - lengths[places]
    is_first = (between > _MOST_BETWEEN) | (np.diff(documents_of(text)[places], prepend=0) != 0)
    numbers, is_long = np.cumsum(is_first), np.zeros(text.token_count, bool)
    is_long[places] = np.bincount(numbers, digits[0][places])[numbers] >= _LONG_NUMBER
    columns = [_blanked(words, is_long)] + [
        _blanked(column, is_long | (own >= _LONG_NUMBER) & column.where(lambda value: value.strip("01")))
        for column, own in zip(text.columns[1:], digits[1:], strict=True)
    ]
    has_digits = np.diff(np.flatnonzero(sum(digits)).searchsorted(text.offsets)) > 0
    return Corpus(tuple(columns), text.offsets, spacing=text.spacing)[np.flatnonzero(has_digits)]


def _digits_in(column: Column) -> NDArray[np.int32]:
    counts = [0 if value.isalpha() else len(_DIGIT.findall(value)) for value in column.values]
    return np.array(counts, np.int32)[column.ids]


def _blanked(column: Column, where: NDArray[np.bool_]) -> Column:
    return Column([*column.values, ""], np.where(where, np.int32(len(column.values)), column.ids))


def fingerprint_of(string: str) -> str:
    """Return 32 bits of a string's hash, as text that is no word. Saved models depend on it."""
    return f"#{xxhash.xxh3_64_hexdigest(string.encode('utf-8', 'surrogatepass'))[:8]}"


def in_place_of(rare: str) -> str:
    """Return what a vocabulary keeps of a rare string. All numbers get a fingerprint that nothing has."""
    return "#number" if spells_a_number(rare) else fingerprint_of(rare)


def is_fingerprint(string: str) -> bool:
    return _FINGERPRINT.fullmatch(string) is not None
