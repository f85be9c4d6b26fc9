"""The small network that turns a candidate's features into corrections of its token's scores.

    hidden = max(0, features · hidden_weights + by_type[type])
    correction of each role = hidden · output_weights

All types share the weights, so what a corpus shows of one type serves the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import LANES, Indices, aligned
from crfdm.base.container import Container
from crfdm.data.corpus import Corpus
from crfdm.data.labels.codec import LabelCodec
from crfdm.inference import chain
from crfdm.jit.decorators import Number, inlined
from crfdm.jit.kernels import kernel
from crfdm.jit.rows import add_rows, add_scaled, copy, fill
from crfdm.jit.simd import lane_sum, load, maximum, rolled_loops
from crfdm.tagger.context.features import (
    FEATURES,
    Pools,
    describe_token,
    describe_type,
    fill_pools,
    is_candidate,
)
from crfdm.tagger.context.mentions import ROLES, Passages
from crfdm.tagger.context.pooling import Numbers
from crfdm.tagger.context.words import WordForms

HIDDEN = 32
# Features come from probabilities that are sharper than the true ones, which leaves far fewer candidates.
_SHARPNESS = 1.4
# The layers' keys in a model file.
_KEYS = ("context.inward", "context.by_type", "context.outward")


class Layers(NamedTuple):
    hidden_weights: Numbers  # (FEATURES, HIDDEN)
    by_type: Numbers  # (types, HIDDEN)
    output_weights: Numbers  # (ROLES, HIDDEN)


@dataclass(frozen=True, eq=False)
class SecondPass:
    """`temperature` is that at which the first pass's scores give true probabilities."""

    layers: Layers
    temperature: float

    def corrected(
        self,
        blocks: Iterator[chain.ChainScores],
        text: Corpus,
        bounds: Indices,
        codec: LabelCodec,
        bias: Numbers | None,
    ) -> Iterator[chain.ChainScores]:
        """Correct the scores of runs of whole passages, in place. Their `bias` does not sway the features."""
        hidden, scale = aligned((2, HIDDEN), np.float32), np.float32(self.temperature)
        for scores, passages, pools in with_passages(blocks, text, bounds, codec, self.temperature, bias):
            _correct(passages, pools, self.layers, scale, hidden, scores.unary)
            yield scores

    def for_types(self, known: Sequence[str], types: Sequence[str]) -> "SecondPass":
        """The same network for more types. A new one starts as the mean of the `known` ones."""
        rows, usual = dict(zip(known, self.layers.by_type, strict=True)), self.layers.by_type.mean(axis=0)
        by_type = np.array([rows.get(kind, usual) for kind in types])
        return replace(self, layers=self.layers._replace(by_type=by_type))

    def to_container(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        arrays = dict(zip(_KEYS, self.layers, strict=True))
        return {"temperature": self.temperature}, arrays

    @classmethod
    def from_container(cls, metadata: Any, container: Container, codec: LabelCodec) -> "SecondPass":
        temperature, sizes = float(metadata["temperature"]), (FEATURES, len(codec.types), ROLES)
        if not 1e-3 <= temperature <= 1e3 or not (codec.state_type < 0).any():
            raise ValueError("its second pass does not fit it")
        tables = (container.weights(key, size, HIDDEN) for key, size in zip(_KEYS, sizes, strict=True))
        return cls(Layers(*tables), temperature)


def with_passages(
    blocks: Iterator[chain.ChainScores],
    text: Corpus,
    bounds: Indices,
    codec: LabelCodec,
    temperature: float,
    bias: Numbers | None = None,
) -> Iterator[tuple[chain.ChainScores, Passages, Pools]]:
    """Yield each block with its passages, and with working memory.

    The blocks cover the text, and start at some of the `bounds`.
    """
    lengths = np.diff(text.offsets[bounds])[np.diff(bounds) > 1]
    forms, pools = WordForms.of(text.columns[0]), Pools.room_for(lengths.max(initial=0), len(codec.types))
    scale, first = np.float32(_SHARPNESS / temperature), 0
    for scores in blocks:
        last = first + len(scores.offsets) - 1
        words = text.columns[0].ids[text.offsets[first] : text.offsets[last]]
        own = bounds[bounds.searchsorted(first) : bounds.searchsorted(last, "right")] - first
        sharp = scores._replace(unary=scores.unary * scale, edges=scores.edges * scale)
        if bias is not None:
            sharp.unary[:, : len(bias)] -= bias * scale
        marginals = chain.marginals(sharp, count_edges=False).unary
        yield scores, Passages.of(forms, words, scores.offsets, own, marginals, codec), pools
        first = last


@kernel
def _correct(
    text: Passages, pools: Pools, layers: Layers, scale: Number, hidden: Numbers, unary: Numbers
) -> None:
    """A matrix product would round a candidate differently in blocks of different sizes. This does not."""
    rolled_loops()
    values, inputs, common, own = pools.values, pools.inputs, hidden[0], hidden[1]
    for p in range(len(text.bounds) - 1):
        for m in range(fill_pools(text, p, pools)):
            shared, size = describe_token(pools, m)
            fill(common, 0.0)
            add_rows(common, values, layers.hidden_weights, inputs, shared)
            for kind in range(len(text.states)):
                if is_candidate(pools, m, kind):
                    describe_type(pools, m, kind, shared)
                    copy(own, common)
                    add_scaled(own, 1.0, layers.by_type[kind])
                    add_rows(own, values[shared:], layers.hidden_weights, inputs[shared:], size - shared)
                    _add_outputs(own, layers, text.states[kind], scale, unary[pools.mentions.tokens[m]])


@inlined
def _add_outputs(hidden: Numbers, layers: Layers, states: Indices, scale: Number, scores: Numbers) -> None:
    for role in range(ROLES):
        weights, total = layers.output_weights[role], load(hidden, 0) * 0.0
        for j in range(0, HIDDEN, LANES):
            total = total + maximum(load(hidden, j), 0.0) * load(weights, j)
        if states[role] >= 0:
            scores[states[role]] += scale * lane_sum(total)
