"""Chain scores from plain arrays."""

import numpy as np

from crfdm.base.arrays import padded
from crfdm.inference.chain import ChainScores


def padded_scores(offsets, unary, edges):
    """From unary (tokens, L) and edges (L, L) or (tokens, L, L)."""
    labels = unary.shape[1]
    padding = (0, padded(labels) - labels)
    return ChainScores(
        np.array(offsets, np.int64),
        np.pad(unary, [(0, 0), padding], constant_values=-np.inf),
        np.pad(edges.reshape(-1, labels, labels), [(0, 0), (0, 0), padding], constant_values=-np.inf),
    )
