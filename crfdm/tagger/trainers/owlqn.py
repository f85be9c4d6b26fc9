"""OWL-QN: L-BFGS with an elastic-net penalty, which leaves most weights at exactly zero."""

from collections.abc import Iterator

from crfdm.tagger.learning.epochs import filled
from crfdm.tagger.learning.problem import Problem, Settings
from crfdm.tagger.potentials import Weights
from crfdm.tagger.trainers import lbfgs


def with_defaults(problem: Problem, settings: Settings) -> Settings:
    return filled(settings, epochs=200, c=10.0, l1=0.1, scheduler=None)


def train(problem: Problem, settings: Settings) -> Iterator[Weights]:
    return lbfgs.train(problem, with_defaults(problem, settings))
