"""Scores that forgive a wrong boundary, a wrong type, or both.

The right chunks are paired first. The others are paired one to one, in as many pairs as can be made, so the
counts depend on no order, and a prediction that covers a whole sentence finds one chunk at most.
"""

from collections import Counter

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.data.spans import SpanArray
from crfdm.evaluation.alignment import Alignment

RELAXED = ("overlap", "untyped", "untyped_overlap")


def forgiven(alignment: Alignment) -> Counter[str]:
    """Count the wrong predictions that each of the `RELAXED` scores takes for right."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    gold, predicted = alignment.missed, alignment.spurious
    # Of two spans that overlap, one starts inside the other.
    one_way, other_way = _starting_inside(gold, predicted), _starting_inside(predicted, gold)
    rows, columns = np.hstack([one_way, other_way[::-1]])
    same_type = gold.kinds[rows] == predicted.kinds[columns]
    same_ends = (gold.starts[rows] == predicted.starts[columns]) & (
        gold.ends[rows] == predicted.ends[columns]
    )
    counts = Counter[str]()
    for name, fits in zip(RELAXED, (same_type, same_ends, np.ones_like(same_type)), strict=True):
        if fits.any():
            pairs = csr_array((fits[fits], (rows[fits], columns[fits])), (len(gold), len(predicted)))
            counts[name] = int((maximum_bipartite_matching(pairs) >= 0).sum())
    return counts


def _starting_inside(outer: SpanArray, inner: SpanArray) -> Indices:
    """Give a column of two indices for each outer span and each inner one that starts within it."""
    first, after = inner.starts.searchsorted([outer.starts, outer.ends])
    owners = np.repeat(np.arange(len(outer)), after - first)
    return np.array([owners, first[owners] + np.arange(len(owners)) - owners.searchsorted(owners)])
