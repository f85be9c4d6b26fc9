"""What the classic trainers report, and how `train` runs them.

Each has `epochs(problem, support, ...)`, whose options and defaults are those of CRFsuite or CRF++.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.arrays import Vector
from crfdm.base.errors import CrfdmError
from crfdm.tagger.learning.problem import Problem, Settings
from crfdm.tagger.learning.support import Support
from crfdm.tagger.potentials import Weights

_SENTENCES_A_CALL = 2048
_OPTIONAL_SETTINGS = ("c", "l1", "dropout", "margin", "recall", "scheduler")


class Epoch(NamedTuple):
    """`weights` is packed, and may be overwritten by the next epoch. `details` is for logs."""

    loss: float
    weights: Vector
    details: dict[str, Any]


def in_short_runs(items: NDArray[Any]) -> list[NDArray[Any]]:
    """One item a sentence, cut so that a kernel returns, and Ctrl-C is seen, promptly."""
    return np.split(items, range(_SENTENCES_A_CALL, len(items), _SENTENCES_A_CALL))


def filled(settings: Settings, **defaults: Any) -> Settings:
    """Fill in an algorithm's defaults, and refuse any setting that it has no default for."""
    for name in _OPTIONAL_SETTINGS:
        if name not in defaults and getattr(settings, name) not in (None, 0):
            remedy = "use --algorithm owlqn" if name == "l1" else "leave it out"
            spelt = "recall_margin" if name == "recall" else name
            raise CrfdmError(f"{settings.algorithm} has no use for {spelt}; {remedy}")
    return replace(
        settings, **{name: value for name, value in defaults.items() if getattr(settings, name) is None}
    )


def checked(epochs: Iterator[Epoch]) -> Iterator[Epoch]:
    """Stop a run whose numbers have overflowed, rather than let it end in a useless model."""
    for number, epoch in enumerate(epochs, 1):
        if not (np.isfinite(epoch.loss) and np.abs(epoch.weights).max(initial=0) < limits.WEIGHT_SIZE):
            raise CrfdmError(f"training diverged in iteration {number}; scale down large feature values")
        yield epoch


def as_weights(epochs: Callable[..., Iterator[Epoch]], problem: Problem, **options: Any) -> Iterator[Weights]:
    """Run a trainer on the observed pairs, and yield its weights as `train` takes them."""
    support, table = Support.observed(problem), None
    for epoch in checked(epochs(problem, support, **options)):
        table = support.table(epoch.weights, table)
        yield support.sizes.split(table)
