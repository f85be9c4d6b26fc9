"""A model's answers under a map of types. The chain decodes as ever, and its states are read in new ways.

The probability of an entity, a label or a path is then a sum over all that the map makes alike.
"""

from copy import copy
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.arrays import Indices
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import Scheme
from crfdm.data.labels.type_map import TypeMap
from crfdm.inference.chain import ChainScores
from crfdm.inference.chain.nbest import BestPaths, nbest
from crfdm.inference.chain.passes import log_partition
from crfdm.tagger.decoding.constrained import DecodedPath
from crfdm.tagger.decoding.probabilities import tempered

# Many of the best paths differ only in types that are merged, so this many are found for each one wanted.
_PATHS_FOR_ONE = 16


def mapped_codec(codec: LabelCodec, type_map: TypeMap) -> LabelCodec:
    """Return a codec that only decodes: it has the same states and paths, but gives them the new types."""
    shown = copy(codec)  # which leaves the cached tables behind
    shown.types, numbers = type_map.numbering(codec.types, are_classes=codec.scheme is None)
    shown.state_type = numbers[codec.state_type]
    shown.joins = codec.joins & (shown.state_type >= 0)
    if codec.scheme is None:
        shown.states = list(map(type_map.plain_class, codec.states))
    elif codec.inner == "none":  # The states are no longer the labels, which now follow from the links.
        shown.inner = "bio"
    return shown


def mapped_path(path: DecodedPath, type_map: TypeMap, offsets: Indices, scheme: Scheme | None) -> DecodedPath:
    chunks = type_map.chunks(path.chunks, are_classes=scheme is None)
    return DecodedPath(type_map.labels(path.labels, offsets, scheme), chunks, path.confidence)


def distinct_nbest(scores: ChainScores, count: int, shown: LabelCodec, temperature: float) -> BestPaths:
    """Find the best paths that still differ in the codec `shown`, each scored for all that are like it.

    The best path stays first, and the others are in the order of those scores.
    """
    inside = shown.state_type >= 0
    roles = np.where(inside, 4 * shown.state_type + 2 * shown.state_begins + shown.state_ends, -1)
    if len(np.unique(roles)) == len(roles):
        return nbest(scores, count)
    most = min(_PATHS_FOR_ONE * count, limits.PATHS, limits.PATH_LABELS // max(len(scores.unary), 1))
    many, lengths = nbest(scores, max(most, count)), np.diff(scores.offsets)
    ranks = np.full((len(lengths), count), -1)
    for sentence, (start, end) in enumerate(pairwise(scores.offsets.tolist())):
        paths = roles[many.labels[many.scores[sentence] > -np.inf, start:end]]
        firsts = sorted({path.tobytes(): rank for rank, path in reversed([*enumerate(paths)])}.values())[
            :count
        ]
        ranks[sentence, : len(firsts)] = firsts

    def states_of(chosen: Indices) -> NDArray[np.int32]:
        return np.take_along_axis(many.labels, np.repeat(chosen.clip(0).T, lengths, axis=1), axis=0)

    soft, sums = tempered(scores, temperature), np.empty(ranks.shape)
    for rank, path in enumerate(states_of(ranks)):
        unary = soft.unary.copy()
        unary[:, : len(roles)][roles[path, None] != roles] = -np.inf
        sums[:, rank] = temperature * log_partition(soft._replace(unary=unary))
    sums[ranks < 0] = -np.inf
    order = np.argsort(np.where(np.arange(count) == 0, -np.inf, -sums), axis=1, kind="stable")
    return BestPaths(states_of(np.take_along_axis(ranks, order, 1)), np.take_along_axis(sums, order, 1))
