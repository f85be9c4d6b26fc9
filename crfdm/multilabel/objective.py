"""Fitting the weights to rows whose labels are known or have been decoded."""

from typing import NamedTuple

import numpy as np

from crfdm.inference.stars import enumeration, sum_product
from crfdm.inference.stars.pairwise import (
    Array,
    LabelSets,
    PairwiseScores,
    label_counts,
    pair_count,
    pair_ends,
    pair_statistics,
)
from crfdm.multilabel.scaling import Matrix
from crfdm.optim.lbfgs import minimize

_BIAS_PENALTY = 0.1  # keeps the bias of a label that is never on finite
_PAIR_PENALTY = 1.0
_BIAS_UNIT = 0.1
_HINGE_TEMPERATURE = 0.2


class Linear(NamedTuple):
    """Features to scores. The first K columns give the unary scores, and any others the pairs'."""

    weights: Array  # (features, K) or (features, K + 3·pairs)
    bias: Array  # (K + 3·pairs,)

    def scores(self, features: Matrix, size: int) -> PairwiseScores:
        return as_scores(features @ self.weights, self.bias, size)


def as_scores(products: Array, bias: Array, size: int) -> PairwiseScores:
    pair = products[:, size:] + bias[size:] if products.shape[1] > size else bias[None, size:]
    return PairwiseScores(products[:, :size] + bias[:size], pair.reshape(len(pair), 3, pair_count(size)))


def initial(features: int, labels: LabelSets, *, input_pairs: bool) -> Linear:
    """Independent labels, each at its frequency."""
    rows, size = labels.shape
    bias, on = np.zeros(size + 3 * pair_count(size)), labels.sum(axis=0)
    bias[:size] = np.log((on + 0.5) / (rows - on + 0.5))
    return Linear(np.zeros((features, len(bias) if input_pairs else size)), bias)


class RowObjective(NamedTuple):
    """Σ_rows weight · loss + |weights|² / 2C, where the loss is one of

    composite  the mean over the stars of log Z_k − φ_k(y)
    exact      log Z − score(y), of the fully connected model
    hinge      the mean over the stars of max_z (φ_k(z) + Hamming(y, z)) − φ_k(y), with the max
               softened a little so that L-BFGS can descend it
    """

    loss: str
    C: float

    def loss_and_gradient(
        self, scores: PairwiseScores, labels: LabelSets, weights: Array
    ) -> tuple[float, Array, Array]:
        """The weighted loss, and its gradient in the unary and in the pair scores."""
        size = labels.shape[1]
        if self.loss == "hinge":
            margined = (scores.unary + 1 - 2 * labels) / _HINGE_TEMPERATURE
            found = sum_product.moments(PairwiseScores(margined, scores.pair / _HINGE_TEMPERATURE), weights)
            top = _HINGE_TEMPERATURE * found.value + labels.sum(axis=1)
        else:
            found = (enumeration if self.loss == "exact" else sum_product).moments(scores, weights)
            top = found.value
        if len(scores.pair) > 1:
            observed = pair_statistics(labels) * weights[:, None, None]
        else:
            on, both = np.split(label_counts(labels, weights) * (2 / size), [size])
            observed = np.stack([*(on[end] for end in pair_ends(size)), both])[None]
        loss = weights @ (top - np.einsum("rp,rp->r", scores.unary, labels)) - np.vdot(observed, scores.pair)
        return loss, (found.unary - labels) * weights[:, None], found.pair - observed

    def fit(
        self, start: Linear, features: Matrix, labels: LabelSets, weights: Array, iterations: int
    ) -> Linear:
        size, columns, total = labels.shape[1], start.weights.shape[1], weights.sum()
        # The descent runs in units that even out the curvature. A bias's is far above a weight's,
        # and a pair term counts only 2 / K times in a row's score.
        is_unary = np.arange(len(start.bias)) < size
        bias_unit = _BIAS_UNIT * np.where(is_unary, 1.0, np.sqrt(size / 2))
        bias_penalty = np.where(is_unary, _BIAS_PENALTY, _PAIR_PENALTY * 2 / size)

        def unpack(vector: Array) -> Linear:
            bias, matrix = np.split(vector, [len(bias_unit)])
            return Linear(matrix.reshape(start.weights.shape), bias * bias_unit)

        def objective(vector: Array) -> tuple[float, Array]:
            model = unpack(vector)
            loss, unary, pair = self.loss_and_gradient(model.scores(features, size), labels, weights)
            pair = pair.reshape(len(pair), -1)
            matrix = features.T @ (np.hstack([unary, pair]) if columns > size else unary)
            matrix += model.weights / self.C
            bias = np.concatenate([unary.sum(axis=0), pair.sum(axis=0)]) + bias_penalty * model.bias
            loss += (np.vdot(model.weights, model.weights) / self.C + bias_penalty @ model.bias**2) / 2
            return loss / total, np.concatenate([bias * bias_unit, matrix.reshape(-1)]) / total

        vector = np.concatenate([start.bias / bias_unit, start.weights.reshape(-1)])
        return unpack(minimize(objective, vector, max_iterations=iterations, period=4, delta=1e-3).weights)
