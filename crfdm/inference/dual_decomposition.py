"""Decoding a whole set under bounds on its counts: one master, and one slave over any `Structure`.

    maximise score(y)  subject to  low ≤ A·counts(y) ≤ high

Each bound has a signed multiplier η: positive while `low` binds, negative while `high` does. The
slave maximises score(y) + (Aᵀη)·counts(y), so to it the bounds are only a bias on the scores.
A structure whose pieces overlap keeps multipliers ν of its own, which make them agree, and steps
them in each `argmax`. ν and η are thereby updated in turn.

`chain/records.py` takes the same steps for each sentence by itself, in compiled code.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Vector
from crfdm.inference.structure import Best, Structure
from crfdm.jit.decorators import subkernel
from crfdm.jit.kernels import kernel

_LARGEST_STEP = 1e4
_SMALLEST_STEP = 1e-4


class Bound(NamedTuple):
    """low ≤ Σ_i terms[i] · counts[i] ≤ high, where either end may be infinite."""

    name: str
    terms: Mapping[int, float]
    low: float
    high: float


class Choice(NamedTuple):
    """One of these bounds must hold, or else each unit by which the nearest is missed has this `cost`."""

    bounds: tuple[Bound, ...]
    cost: float


class Violation(NamedTuple):
    name: str
    total: float
    low: float
    high: float

    def __str__(self) -> str:
        side = f"at least {self.low:g}" if self.total < self.low else f"at most {self.high:g}"
        return f"{self.name}: the count is {self.total:g}, but should be {side}"


class Decoding(NamedTuple):
    """The labels that broke the bounds least and, among those, scored highest."""

    labels: NDArray[Any]
    bias: Vector  # Aᵀη, under which the slave gave these labels
    multipliers: Vector
    gap: float  # no labels within the bounds score more than this above `labels`
    violations: tuple[Violation, ...]
    calls: int


class _Matrix:
    """A, as coordinates: a bound reads a few counts of possibly thousands."""

    def __init__(self, bounds: Sequence[Bound], counts: int) -> None:
        self.shape = len(bounds), counts
        self.rows = np.array([row for row, bound in enumerate(bounds) for _ in bound.terms], np.intp)
        self.columns = np.array([column for bound in bounds for column in bound.terms], np.intp)
        self.values = np.array([value for bound in bounds for value in bound.terms.values()], float)

    def totals(self, counts: NDArray[Any]) -> Vector:
        return np.bincount(self.rows, self.values * counts[self.columns], self.shape[0]).astype(float)

    def bias(self, multipliers: Vector) -> Vector:
        return np.bincount(self.columns, self.values * multipliers[self.rows], self.shape[1]).astype(float)


class Multipliers(NamedTuple):
    """η, and the state of its projected sub-gradient steps. Each array has an entry for each bound."""

    low: Vector
    high: Vector
    limits: Vector  # |η| stops here: at the cost of a bound that may be broken
    # Counts move in jumps, so a binding bound is met anywhere in a thin band just inside it.
    low_band: Vector
    high_band: Vector
    values: Vector
    steps: Vector
    signs: Vector
    turned: NDArray[np.bool_]

    @classmethod
    def exact(cls, low: Vector, high: Vector) -> "Multipliers":
        """Start at 0, for bounds that are to be met exactly where they bind."""
        low_band, high_band, values, steps, signs = np.zeros((5, len(low)))
        limits, turned = np.full(len(low), np.inf), np.zeros(len(low), bool)
        return cls(low, high, limits, low_band, high_band, values, steps, signs, turned)


@subkernel
def dual_term(eta: Multipliers) -> float:
    """η·b, where b is the end that each multiplier holds."""
    total = 0.0
    for b in range(len(eta.values)):
        if eta.values[b] != 0:
            total += eta.values[b] * (eta.low[b] if eta.values[b] > 0 else eta.high[b])
    return total


@subkernel
def step_multipliers(eta: Multipliers, totals: Vector) -> float:
    """Move η against the sub-gradient, and return the longest step, which is 0 if nothing is left to move.

    A step follows only the sub-gradient's sign. It grows while the sign holds and halves when the
    sign turns, so it depends neither on the size of the counts nor on the scale of the scores.
    """
    longest = 0.0
    for b in range(len(totals)):
        value = eta.values[b]
        floor = eta.high[b] - eta.high_band[b] if value < 0 else eta.low[b]
        ceiling = eta.low[b] + eta.low_band[b] if value > 0 else eta.high[b]
        sign = 1.0 if totals[b] < floor else -1.0 if totals[b] > ceiling else 0.0
        if sign * value >= eta.limits[b]:
            sign = 0.0
        trend, eta.signs[b] = sign * eta.signs[b], sign
        if sign == 0:
            continue
        eta.turned[b] |= trend < 0
        growth = 0.5 if trend < 0 else 1.0 if trend == 0 else 1.2 if eta.turned[b] else 1.6
        eta.steps[b] = min(eta.steps[b] * growth, _LARGEST_STEP)
        moved = value + sign * eta.steps[b]
        # The projection: a multiplier stops at 0 before it passes from one end to the other.
        eta.values[b] = 0.0 if moved * value < 0 else max(min(moved, eta.limits[b]), -eta.limits[b])
        longest = max(longest, eta.steps[b])
    return longest


@kernel
def _master_step(eta: Multipliers, totals: Vector) -> tuple[float, float]:
    return dual_term(eta), step_multipliers(eta, totals)


def _slave(structure: Structure, bias: Vector) -> tuple[Best, NDArray[Any]]:
    """argmax_y score(y) + bias·counts(y), and its counts.

    The bias is rounded as the scores are, so a model that stores it gives the same labels.
    """
    found = structure.shifted(bias.astype(structure.dtype)).argmax()
    return found, structure.counts(found.labels)


def decode(
    structure: Structure,
    bounds: Sequence[Bound] = (),
    *,
    start: Vector | None = None,
    step: float = 0.5,
    tolerance: float = 0.01,
    max_calls: int = 60,
) -> Decoding:
    """Move the bias on the structure's scores until its best labels keep to the bounds.

    `start` takes the multipliers of an earlier decoding under the same bounds. `step` is the first
    step, in units of score. A bound that binds is met to within `tolerance` of itself, on the inside.
    """
    matrix = _Matrix(bounds, structure.counted)
    low, high = np.array([(bound.low, bound.high) for bound in bounds], float).reshape(-1, 2).T.copy()
    eta = Multipliers.exact(low, high)
    eta.values[:], eta.steps[:] = 0 if start is None else start, step
    for band, end in ((eta.low_band, low), (eta.high_band, high)):
        width = tolerance * np.abs(np.nan_to_num(end, posinf=0, neginf=0))
        band[:] = np.minimum(np.maximum(1.0, width), high - low)
    dual, best, calls = np.inf, None, 0
    while True:
        values = eta.values.copy()
        bias = matrix.bias(values)
        found, counts = _slave(structure, bias)
        calls += 1
        totals = matrix.totals(counts)
        excess = np.maximum(np.maximum(low - totals, totals - high), 0.0)
        held, moved = _master_step(eta, totals)
        dual = min(dual, found.score + found.slack - held)
        score = found.score - float(bias @ counts)
        rank = (-float(excess.sum()), score)
        if best is None or rank >= best[0]:
            best = rank, found.labels, bias, values, totals, excess
        if (moved <= _SMALLEST_STEP and found.slack <= 0) or calls >= max_calls:
            break
    (_, score), labels, bias, multipliers, totals, excess = best
    violations = tuple(
        Violation(bounds[index].name, float(totals[index]), float(low[index]), float(high[index]))
        for index in np.flatnonzero(excess).tolist()
    )
    return Decoding(labels, bias, multipliers, max(0.0, dual - score), violations, calls)
