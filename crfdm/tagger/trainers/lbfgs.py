"""L-BFGS on the whole corpus's penalised log-loss. With an L1 penalty it is OWL-QN."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from crfdm.base.errors import warn
from crfdm.optim.lbfgs import Landscape, descend
from crfdm.optim.linesearch import LineSearch, more_thuente
from crfdm.optim.owlqn import WithL1
from crfdm.tagger.learning.epochs import Epoch, as_weights, filled
from crfdm.tagger.learning.objective import BatchObjective, Spread, cut_into_shards, on_threads
from crfdm.tagger.learning.problem import Problem, Settings
from crfdm.tagger.learning.support import Support
from crfdm.tagger.potentials import Weights

_LEVEL = 1e-2


def epochs(
    problem: Problem,
    support: Support,
    *,
    c1: float = 0.0,
    c2: float = 1.0,
    linesearch: LineSearch = more_thuente,
    threads: int | None = None,
    spread: Spread | None = None,
    dtype: DTypeLike = np.float32,
    **options: Any,
) -> Iterator[Epoch]:
    """Minimise Σ -log p(y | x) + c1 · |w|₁ + c2 · |w|². The other options are those of `descend`.

    Both float types reach the same minimum, float32 sooner. But L-BFGS magnifies rounding from step to
    step, so a run that is cut short agrees with another program's only in float64.
    """
    shards, start = cut_into_shards(problem, support, dtype), support.pack(problem.start)
    losses = []
    with (spread or on_threads(threads))(shards) as evaluate:
        objective = BatchObjective(shards, evaluate, c2)
        landscape = WithL1(objective, c1) if c1 else Landscape(objective, linesearch)
        steps = descend(landscape, start, threads=threads, dtype=dtype, **options)
        while True:
            try:
                step = next(steps)
            except StopIteration as end:
                reason = end.value.reason
                break
            details = {
                "error_norm": step.gradient_norm,
                "linesearch_trials": step.trials,
                "linesearch_step": step.step,
            }
            losses.append(step.loss)
            yield Epoch(step.loss, step.weights, details)
    # Rounding ends a search near the minimum too, but only after the loss has levelled off.
    falling = losses[-2] - losses[-1] > _LEVEL * max(losses[-1], 1) if len(losses) > 1 else not np.any(start)
    if reason == "search" and falling:
        warn(f"the line search failed after {len(losses)} iterations; scale down large feature values")


def with_defaults(problem: Problem, settings: Settings) -> Settings:
    return filled(settings, epochs=200, c=10.0, l1=None, scheduler=None)


def train(problem: Problem, settings: Settings) -> Iterator[Weights]:
    settings, spread = with_defaults(problem, settings), None
    if settings.scheduler is not None:
        from crfdm.tagger.learning.on_cluster import on_cluster

        spread = on_cluster(settings.scheduler)
    penalties = {"c1": settings.l1 or 0.0, "c2": 0.5 / (settings.c or math.inf)}
    return as_weights(
        epochs, problem, **penalties, max_iterations=settings.epochs, threads=settings.threads, spread=spread
    )
