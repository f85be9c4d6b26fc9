"""AROW (Crammer, Kulesza and Dredze, 2009): each weight has a variance, and moves less as that shrinks."""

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
    variance: float = 1.0,
    gamma: float = 1.0,
    max_iterations: int = 100,
    epsilon: float = 0.0,
    seed: int = 0,
) -> Iterator[Epoch]:
    """Every weight starts with `variance`. A larger `gamma` takes smaller steps, and shrinks it less."""
    corrector = Corrector(
        problem, support, StepRule(slack=float(gamma), gamma=float(gamma)), variance=variance
    )
    random = np.random.default_rng(seed)
    for _ in range(max_iterations):
        hinges = corrector.visit(random.permutation(problem.sentences)).hinge
        loss = float(np.sum(hinges * problem.targets.sentence_weights))
        yield Epoch(loss, corrector.packed(), {})
        if loss <= epsilon * problem.sentences:
            return


def with_defaults(problem: Problem, settings: Settings) -> Settings:
    return filled(settings, epochs=20, c=0.01)


def train(problem: Problem, settings: Settings) -> Iterator[Weights]:
    """c is the first variance: as under the penalty |w|² / 2c, that of a Gaussian prior."""
    settings = with_defaults(problem, settings)
    return as_weights(
        epochs, problem, variance=settings.c, max_iterations=settings.epochs, seed=settings.seed
    )
