"""L-BFGS (Nocedal, 1980) for a smooth objective over a flat vector of weights."""

import math
from collections.abc import Callable, Generator
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import DTypeLike

from crfdm.base.arrays import Vector
from crfdm.base.errors import CrfdmError
from crfdm.optim.curvature import Curvature, dot
from crfdm.optim.linesearch import LineSearch, Point, more_thuente

# Weights to (loss, gradient). It may reuse its gradient array, and must not keep or change the weights.
Objective = Callable[[Vector], tuple[float, Vector]]


class Iteration(NamedTuple):
    """An accepted step. `weights` is overwritten by the next one."""

    number: int
    loss: float
    weights: Vector
    weight_norm: float
    gradient_norm: float
    trials: int
    step: float


class Minimum(NamedTuple):
    """`reason` is the rule that ended the descent; "search" means that no lower point could be found."""

    weights: Vector
    loss: float
    iterations: int
    reason: Literal["gradient", "progress", "iterations", "search", "callback"]


class Landscape:
    """A smooth objective as the descent sees it. OWL-QN overrides what the L1 term changes."""

    def __init__(self, objective: Objective, search: LineSearch = more_thuente) -> None:
        self._objective = objective
        self._search = search
        self.gradient: Vector  # of the smooth part, at the last point evaluated

    def evaluate(self, weights: Vector) -> float:
        loss, gradient = self._objective(weights)
        self.gradient = np.ascontiguousarray(gradient, np.float64)
        if self.gradient.shape != weights.shape:
            raise ValueError(f"{weights.shape} weights, but a gradient of {self.gradient.shape}")
        return float(loss)

    def steepest(self, weights: Vector) -> Vector:
        """The direction of steepest ascent at the last point evaluated."""
        return self.gradient

    def search(
        self, weights: Vector, loss: float, direction: Vector, step: float, trials: int, trial: Vector
    ) -> tuple[Point | None, int]:
        """Leave a lower point in `trial`, evaluated last, if one is found. Also count the evaluations."""
        origin, evaluations = Point(0.0, loss, dot(self.gradient, direction)), 0

        def probe(step: float) -> Point:
            nonlocal evaluations
            evaluations += 1
            np.add(weights, direction if step == 1 else np.multiply(direction, step, out=trial), out=trial)
            return Point(step, self.evaluate(trial), dot(self.gradient, direction))

        found = self._search(probe, origin, step, trials) if origin.slope < 0 else None
        return found, evaluations


def minimize(
    objective: Objective | Landscape,
    start: Vector,
    *,
    callback: Callable[[Iteration], bool | None] | None = None,
    **options: Any,
) -> Minimum:
    """Run `descend`, with its options, to the end or until `callback` returns true."""
    steps = descend(objective, start, **options)
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return cast(Minimum, end.value)
        if callback and callback(step):
            return Minimum(step.weights, step.loss, step.number, "callback")


def descend(
    objective: Objective | Landscape,
    start: Vector,
    *,
    memory: int = 6,
    max_iterations: int | None = None,
    epsilon: float = 1e-5,
    period: int = 10,
    delta: float = 1e-5,
    max_trials: int = 20,
    threads: int | None = 1,
    dtype: DTypeLike = np.float32,
) -> Generator[Iteration, None, Minimum]:
    """Yield each step down from `start`, which is left unchanged.

    It stops when |gradient| ≤ epsilon · max(1, |weights|), or when the loss has fallen by less than the
    share `delta` over `period` iterations (0 turns that rule off). `memory` counts the steps
    remembered, as `dtype`, and `max_trials` the evaluations of one line search.
    """
    landscape = objective if isinstance(objective, Landscape) else Landscape(objective)
    weights = np.array(start, np.float64)
    losses = [landscape.evaluate(weights)]
    gradient, steepest = landscape.gradient.copy(), landscape.steepest(weights)
    gradient_norm = _norm(steepest)
    if not math.isfinite(losses[0] + gradient_norm):
        raise CrfdmError("the objective is not finite at the first weights; scale the feature values down")
    if gradient_norm <= epsilon * max(1.0, _norm(weights)):
        return Minimum(weights, losses[0], 0, "gradient")

    curvature = Curvature(len(weights), memory, threads, dtype)
    direction, trial = np.empty_like(weights), np.empty_like(weights)
    done = 0
    while max_iterations is None or done < max_iterations:
        curvature.descend(steepest, direction)
        first_step = 1.0 if curvature else 1 / gradient_norm
        point, trials = landscape.search(weights, losses[-1], direction, first_step, max_trials, trial)
        if point is None:
            return Minimum(weights, losses[-1], done, "search")
        done += 1
        losses.append(point.loss)
        steepest = landscape.steepest(trial)
        curvature.learn((weights, gradient), (trial, landscape.gradient), steepest)
        weight_norm, gradient_norm = _norm(weights), _norm(steepest)
        yield Iteration(done, point.loss, weights, weight_norm, gradient_norm, trials, point.step)
        if gradient_norm <= epsilon * max(1.0, weight_norm):
            return Minimum(weights, point.loss, done, "gradient")
        if 0 < period <= done and losses[done - period] - point.loss < delta * abs(point.loss):
            return Minimum(weights, point.loss, done, "progress")
    return Minimum(weights, losses[-1], done, "iterations")


def _norm(vector: Vector) -> float:
    return math.sqrt(dot(vector, vector))
