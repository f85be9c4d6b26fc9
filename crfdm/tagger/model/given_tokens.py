"""Scores for tokens that are not a model's own, such as a column file's for a model of raw text.

The model reads each token in its own finer parts. A token's score for a state is then that of the one path
through its parts which the state stands for: `S-PER` over three parts is `B-PER I-PER E-PER`.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.data.labels.codec import LabelCodec
from crfdm.inference.chain import ChainScores

# Of a type that the model has only seen as one part. It is finite, since a label may be given.
_IMPLAUSIBLE = -100
_FIRST, _LAST = 1, 2


def merged_scores(blocks: Iterable[ChainScores], firsts: Indices, codec: LabelCodec) -> Iterator[ChainScores]:
    """Token t has the parts from firsts[t] up to firsts[t + 1], counted through all the blocks."""
    states, labels, start = _states_of_parts(codec), len(codec.states), 0
    for offsets, unary, edges in blocks:
        own = firsts[firsts.searchsorted(start) : firsts.searchsorted(start + len(unary), "right")] - start
        places = np.zeros(len(unary), np.int64)
        places[own[:-1]] += _FIRST
        places[own[1:] - 1] += _LAST
        path = states[places]
        scores = np.take_along_axis(unary, path, axis=1)
        (later,) = np.nonzero(places & _FIRST == 0)
        steps = edges[later[:, None] if len(edges) > 1 else 0, path[later - 1], path[later]]
        scores[later] += np.maximum(steps, _IMPLAUSIBLE)
        merged = unary[own[:-1]]
        merged[:, :labels] = np.add.reduceat(scores, own[:-1]) if len(unary) else 0
        yield ChainScores(own.searchsorted(offsets), merged, edges[own[:-1]] if len(edges) > 1 else edges)
        start += len(unary)


def _states_of_parts(codec: LabelCodec) -> Indices:
    """For each place of a part in its token, the state that it has under each state of the token."""
    roles = list(
        zip(codec.state_type.tolist(), codec.state_begins.tolist(), codec.state_ends.tolist(), strict=True)
    )
    numbers = {role: number for number, role in enumerate(roles)}
    return np.array(
        [
            [
                numbers.get((kind, begins and bool(place & _FIRST), ends and bool(place & _LAST)), number)
                for number, (kind, begins, ends) in enumerate(roles)
            ]
            for place in range(_FIRST + _LAST)
        ]
        + [list(range(len(roles)))]
    )
