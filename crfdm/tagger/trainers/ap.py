"""The averaged perceptron (Collins, 2002): add the gold path's features and subtract the best path's."""

from collections.abc import Iterator

import numpy as np

from crfdm.tagger.learning.corrector import Corrector, StepRule
from crfdm.tagger.learning.epochs import Epoch, as_weights, filled
from crfdm.tagger.learning.problem import Problem, Settings
from crfdm.tagger.learning.support import Support
from crfdm.tagger.potentials import Weights


def epochs(
    problem: Problem, support: Support, *, max_iterations: int = 100, epsilon: float = 0.0, seed: int = 0
) -> Iterator[Epoch]:
    """The loss is the sum of the sentences' error rates. It stops once their mean is below `epsilon`."""
    corrector, random = (
        Corrector(problem, support, StepRule(floor=1.0), averaging=True),
        np.random.default_rng(seed),
    )
    corrector.caps[:] = 1
    shares = problem.targets.sentence_weights / np.maximum(np.diff(problem.batch.offsets), 1)
    for _ in range(max_iterations):
        loss = float(np.sum(corrector.visit(random.permutation(problem.sentences)).wrong * shares))
        yield Epoch(loss, corrector.packed(), {})
        if loss / problem.sentences < epsilon:
            return


def with_defaults(problem: Problem, settings: Settings) -> Settings:
    return filled(settings, epochs=20)


def train(problem: Problem, settings: Settings) -> Iterator[Weights]:
    return as_weights(
        epochs, problem, max_iterations=with_defaults(problem, settings).epochs, seed=settings.seed
    )
