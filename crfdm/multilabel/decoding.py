"""The best labels of rows, one by one or under bounds on the whole set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crfdm.inference.dual_decomposition import Bound, Decoding, decode
from crfdm.inference.stars.enumeration import ExactSlave
from crfdm.inference.stars.max_product import StarSlaves
from crfdm.inference.stars.pairwise import Array, LabelSets, PairwiseScores, RowRules, pair_count

ROW_SWEEPS = 200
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

    def _slaves(self, scores: PairwiseScores, sweeps: int) -> StarSlaves | ExactSlave:
        return ExactSlave(scores, self.rules) if self.exact else StarSlaves(scores, self.rules, sweeps)

    def each_row(self, scores: PairwiseScores, sweeps: int = ROW_SWEEPS) -> LabelSets:
        rows, size = scores.unary.shape
        labels = np.empty((rows, size), bool)
        for block in row_blocks(rows, size):
            slaves = self._slaves(scores.take(block), sweeps)
            labels[block] = decode(slaves, size + pair_count(size), max_calls=1).labels
        return labels

    def whole_set(self, scores: PairwiseScores, bounds: Sequence[Bound], start: Array | None) -> Decoding:
        size = scores.unary.shape[1]
        slaves = self._slaves(scores, sweeps=1)
        step = _FIRST_STEP if start is None else _WARM_STEP
        return decode(slaves, size + pair_count(size), bounds, start=start, step=step, max_calls=_SET_CALLS)
