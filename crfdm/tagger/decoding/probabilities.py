"""Probabilities of chunks and of the user's labels, from scores over the chain's states."""

import numpy as np
from numpy.typing import NDArray

from crfdm.data.corpus import Column
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import APART, JOINED, ROLES, TOUCHING
from crfdm.data.spans import SpanMask
from crfdm.inference import chain
from crfdm.inference.chain.span_probabilities import Chunking, span_probabilities


def tempered(scores: chain.ChainScores, temperature: float) -> chain.ChainScores:
    """Divide the scores by a temperature, which above 1 flattens the probabilities."""
    if temperature == 1:
        return scores
    scale = np.float32(1 / temperature)
    return scores._replace(unary=scores.unary * scale, edges=scores.edges * scale)


def chunking_of(codec: LabelCodec) -> Chunking:
    return Chunking(codec.state_type, codec.joins)


def chunk_confidence(
    codec: LabelCodec, scores: chain.ChainScores, chunks: SpanMask, *, outside: bool = False
) -> NDArray[np.float64]:
    """Give each token the probability of its whole chunk with its type.

    A token in no chunk gets the probability of that if `outside`, and otherwise 1.
    """
    return span_probabilities(scores, chunks, chunking_of(codec), outside=bool(outside))


class LabelMarginals:
    """Turns the marginals of states into those of `labels`, in the user's scheme.

    A token's label follows from its type and its links to both neighbours. Given its state, the two
    links are independent, and under most schemes the state alone settles the label.
    """

    def __init__(self, codec: LabelCodec) -> None:
        self.labels = codec.states
        self._label_of: NDArray[np.int64] | None = None
        scheme, kinds = codec.scheme, codec.state_type
        if scheme is None or codec.inner == "none":
            if len(set(codec.states)) < len(codec.states):  # A map of types has merged some classes.
                self.labels, label_of = Column.of(codec.states)
                self._label_of = label_of.astype(np.int64)
                self._state_labels = set(enumerate(label_of.tolist()))
            return
        self._links = (codec.links[:, :, None] == np.arange(3)) & codec.allowed[:, :, None]
        before, after = self._links.any(axis=0), self._links.any(axis=1)
        before[:, APART] |= codec.can_start
        after[:, APART] |= codec.can_end
        # Each way to be: a state, the link before it and the link after it.
        self._ways = np.nonzero(before[:, :, None] & after[:, None, :])
        roles = scheme.role_table[self._ways[1:]]
        names = [
            scheme.label("O", "") if kind < 0 else scheme.label(ROLES[role], codec.types[kind])
            for role, kind in zip(roles.tolist(), kinds[self._ways[0]].tolist(), strict=True)
        ]
        labels, self._label_of = np.unique(np.array(names, object), return_inverse=True)
        self.labels = labels.tolist()
        self._state_labels = set(zip(self._ways[0].tolist(), self._label_of.tolist(), strict=True))

    def of(self, scores: chain.ChainScores, unary: NDArray[np.floating]) -> NDArray[np.float32]:
        """(tokens, labels), given the marginals of the states under these scores."""
        tokens, states = len(scores.unary), scores.edges.shape[1]
        if self._label_of is None:
            return unary[:, :states].astype(np.float32)
        result = np.zeros((tokens, len(self.labels)), np.float32)
        if len(self._state_labels) == states:
            for state, label in self._state_labels:
                result[:, label] += unary[:, state]
            return result
        each = np.broadcast_to(scores.edges, (tokens, *scores.edges.shape[1:]))
        _, unary, pairs = chain.marginals(scores._replace(edges=each))
        unary, pairs, links = unary[:, :states], pairs[:, :, :states], self._links.astype(np.float32)
        before = np.einsum("tij,ijk->tjk", pairs, links)
        after = np.roll(np.einsum("tij,ijk->tik", pairs, links), -1, axis=0)
        for side in (before, after):  # the edge of a sentence is apart
            side[:, :, APART] = np.maximum(unary - side[:, :, TOUCHING] - side[:, :, JOINED], 0)
        after /= np.maximum(unary, np.float32(1e-30))[:, :, None]
        for state, left, right, label in zip(*self._ways, self._label_of, strict=True):
            result[:, label] += before[:, state, left] * after[:, state, right]
        return result
