"""Losses on one row's scores. A binary task has one score, which is positive for class 1."""

import math

import numpy as np
from numpy.typing import NDArray

from crfdm.jit.decorators import subkernel

LOSSES = ("hinge", "logistic", "squared")
_HINGE, _LOGISTIC, _SQUARED = range(len(LOSSES))


def loss_at_zero(loss: str, outputs: int) -> float:
    """The mean loss of zero weights. Regression targets are standardised."""
    return {"hinge": 1.0, "logistic": math.log(max(outputs, 2)), "squared": 0.5}[loss]


@subkernel
def add_loss_gradient(
    loss: int, scores: NDArray[np.float32], target: float, gradient: NDArray[np.float32]
) -> None:
    """Add ∂loss/∂scores to `gradient`.

    hinge     max(0, 1 + max_{c≠y} f_c − f_y), or max(0, 1 − y·f) for y = ±1
    logistic  log Σ_c exp f_c − f_y, or log(1 + exp(−y·f))
    squared   (f − y)² / 2
    """
    if loss == _SQUARED:
        gradient[0] += scores[0] - target
        return
    if len(scores) == 1:
        sign = 2.0 * target - 1.0
        if loss == _LOGISTIC:
            gradient[0] -= sign / (1.0 + math.exp(sign * scores[0]))
        elif sign * scores[0] < 1.0:
            gradient[0] -= sign
        return
    gold = int(target)
    rival = 1 if gold == 0 else 0
    for c in range(len(scores)):
        if c != gold and scores[c] > scores[rival]:
            rival = c
    if loss == _LOGISTIC:
        top = max(scores[gold], scores[rival])
        total = 0.0
        for c in range(len(scores)):
            total += math.exp(scores[c] - top)
        for c in range(len(scores)):
            gradient[c] += math.exp(scores[c] - top) / total
        gradient[gold] -= 1.0
    elif scores[gold] - scores[rival] < 1.0:
        gradient[rival] += 1.0
        gradient[gold] -= 1.0
