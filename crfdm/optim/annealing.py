"""Learning from unlabelled items: decode them under constraints, refit, raise their weight."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Vector
from crfdm.inference.dual_decomposition import Decoding

Learnt = TypeVar("Learnt")

SCHEDULE = (0.01, 0.01, 0.03, 0.03, 0.1, 0.1, 0.3, 0.3, 1.0, 1.0)


class Round(NamedTuple):
    """One line of the history."""

    weight: float  # of the unlabelled items' mean loss, where the labelled items' has 1
    changed: float  # the share of decoded labels that differ from the round before; 1 in the first
    gap: float
    violations: tuple[str, ...]


def anneal(
    model: Learnt,
    decode: Callable[[Learnt, Vector | None], Decoding],
    refit: Callable[[Learnt, NDArray[Any], float], Learnt],
    schedule: Iterable[float] = SCHEDULE,
) -> Iterator[tuple[Learnt, Round]]:
    """Yield the model after each round, for the caller to score, keep or stop at.

    `decode(model, start)` labels the unlabelled items, starting from the last round's multipliers.
    `refit(model, labels, weight)` trains on from `model`, with those labels at that weight.
    """
    last = None
    for weight in schedule:
        decoding = decode(model, None if last is None else last.multipliers)
        model = refit(model, decoding.labels, weight)
        changed = 1.0 if last is None else np.count_nonzero(decoding.labels != last.labels) / last.labels.size
        yield model, Round(weight, float(changed), decoding.gap, tuple(map(str, decoding.violations)))
        last = decoding
