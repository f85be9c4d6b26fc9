"""Passive-aggressive learning (Crammer et al., 2006): the least change that wins a mistake by a margin."""

from collections.abc import Iterator

import numpy as np

from crfdm.tagger.learning.corrector import Corrector, StepRule
from crfdm.tagger.learning.epochs import Epoch, as_weights, filled
from crfdm.tagger.learning.problem import Problem, Settings
from crfdm.tagger.learning.support import Support
from crfdm.tagger.potentials import Weights


def epochs(
    problem: Problem,
    support: Support,
    *,
    pa_type: int = 1,
    c: float = 1.0,
    error_sensitive: bool = True,
    averaging: bool = True,
    max_iterations: int = 100,
    epsilon: float = 0.0,
    seed: int = 0,
) -> Iterator[Epoch]:
    """Type 0 takes the whole step, type 1 caps it at c, and type 2 softens it by 1 / 2c.

    The margin is the square root of the number of wrong labels if `error_sensitive`, and else 1.
    """
    rule = StepRule(power=0.5 if error_sensitive else 0.0, slack=0.5 / c if pa_type == 2 else 0.0)
    corrector, random = Corrector(problem, support, rule, averaging=averaging), np.random.default_rng(seed)
    corrector.caps[:] = c if pa_type == 1 else np.inf
    for _ in range(max_iterations):
        outcomes = corrector.visit(random.permutation(problem.sentences))
        loss = float(np.sum(outcomes.hinge * problem.targets.sentence_weights))
        yield Epoch(loss, corrector.packed(), {})
        if loss / problem.sentences < epsilon:
            return


def with_defaults(problem: Problem, settings: Settings) -> Settings:
    return filled(settings, epochs=20, c=1.0)


def train(problem: Problem, settings: Settings) -> Iterator[Weights]:
    settings = with_defaults(problem, settings)
    return as_weights(epochs, problem, c=settings.c, max_iterations=settings.epochs, seed=settings.seed)
