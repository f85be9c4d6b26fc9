"""SGD on the L2-penalised log-loss, with Bottou's falling rate and a first rate found by trial.

With λ = 2 · c2 / sentences, step t has the rate η / (1 + λ·η·t) and shrinks all weights by 1 − λ · rate.
The shrinking is kept as one factor until the epoch ends.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Vector
from crfdm.optim.curvature import dot
from crfdm.tagger.learning.epochs import Epoch, as_weights, filled, in_short_runs
from crfdm.tagger.learning.gradient import GradientScratch, Schedule, Sink, add_gradients
from crfdm.tagger.learning.problem import Problem, Settings
from crfdm.tagger.learning.support import Support
from crfdm.tagger.potentials import Weights


class _Descent:
    def __init__(self, problem: Problem, support: Support, c2: float) -> None:
        problem.check()
        self._data, self._support = (problem.batch, problem.targets, problem.grammar), support
        self._sink = Sink.of(support.sizes.zeros(np.float32), support.sizes, support.exists)
        self._scratch = GradientScratch.for_batch(problem.batch, problem.grammar)
        self.strength = 2 * c2 / problem.sentences

    def run(self, start: Vector, order: NDArray[np.int64], eta: float, done: int = 0) -> tuple[float, Vector]:
        """The loss on the way through these sentences, with their share of the penalty, and the weights."""
        table = self._support.table(start, self._sink.table)
        rates = eta / (1 + self.strength * eta * (done + np.arange(len(order))))
        scales = np.cumprod(1 - self.strength * rates)
        loss, tables = 0.0, self._support.sizes.split(table)
        for run, shrunk, gains in zip(*map(in_short_runs, (order, scales, -rates / scales)), strict=True):
            loss += add_gradients(
                Schedule(run, shrunk, gains, 1), self._data, tables, self._sink, self._scratch
            )
        weights = table.reshape(-1)[self._support.positions] * scales[-1]
        return loss + self.strength / 2 * dot(weights, weights) * len(order), weights


def epochs(
    problem: Problem,
    support: Support,
    *,
    c2: float = 1.0,
    max_iterations: int = 1000,
    period: int = 10,
    delta: float = 1e-6,
    calibration_eta: float = 0.1,
    calibration_rate: float = 2.0,
    calibration_samples: int = 1000,
    calibration_candidates: int = 10,
    calibration_max_trials: int = 20,
    seed: int = 0,
) -> Iterator[Epoch]:
    """Each epoch gives the weights of the lowest loss so far.

    It stops when `period` epochs have lowered the loss by less than the share `delta`.
    """
    descent, random = _Descent(problem, support, c2), np.random.default_rng(seed)
    weights = best = support.pack(problem.start)
    sample = random.permutation(problem.sentences)[:calibration_samples]
    fastest = 1 / descent.strength if c2 else math.inf  # it would shrink the weights to nothing

    def trial(eta: float) -> float:
        return descent.run(weights, sample, eta)[0] if eta < fastest else math.inf

    first = min(calibration_eta, fastest / 2)
    eta = _calibrate(trial, first, calibration_rate, calibration_candidates, calibration_max_trials)
    losses: list[float] = []
    for done in range(max_iterations):
        loss, weights = descent.run(
            weights, random.permutation(problem.sentences), eta, done * problem.sentences
        )
        best = weights if loss < min(losses, default=math.inf) else best
        losses.append(loss)
        yield Epoch(loss, best, {})
        if 0 < period <= done and losses[done - period] - loss < delta * loss:
            return


def _calibrate(
    trial: Callable[[float], float], first: float, rate: float, candidates: int, trials: int
) -> float:
    """Try ever larger rates while they beat standing still, then smaller ones, and return the best."""
    still, losses = trial(0.0), {first: math.inf}
    eta, rising, left = first, True, candidates
    for _ in range(max(trials - 1, 1)):
        loss = trial(eta)
        losses[eta] = loss if math.isfinite(loss) else math.inf
        left -= loss < still
        if rising and not (left and loss < still):
            eta, rising, left = first, False, candidates
        elif not left:
            break
        eta = eta * rate if rising else eta / rate
    return min(losses, key=losses.__getitem__)


def with_defaults(problem: Problem, settings: Settings) -> Settings:
    return filled(settings, epochs=30, c=10.0)


def train(problem: Problem, settings: Settings) -> Iterator[Weights]:
    settings = with_defaults(problem, settings)
    c2 = 0.5 / (settings.c or math.inf)
    return as_weights(epochs, problem, c2=c2, max_iterations=settings.epochs, seed=settings.seed)
