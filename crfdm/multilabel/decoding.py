"""The best labels of rows, one by one or under bounds on the whole set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crfdm.inference.dual_decomposition import Bound, Decoding, decode
from crfdm.inference.stars.pairwise import Array, LabelSets, PairwiseScores, RowRules
from crfdm.inference.stars.structure import ROW_SWEEPS, Enumeration, Stars
from crfdm.inference.structure import Structure

_BLOCK_CELLS = 2**21
_SET_CALLS = 30
_FIRST_STEP, _WARM_STEP = 0.2, 0.05


def row_blocks(rows: int, size: int) -> list[slice]:
    """Blocks of rows small enough to hold K² numbers for each."""
    step = max(1, _BLOCK_CELLS // size**2)
    return [slice(first, first + step) for first in range(0, rows, step)]


class Decoder(NamedTuple):
    rules: RowRules
    exact: bool

    def _structure(self, scores: PairwiseScores, sweeps: int) -> Structure:
        return Enumeration(scores, self.rules) if self.exact else Stars(scores, self.rules, sweeps)

    def each_row(self, scores: PairwiseScores, sweeps: int = ROW_SWEEPS) -> LabelSets:
        rows, size = scores.unary.shape
        labels = np.empty((rows, size), bool)
        for block in row_blocks(rows, size):
            labels[block] = self._structure(scores.take(block), sweeps).argmax().labels
        return labels

    def whole_set(self, scores: PairwiseScores, bounds: Sequence[Bound], start: Array | None) -> Decoding:
        step = _FIRST_STEP if start is None else _WARM_STEP
        return decode(self._structure(scores, sweeps=1), bounds, start=start, step=step, max_calls=_SET_CALLS)
