"""Exact likelihood and decoding of a few binary labels, by scoring every set of them."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from crfdm.inference.stars.pairwise import (
    Array,
    LabelSets,
    Moments,
    PairwiseScores,
    RowRules,
    pair_statistics,
)
from crfdm.inference.structure import Best

MOST_LABELS = 14

_BLOCK_CELLS = 2**18


@lru_cache(maxsize=1)
def _label_sets(size: int) -> tuple[LabelSets, Array, Array]:
    """Every set, and what multiplies the unary and the pair scores in it."""
    sets = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)
    return sets, sets.astype(float), pair_statistics(sets).reshape(len(sets), -1)


def _tables(scores: PairwiseScores) -> Iterator[tuple[slice, Array]]:
    """The score of every set, for a block of rows at a time."""
    rows, size = scores.unary.shape
    _, on, statistics = _label_sets(size)
    pair = scores.pair.reshape(len(scores.pair), -1)
    shared = pair @ statistics.T if len(pair) == 1 else None
    for first in range(0, rows, _BLOCK_CELLS >> size):
        block = slice(first, first + (_BLOCK_CELLS >> size))
        table = scores.unary[block] @ on.T
        table += pair[block] @ statistics.T if shared is None else shared
        yield block, table


def moments(scores: PairwiseScores, weights: Array) -> Moments:
    """log Z of the fully connected model. Its unary gradient is the exact marginals."""
    _, on, statistics = _label_sets(scores.unary.shape[1])
    value, unary = np.empty(len(weights)), np.empty_like(scores.unary)
    pair, mass = np.empty((len(scores.pair), statistics.shape[1])), np.zeros(len(on))
    for block, table in _tables(scores):
        top = table.max(axis=1, keepdims=True)
        table = np.exp(table - top, out=table)
        total = table.sum(axis=1, keepdims=True)
        value[block], unary[block] = (top + np.log(total))[:, 0], table @ on / total
        if len(pair) == 1:
            mass += weights[block] / total[:, 0] @ table
        else:
            pair[block] = table @ statistics * (weights[block, None] / total)
    return Moments(value, unary, (mass @ statistics if len(pair) == 1 else pair).reshape(scores.pair.shape))


def argmax(scores: PairwiseScores, rules: RowRules) -> Best:
    """The best set that the rules allow for each row."""
    sets = _label_sets(scores.unary.shape[1])[0]
    forbidden = np.flatnonzero(~rules.allow(sets))
    labels, total = np.empty_like(scores.unary, bool), 0.0
    for block, table in _tables(scores):
        table[:, forbidden] = -np.inf
        labels[block] = sets[table.argmax(axis=1)]
        total += table.max(axis=1).sum()
    return Best(labels, total)
