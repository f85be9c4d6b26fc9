"""Rules on each sentence's counts of entities, as arrays."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, Vector

if TYPE_CHECKING:
    from crfdm.inference.dual_decomposition import Bound, Choice


class Counting(NamedTuple):
    """Label j after label i opens an entity of type opened[j], unless that is -1 or joins[i, j].

    `joins` is empty if the label alone settles it, as under BIOES.
    """

    opened: NDArray[np.int32]
    joins: NDArray[np.bool_]
    types: int


class Reach(NamedTuple):
    """A text may be no record at all, or several, and then the rules must give way.

    They do not bind a sentence of more than `tokens`, and no path pays them more than `cost` in all.
    Nor do they bind one whose best path breaks them for twice that cost, as when two types repeat.
    """

    tokens: float = math.inf
    cost: float = math.inf


EVERYWHERE = Reach()


class RecordRules(NamedTuple):
    """Bound b reads the count counted[b]. It is a choice with the bound other[b], unless that is itself."""

    counting: Counting
    counted: Indices
    other: Indices
    costs: Vector
    low: Vector
    high: Vector
    reach: Reach

    @classmethod
    def of(cls, choices: "Sequence[Choice]", counting: Counting, reach: Reach) -> "RecordRules":
        """Each choice has one or two bounds, and each bound one count."""
        bounds: list[Bound] = []
        other, costs = list[int](), []
        for choice in choices:
            other += reversed(range(len(other), len(other) + len(choice.bounds)))
            bounds += choice.bounds
            costs += [choice.cost] * len(choice.bounds)
        counted = [count for bound in bounds for count in bound.terms]
        low, high = (
            np.array([(bound.low, bound.high) for bound in bounds], np.float64).reshape(-1, 2).T.copy()
        )
        return cls(
            counting,
            np.array(counted, np.int64),
            np.array(other, np.int64),
            np.array(costs),
            low,
            high,
            reach,
        )

    def breaches(self, counts: NDArray[np.float32]) -> NDArray[np.float32]:
        """How far each row of counts is from keeping each choice."""
        totals, low, high = (
            counts[..., self.counted],
            self.low.astype(np.float32),
            self.high.astype(np.float32),
        )
        missed = np.maximum(np.maximum(low - totals, totals - high), 0)
        firsts = np.flatnonzero(self.other >= np.arange(len(self.other)))
        return np.minimum(missed[..., firsts], missed[..., self.other[firsts]])

    @property
    def is_ban(self) -> NDArray[np.bool_]:
        """Whether each choice has no cost of its own."""
        from crfdm.data.rules import HIGHEST_COST

        return self.costs[self.other >= np.arange(len(self.other))] >= HIGHEST_COST

    def breaks_ban(self, labels: NDArray[np.int32], offsets: Indices) -> NDArray[np.bool_]:
        """Whether each sentence's path breaks a ban."""
        if not (is_ban := self.is_ban).any():
            return np.zeros(len(offsets) - 1, bool)
        return np.asarray(self.breaches(entity_counts(labels, offsets, self.counting))[:, is_ban].any(axis=1))


def entity_counts(labels: NDArray[np.int32], offsets: Indices, counting: Counting) -> NDArray[np.float32]:
    """Count each sentence's entities of each type, and then of all types."""
    kinds, sentences = counting.opened[labels], len(offsets) - 1
    homes = np.arange(sentences).repeat(np.diff(offsets))
    opens = kinds >= 0
    if counting.joins.size:
        opens[1:] &= ~counting.joins[labels[:-1], labels[1:]] | (homes[1:] != homes[:-1])
    width = counting.types + 1
    counts = np.bincount((homes * width + kinds)[opens], minlength=sentences * width).reshape(-1, width)
    counts[:, -1] = counts.sum(axis=1)
    return counts.astype(np.float32)
