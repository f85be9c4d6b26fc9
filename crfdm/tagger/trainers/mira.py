"""One-best MIRA (Crammer and Singer, 2003) on CRF++'s schedule: in the corpus's order, and not averaged."""

from collections.abc import Iterator

import numpy as np

from crfdm.optim.curvature import dot
from crfdm.tagger.learning.corrector import Corrector, StepRule
from crfdm.tagger.learning.epochs import Epoch, as_weights, filled
from crfdm.tagger.learning.problem import Problem, Settings
from crfdm.tagger.learning.support import Support
from crfdm.tagger.potentials import Weights


def epochs(
    problem: Problem,
    support: Support,
    *,
    c: float = 1.0,
    shrinking: int = 20,
    max_iterations: int = 100_000,
    as_crfpp: bool = False,
) -> Iterator[Epoch]:
    """A sentence's steps add up to at most c. The loss is |w|².

    A sentence that has been right `shrinking` times running is skipped. When an epoch has no mistake
    left to correct, all come back, and a second such epoch is the last.

    The paper adds the best path's lead to its count of wrong labels. CRF++ subtracts it.
    """
    corrector = Corrector(problem, support, StepRule(lead=-1.0 if as_crfpp else 1.0))
    corrector.caps[:] = c
    times_right, calm_epochs = np.zeros(problem.sentences, np.int64), 0
    for _ in range(max_iterations):
        active = np.flatnonzero(times_right < shrinking)
        wrong, hinge, step = corrector.visit(active)
        times_right[active] = np.where(wrong[active], 0, times_right[active] + 1)
        capped = (hinge > 0) & (step >= corrector.caps)
        corrector.caps -= step
        weights, violation = corrector.packed(), float(hinge[~capped].max(initial=0))
        details = {
            "wrong_tokens": int(wrong.sum()),
            "wrong_sentences": np.count_nonzero(wrong),
            "active": len(active),
            "capped": np.count_nonzero(capped),
            "violation": violation,
        }
        yield Epoch(dot(weights, weights), weights, details)
        calm_epochs = 0 if violation > 0 else calm_epochs + 1
        if calm_epochs == 2:
            return
        if calm_epochs:
            times_right[:] = 0


def with_defaults(problem: Problem, settings: Settings) -> Settings:
    return filled(settings, epochs=50, c=1.0)


def train(problem: Problem, settings: Settings) -> Iterator[Weights]:
    settings = with_defaults(problem, settings)
    return as_weights(epochs, problem, c=settings.c, max_iterations=settings.epochs)
