"""How much of a score is chance. Sentences are the unit, and the seed is fixed.

Sentences with equal counts are interchangeable, so a resample draws how many it takes of each
distinct row. Its cost does not grow with the corpus.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices
from crfdm.evaluation.alignment import rates

_RESAMPLES = 2_000
_SIGNIFICANCE = 0.05
_PERCENTILES = (2.5, 97.5)


class Difference(NamedTuple):
    """One system's F1 less another's, its 95% interval, and the two-sided p-value of no difference."""

    f1: float
    interval: tuple[float, float]
    p_value: float

    @property
    def is_clear(self) -> bool:
        """Whether it is unlikely to be chance."""
        return self.p_value < _SIGNIFICANCE


def intervals(counts: Indices) -> list[tuple[float, float]]:
    """The 95% bootstrap intervals of precision, recall and F1, from `Alignment.sentence_counts`."""
    low, high = np.percentile(rates(_resampled_totals(counts)), _PERCENTILES, axis=0).tolist()
    return list(zip(low, high, strict=True))


def paired_test(first: Indices, second: Indices) -> Difference:
    """Compare two systems' counts on the same sentences.

    The interval is a paired bootstrap's. The p-value is the share of random swaps of the systems'
    answers, sentence by sentence, that make a difference at least as large.
    """
    both = np.hstack([first, second])
    total = both.sum(axis=0)
    observed = float(_f1_difference(total))
    low, high = np.percentile(_f1_difference(_resampled_totals(both)), _PERCENTILES).tolist()
    changes, repeats = np.unique(np.hstack([second, first]) - both, axis=0, return_counts=True)
    swaps = np.random.default_rng(0).binomial(repeats, 0.5, (_RESAMPLES, len(repeats)))
    as_large = np.abs(_f1_difference(total + swaps @ changes)) >= abs(observed) - 1e-12
    return Difference(observed, (low, high), (1 + int(as_large.sum())) / (1 + _RESAMPLES))


def _resampled_totals(counts: Indices) -> Indices:
    if not len(counts):
        return np.zeros((1, counts.shape[1]), np.int64)
    rows, repeats = np.unique(counts, axis=0, return_counts=True)
    return np.random.default_rng(0).multinomial(len(counts), repeats / len(counts), _RESAMPLES) @ rows


def _f1_difference(totals: Indices) -> NDArray[np.float64]:
    return rates(totals[..., :3])[..., 2] - rates(totals[..., 3:])[..., 2]
