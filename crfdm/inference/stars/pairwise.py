"""Scores of K binary labels that are all connected, and the hard rules that a row of them obeys.

A pair p < q has three terms: one if p is on, one if q is on, and one if both are. Up to a constant
that is any 2 × 2 table. Star tree k holds every label and the pairs of label k:

    φ_k(y) = Σ_p unary[p]·y_p + Σ_{q≠k} pair_kq(y_k, y_q)

A row's score is the mean of φ_k over the K trees, in which each pair is counted 2/K times.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
LabelSets = NDArray[np.bool_]  # (rows, K)


class PairwiseScores(NamedTuple):
    unary: Array  # (rows, K)
    pair: Array  # (rows or 1, 3, pairs), in the order of `pair_ends`

    def take(self, rows: slice | NDArray[np.intp]) -> "PairwiseScores":
        return PairwiseScores(self.unary[rows], self.pair if len(self.pair) == 1 else self.pair[rows])

    def shifted(self, unary: Array, together: Array | None = None) -> "PairwiseScores":
        """Add to a row's score for each label that is on, and for each pair of which both are."""
        pair = self.pair
        if together is not None:
            pair = pair.copy()
            pair[:, 2] += together * self.unary.shape[1] / 2
        return PairwiseScores(self.unary + unary, pair)


class Moments(NamedTuple):
    """A value for each row, and its gradient with respect to the row's scores.

    The rows come with weights, which multiply `pair` since rows may share it, but not the others.
    """

    value: Array  # (rows,)
    unary: Array
    pair: Array


class RowRules(NamedTuple):
    least: int
    most: int
    exclusions: NDArray[np.intp] = np.empty((0, 2), np.intp)  # never both
    implications: NDArray[np.intp] = np.empty((0, 2), np.intp)  # never the first without the second

    def allow(self, labels: LabelSets) -> NDArray[np.bool_]:
        """For each row, whether it obeys every rule."""
        count = labels.sum(axis=1)
        both = labels[:, self.exclusions[:, 0]] & labels[:, self.exclusions[:, 1]]
        alone = labels[:, self.implications[:, 0]] & ~labels[:, self.implications[:, 1]]
        return (self.least <= count) & (count <= self.most) & ~both.any(axis=1) & ~alone.any(axis=1)


def pair_ends(labels: int) -> tuple[NDArray[np.intp], ...]:
    """p and q of every pair p < q."""
    return np.triu_indices(labels, 1)


def pair_count(labels: int) -> int:
    return labels * (labels - 1) // 2


def as_matrices(pair: Array, labels: int) -> Array:
    """(·, 2, K, K): [0, p, q] is what the pair adds if p is on, and [1, p, q] if both are."""
    p, q = pair_ends(labels)
    matrices = np.zeros((len(pair), 2, labels, labels))
    matrices[:, 0, p, q], matrices[:, 0, q, p] = pair[:, 0], pair[:, 1]
    matrices[:, 1, p, q] = matrices[:, 1, q, p] = pair[:, 2]
    return matrices


def pair_statistics(labels: LabelSets) -> Array:
    """(rows, 3, pairs): what multiplies each pair term in a row's score."""
    p, q = pair_ends(labels.shape[1])
    return np.stack([labels[:, p], labels[:, q], labels[:, p] & labels[:, q]], axis=1) * (2 / labels.shape[1])


def label_counts(labels: LabelSets, weights: Array | None = None) -> Array:
    """How many rows have each label, then how many have each pair: what whole-set bounds read."""
    on = labels.astype(float)
    both = on.T @ (on if weights is None else on * weights[:, None])
    return np.concatenate([both.diagonal(), both[pair_ends(labels.shape[1])]])


def gains(scores: PairwiseScores, labels: LabelSets) -> Array:
    """How much more a row scores with each label on than with it off, the others staying as they are."""
    size = labels.shape[1]
    alone, both = as_matrices(scores.pair, size).swapaxes(0, 1)
    coupled = labels @ both[0] if len(both) == 1 else np.einsum("rp,rpq->rq", labels, both)
    return scores.unary + (alone.sum(axis=-1) + coupled) * (2 / size)
