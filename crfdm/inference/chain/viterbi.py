"""The best path through one sentence, for kernels to call. Shapes are as in `lattice`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from crfdm.base.arrays import LANES, aligned, padded
from crfdm.inference.chain.lattice import ScoreArray
from crfdm.jit.decorators import inlined, subkernel
from crfdm.jit.rows import fill, largest, max_rows
from crfdm.jit.simd import lane_max, lanes_at_least, load, lowest_bit, maximum, rolled_loops, store

# Past this many labels, leaving out rows that cannot matter saves more than finding them costs.
MANY_LABELS = 64
# Scores are brought back near zero this often, so that float32 stays precise in a long sentence.
_RECENTRE_EVERY = 16
# A label with so few successors, such as B-X under BIOES, is a narrow row: its edges are followed one by one.
_FEW_EDGES = 4
_LOWEST = np.finfo(np.float32).min


class Trellis(NamedTuple):
    """One thread's working memory."""

    reach: ScoreArray  # reach[t, j] = max_i best[t-1, i] + edges[i, j]
    best: ScoreArray  # best[t] = reach[t] + unary[t], less a constant
    highest_edge: ScoreArray  # from each label
    narrow_edges: NDArray[np.uint32]  # the two labels of each
    wide: ScoreArray  # 0 for a label whose row is not narrow, and otherwise -inf
    unreached: ScoreArray  # +inf for a label that no wide row allows, and otherwise -inf
    kept_rows: NDArray[np.int32]
    kept_scores: ScoreArray


def new_trellis(longest: int, labels: int, dtype: DTypeLike, edges: ScoreArray | None = None) -> Trellis:
    """Give any `edges` that will never change, so that `viterbi` can skip hopeless labels under them."""
    width, narrow_edges = padded(labels), np.empty((0, 2), np.uint32)
    highest_edge, wide, unreached = np.full((3, width), -np.inf, dtype)
    highest_edge[:labels], wide[:labels], unreached[labels:] = np.inf, 0, np.inf
    if edges is not None and len(edges) == 1 and labels > MANY_LABELS:
        allowed, highest_edge[:labels] = edges[0] > -np.inf, edges[0].max(axis=1)
        narrow = np.flatnonzero(np.count_nonzero(allowed, axis=1) <= _FEW_EDGES)
        rows, columns = allowed[narrow].nonzero()
        narrow_edges = np.column_stack([narrow[rows], columns]).astype(np.uint32)
        wide[narrow], allowed[narrow] = -np.inf, False
        unreached[~allowed.any(axis=0)] = np.inf
    return Trellis(
        reach=aligned((longest, width), dtype, zeroed=False),
        best=aligned((longest, width), dtype, zeroed=False),
        highest_edge=highest_edge,
        narrow_edges=narrow_edges,
        wide=wide,
        unreached=unreached,
        kept_rows=np.empty(labels, np.int32),
        kept_scores=np.empty(width, dtype),
    )


@subkernel
def bound_edges(edges: ScoreArray, trellis: Trellis) -> None:
    """Let `viterbi` skip hopeless labels under these shared edges. Call it again if they change."""
    if len(edges) == 1 and edges.shape[1] > MANY_LABELS:
        for i in range(edges.shape[1]):
            trellis.highest_edge[i] = largest(edges[0, i])


@inlined
def _first_largest(row: ScoreArray, labels: int) -> int:
    top = largest(row)
    for j in range(0, len(row), LANES):
        found = lanes_at_least(load(row, j), top)
        if found:
            return min(j + lowest_bit(found), labels - 1)
    return labels - 1


@subkernel
def _keep_contenders(best: ScoreArray, edges: ScoreArray, trellis: Trellis) -> int:
    """List the wide rows whose best edge could match their leader's worst. No other is on a best path."""
    rolled_loops()
    for j in range(0, len(best), LANES):
        store(trellis.kept_scores, j, load(best, j) + load(trellis.wide, j))
    leader = _first_largest(trellis.kept_scores, len(edges))
    onward = edges[leader]
    costs = maximum(load(onward, 0), load(trellis.unreached, 0)) * -1.0
    for j in range(LANES, len(best), LANES):
        costs = maximum(maximum(load(onward, j), load(trellis.unreached, j)) * -1.0, costs)
    bar, size = max(best[leader] - lane_max(costs), _LOWEST), 0
    for j in range(0, len(best), LANES):
        found = lanes_at_least(load(best, j) + load(trellis.wide, j) + load(trellis.highest_edge, j), bar)
        while found:
            label = j + lowest_bit(found)
            trellis.kept_rows[size], trellis.kept_scores[size] = label, best[label]
            found, size = found & (found - 1), size + 1
    return size


@subkernel
def _follow_narrow_rows(
    reach: ScoreArray, best: ScoreArray, edges: ScoreArray, pairs: NDArray[np.uint32]
) -> None:
    rolled_loops()
    for e in range(len(pairs)):
        i, j = pairs[e, 0], pairs[e, 1]
        reach[j] = max(reach[j], best[i] + edges[i, j])


@inlined
def _source(earlier: ScoreArray, edges: ScoreArray, label: int, reach: float, highest: ScoreArray) -> int:
    """The first label from which this one is reached with that score."""
    labels = len(edges)
    if labels <= MANY_LABELS:
        i = 0
        while i < labels - 1 and not earlier[i] + edges[i, label] >= reach:
            i += 1
        return i
    for j in range(0, len(earlier), LANES):
        found = lanes_at_least(load(earlier, j) + load(highest, j), reach)
        while found:
            i = min(j + lowest_bit(found), labels - 1)
            if earlier[i] + edges[i, label] >= reach:
                return i
            found &= found - 1
    return labels - 1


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
            size = _keep_contenders(trellis.best[t - 1], edges[t * stride], trellis)
            max_rows(reach, kept, edges[t * stride], rows, size)
            _follow_narrow_rows(reach, trellis.best[t - 1], edges[t * stride], trellis.narrow_edges)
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
        label = _source(
            trellis.best[t - 1], edges[t * stride], label, trellis.reach[t, label], trellis.highest_edge
        )
    path[0] = label
