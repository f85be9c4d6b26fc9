"""The N best paths of each chain, exactly.

Every path but the best is a detour from a better one: it keeps that path's labels after some token,
takes another label there, and reaches it by Viterbi's best prefix. Its own detours lie at earlier
tokens, so each path is found once, in O(T·L) after one Viterbi pass.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.checks import check_paths_fit
from crfdm.inference.chain.lattice import ScoreArray
from crfdm.inference.chain.passes import ChainScores, checked
from crfdm.inference.chain.viterbi import Trellis, new_trellis, viterbi
from crfdm.jit.decorators import subkernel
from crfdm.jit.kernels import kernel


class BestPaths(NamedTuple):
    """labels[r, t] is token t's label on its sentence's path of rank r, whose score is scores[s, r].

    Where a sentence has run out of paths, the score is -inf and the labels are 0.
    """

    labels: NDArray[np.int32]
    scores: NDArray[np.float64]


def nbest(scores: ChainScores, count: int) -> BestPaths:
    """The `count` best paths of each sentence, best first. The first is `argmax`'s."""
    if count < 1:
        raise ValueError("the number of paths must be at least 1")
    check_paths_fit(count, len(scores.unary))
    scores, longest = checked(scores)
    paths = BestPaths(
        np.zeros((count, len(scores.unary)), np.int32), np.full((len(scores.offsets) - 1, count), -np.inf)
    )
    trellis = new_trellis(longest, scores.edges.shape[1], scores.unary.dtype, scores.edges)
    _all_paths(scores, trellis, np.zeros((count, 3), np.int64), paths)
    return paths


@kernel
def _all_paths(scores: ChainScores, trellis: Trellis, detours: NDArray[np.int64], paths: BestPaths) -> None:
    """detours[r] is the rank of the path that path r leaves, the token where it does, and its label there."""
    stride = 1 if len(scores.edges) > 1 else 0
    for s in range(len(scores.offsets) - 1):
        start, end = scores.offsets[s], scores.offsets[s + 1]
        edges = scores.edges[start * stride : end if stride else 1]
        ranked, first = paths.scores[s], paths.labels[0][start:end]
        viterbi(scores.unary[start:end], edges, trellis, first)
        ranked[0] = 0.0
        for t in range(end - start):
            ranked[0] += scores.unary[start + t, first[t]]
            if t:
                ranked[0] += edges[t * stride, first[t - 1], first[t]]
        for rank in range(len(ranked)):
            if not ranked[rank] > -np.inf:
                break
            path, free = paths.labels[rank][start:end], end - start
            if rank:
                free = detours[rank, 1]
                for t in range(free + 1, end - start):
                    path[t] = paths.labels[detours[rank, 0], start + t]
                path[free] = detours[rank, 2]
            for t in range(free - 1, -1, -1):
                if rank:
                    path[t] = _best_label(trellis.best, edges, path, t)
                kept = _reach(trellis.best, edges, path, t, int(path[t]))
                for label in range(edges.shape[1]):
                    score = ranked[rank] - max(kept - _reach(trellis.best, edges, path, t, label), 0.0)
                    if score > ranked[-1] and label != path[t]:
                        _enqueue(ranked, detours, score, rank, t, label)


@subkernel
def _reach(best: ScoreArray, edges: ScoreArray, path: NDArray[np.int32], t: int, label: int) -> float:
    """The best score of a prefix that ends in this label and goes on as `path` does, less a constant."""
    onward = edges[t + 1 if len(edges) > 1 else 0, label, path[t + 1]] if t + 1 < len(path) else 0.0
    return np.float64(best[t, label]) + onward


@subkernel
def _best_label(best: ScoreArray, edges: ScoreArray, path: NDArray[np.int32], t: int) -> int:
    top, chosen = -np.inf, 0
    for label in range(edges.shape[1]):
        score = _reach(best, edges, path, t, label)
        if score > top:
            top, chosen = score, label
    return chosen


@subkernel
def _enqueue(
    ranked: NDArray[np.float64], detours: NDArray[np.int64], score: float, rank: int, t: int, label: int
) -> None:
    """Insert a detour in order of score. It is no better than the path it leaves, so it lands after it."""
    place = len(ranked) - 1
    while place > rank + 1 and ranked[place - 1] < score:
        ranked[place] = ranked[place - 1]
        for field in range(3):
            detours[place, field] = detours[place - 1, field]
        place -= 1
    ranked[place] = score
    detours[place, 0], detours[place, 1], detours[place, 2] = rank, t, label
