"""Cutting sentences into windows that fit an encoder, and grouping them into batches by length."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Window(NamedTuple):
    """The encoder reads tokens `first` to `last`; those from `start` to `end` keep their vectors."""

    first: int
    start: int
    end: int
    last: int


def longest_word(capacity: int) -> int:
    """The most pieces that a word may have if every window is to keep at least one word."""
    return max(1, capacity // 4)


def cut_windows(sentences: NDArray[np.int64], bounds: NDArray[np.int64], capacity: int) -> Iterator[Window]:
    """Windows of at most `capacity` pieces, whose kept parts cover each token once.

    Token t has pieces bounds[t] to bounds[t + 1]. An eighth of a window is context at each cut.
    """
    margin = capacity // 8

    def last_bound_within(piece: int) -> int:
        return int(np.searchsorted(bounds, piece, side="right")) - 1

    for opening, close in pairwise(sentences.tolist()):
        start = opening
        while start < close:
            first = max(opening, int(np.searchsorted(bounds, bounds[start] - margin)))
            last = min(close, last_bound_within(bounds[first] + capacity))
            end = close if last == close else last_bound_within(bounds[last] - margin)
            yield Window(first, start, end, last)
            start = end


def batches_by_length(lengths: Sequence[int], pieces: int) -> Iterator[list[int]]:
    """Indices in groups of like length that pad to about `pieces`. The longest go first, to fail early."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    done = 0
    while done < len(order):
        count = max(1, pieces // lengths[order[done]])
        yield order[done : done + count]
        done += count
