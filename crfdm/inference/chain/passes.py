"""Log-partition, marginals and best labels for a batch of linear chains."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import for_kernels, padded
from crfdm.inference.chain.lattice import (
    Lattice,
    ScoreArray,
    exponentiate_edges,
    forward_backward,
    new_lattice,
    settle_edge_counts,
)
from crfdm.inference.chain.viterbi import Trellis, new_trellis, viterbi
from crfdm.jit.decorators import subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops


class ChainScores(NamedTuple):
    """Sentence s is tokens offsets[s] to offsets[s + 1]; L labels are padded to P with -inf.

    unary is (tokens, P). edges is (1, L, P) if all tokens share it, or else (tokens, L, P), where
    edges[t, i, j] scores labels i, j at tokens t-1, t. Both are float32, or both float64. A score of
    -inf forbids.
    """

    offsets: NDArray[np.int64]
    unary: ScoreArray
    edges: ScoreArray


class ChainMarginals(NamedTuple):
    """Probabilities in the shapes of the scores. Shared edges get their expected counts over the batch."""

    log_partition: NDArray[np.float64]
    unary: ScoreArray
    edges: ScoreArray


def longest_sentence(offsets: NDArray[np.int64], tokens: int) -> int:
    """The greatest length, after checking that the offsets cut `tokens` tokens into sentences."""
    if len(offsets) == 2 and offsets[0] == 0 and offsets[1] == tokens:
        return tokens
    lengths = offsets[1:] - offsets[:-1]
    if len(offsets) == 0 or offsets[0] != 0 or offsets[-1] != tokens or lengths.min(initial=0) < 0:
        raise ValueError("sentence offsets must rise from 0 to the number of tokens")
    return int(lengths.max(initial=0))


def checked(scores: ChainScores) -> tuple[ChainScores, int]:
    """The scores as kernels need them, and the longest sentence. Kernels do not check bounds."""
    dtype = np.float32 if scores.unary.dtype == np.float32 else np.float64
    offsets = for_kernels(scores.offsets, np.int64)
    unary, edges = for_kernels(scores.unary, dtype), for_kernels(scores.edges, dtype)
    if (unary.ndim, edges.ndim) != (2, 3) or len(edges) not in (1, len(unary)):
        raise ValueError("unary must be (tokens, P), and edges (1, L, P) or (tokens, L, P)")
    if not 0 < padded(edges.shape[1]) == edges.shape[2] == unary.shape[1]:
        raise ValueError("rows of scores must be padded to whole vectors")
    return ChainScores(offsets, unary, edges), longest_sentence(offsets, len(unary))


def log_partition(scores: ChainScores) -> NDArray[np.float64]:
    """log Σ_y exp(score(y)) for each sentence."""
    return marginals(scores, count_edges=False).log_partition


def marginals(scores: ChainScores, count_edges: bool = True) -> ChainMarginals:
    scores, longest = checked(scores)
    lattice = new_lattice(longest, scores.edges.shape[1], len(scores.edges) > 1, scores.unary.dtype)
    result = ChainMarginals(
        np.zeros(len(scores.offsets) - 1),
        np.empty_like(scores.unary),
        np.zeros(scores.edges.shape, scores.edges.dtype),
    )
    if len(scores.unary):
        _all_marginals(scores, lattice, result, float(count_edges))
    return result


def argmax(scores: ChainScores) -> NDArray[np.int32]:
    """Each token's label on its sentence's best path."""
    scores, longest = checked(scores)
    labels = np.empty(len(scores.unary), np.int32)
    all_best_paths(
        scores, new_trellis(longest, scores.edges.shape[1], scores.unary.dtype, scores.edges), labels
    )
    return labels


def path_score(scores: ChainScores, labels: NDArray[np.int32]) -> float:
    """The score of each sentence's path through these labels, summed over the sentences."""
    tokens = np.arange(len(labels))
    later = np.delete(tokens, scores.offsets[scores.offsets < len(labels)])
    edges = scores.edges[later if len(scores.edges) > 1 else 0, labels[later - 1], labels[later]]
    return float(scores.unary[tokens, labels].sum(dtype=np.float64) + edges.sum(dtype=np.float64))


@subkernel
def score_of_path(unary: ScoreArray, edges: ScoreArray, path: NDArray[np.int32]) -> float:
    """As `path_score`, for one sentence in a kernel."""
    total = 0.0
    for t in range(len(unary)):
        total += unary[t, path[t]]
        if t:
            total += edges[t if len(edges) > 1 else 0, path[t - 1], path[t]]
    return total


@kernel
def _all_marginals(scores: ChainScores, lattice: Lattice, result: ChainMarginals, edge_weight: float) -> None:
    rolled_loops()
    for s in range(len(scores.offsets) - 1):
        start, end = scores.offsets[s], scores.offsets[s + 1]
        first, last = (start, end) if len(scores.edges) > 1 else (0, 1)
        edges, counts = scores.edges[first:last], result.edges[first:last]
        if s == 0 or len(scores.edges) > 1:
            exponentiate_edges(edges, lattice)
        result.log_partition[s] = forward_backward(
            scores.unary[start:end], edges, lattice, result.unary[start:end], counts, edge_weight
        )
    settle_edge_counts(lattice, result.edges)


@kernel
def all_best_paths(scores: ChainScores, trellis: Trellis, labels: NDArray[np.int32]) -> None:
    rolled_loops()
    for s in range(len(scores.offsets) - 1):
        start, end = scores.offsets[s], scores.offsets[s + 1]
        first, last = (start, end) if len(scores.edges) > 1 else (0, 1)
        viterbi(scores.unary[start:end], scores.edges[first:last], trellis, labels[start:end])
