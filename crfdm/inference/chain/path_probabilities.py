"""The probability of one whole path through each chain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Vector, aligned, for_kernels
from crfdm.inference.chain.lattice import (
    Lattice,
    ScoreArray,
    exponentiate_edges,
    log_partition_above,
    new_lattice,
)
from crfdm.inference.chain.passes import ChainScores, checked, score_of_path
from crfdm.jit.kernels import kernel
from crfdm.jit.rows import copy, scale
from crfdm.jit.simd import rolled_loops


class PathWork(NamedTuple):
    """One thread's working memory. `edges` are the chain's, times the `factor` that tempers all scores."""

    factor: float
    edges: ScoreArray
    unary: ScoreArray
    posterior: ScoreArray
    lattice: Lattice
    is_prepared: NDArray[np.bool_]  # whether the lattice has exponentiated shared edges yet

    @classmethod
    def of(cls, longest: int, edges: ScoreArray, temperature: float) -> "PathWork":
        (count, labels, width), factor = edges.shape, np.float32(1 / temperature)
        unary, posterior = aligned((2, longest, width), edges.dtype)
        lattice = new_lattice(longest, labels, count > 1, edges.dtype)
        return cls(float(factor), edges * factor, unary, posterior, lattice, np.zeros(1, bool))


def path_log_probabilities(scores: ChainScores, labels: NDArray[np.int32], temperature: float) -> Vector:
    """log p(labels) for each sentence, with the scores divided by a temperature."""
    scores, longest = checked(scores)
    labels, logs = for_kernels(labels, np.int32), np.zeros(len(scores.offsets) - 1)
    if len(labels) != len(scores.unary) or ((labels < 0) | (labels >= scores.edges.shape[1])).any():
        raise ValueError("a path needs a label for each token")
    if len(labels):
        all_paths(scores, labels, PathWork.of(longest, scores.edges, temperature), logs)
    return logs


@kernel
def all_paths(scores: ChainScores, labels: NDArray[np.int32], work: PathWork, logs: Vector) -> None:
    rolled_loops()
    varying = len(work.edges) > 1
    for s in range(len(logs)):
        start, end = scores.offsets[s], scores.offsets[s + 1]
        unary, edges = work.unary[: end - start], work.edges[start if varying else 0 : end if varying else 1]
        for t in range(end - start):
            copy(unary[t], scores.unary[start + t])
            scale(unary[t], work.factor)
        if varying or not work.is_prepared[0]:
            exponentiate_edges(edges, work.lattice)
            work.is_prepared[0] = True
        logs[s] = score = score_of_path(unary, edges, labels[start:end])
        if score > -np.inf:
            logs[s] -= log_partition_above(score, unary, edges, work.lattice, work.posterior[: end - start])
