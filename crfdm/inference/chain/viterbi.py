"""The best path through one sentence, for kernels to call. Shapes are as in `lattice`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from crfdm.base.arrays import LANES, aligned, padded
from crfdm.inference.chain.lattice import MANY_LABELS, ScoreArray
from crfdm.jit.decorators import inlined, subkernel
from crfdm.jit.rows import fill, largest, max_rows
from crfdm.jit.simd import load, rolled_loops, store

# Scores are brought back near zero this often, so that float32 stays precise in a long sentence.
_RECENTRE_EVERY = 16


class Trellis(NamedTuple):
    """One thread's working memory."""

    reach: ScoreArray  # reach[t, j] = max_i best[t-1, i] + edges[i, j]
    best: ScoreArray  # best[t] = reach[t] + unary[t], less a constant
    highest_edge: ScoreArray
    kept_rows: NDArray[np.int32]
    kept_scores: ScoreArray


def new_trellis(longest: int, labels: int, dtype: DTypeLike) -> Trellis:
    width = padded(labels)
    return Trellis(
        reach=aligned((longest, width), dtype, zeroed=False),
        best=aligned((longest, width), dtype, zeroed=False),
        highest_edge=np.full(labels, np.inf, dtype),
        kept_rows=np.empty(labels, np.int32),
        kept_scores=np.empty(labels, dtype),
    )


@subkernel
def bound_edges(edges: ScoreArray, trellis: Trellis) -> None:
    """Let `viterbi` skip hopeless labels under these shared edges. Call it again if they change."""
    if len(edges) == 1:
        for i in range(edges.shape[1]):
            trellis.highest_edge[i] = largest(edges[0, i])


@inlined
def _first_largest(row: ScoreArray, labels: int) -> int:
    top, i = largest(row), 0
    while i < labels - 1 and not row[i] >= top:
        i += 1
    return i


@subkernel
def _keep_contenders(
    best: ScoreArray, edges: ScoreArray, highest: ScoreArray, rows: NDArray[np.int32], kept: ScoreArray
) -> int:
    """List the labels whose best edge could match the leader's worst. No other is on a best path."""
    rolled_loops()
    labels = len(edges)
    leader = _first_largest(best, labels)
    worst = edges[leader, 0]
    for j in range(labels):
        worst = min(worst, edges[leader, j])
    bar, size = best[leader] + worst, 0
    for i in range(labels):
        rows[size] = i
        kept[size] = best[i]
        size += best[i] + highest[i] >= bar
    return size


@subkernel
def viterbi(unary: ScoreArray, edges: ScoreArray, trellis: Trellis, path: NDArray[np.int32]) -> None:
    """Fill path[:T] with the best labels. Ties take the lowest label, from the last token backwards.

    Only scores are stored; each back-pointer is found on the way back, for the one label that needs it.
    """
    length, width = unary.shape
    labels = edges.shape[1]
    stride = 1 if len(edges) > 1 else 0
    rows, kept = trellis.kept_rows, trellis.kept_scores
    for t in range(length):
        reach, best = trellis.reach[t], trellis.best[t]
        fill(reach, -np.inf if t else 0.0)
        if t and labels > MANY_LABELS:
            size = _keep_contenders(trellis.best[t - 1], edges[t * stride], trellis.highest_edge, rows, kept)
            max_rows(reach, kept, edges[t * stride], rows, size)
        elif t:
            max_rows(reach, trellis.best[t - 1], edges[t * stride], None, labels)
        centre = max(largest(reach), -1e30) if t % _RECENTRE_EVERY == 0 else 0.0
        for j in range(0, width, LANES):
            store(best, j, load(reach, j) - centre + load(unary[t], j))
    if length == 0:
        return
    label = _first_largest(trellis.best[length - 1], labels)
    for t in range(length - 1, 0, -1):
        path[t] = label
        earlier, step, wanted, i = trellis.best[t - 1], edges[t * stride], trellis.reach[t, label], 0
        while i < labels - 1 and not earlier[i] + step[i, label] >= wanted:
            i += 1
        label = i
    path[0] = label
