"""The parts of a trained chain model, and how they score a corpus."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import part_bounds
from crfdm.base.threads import ordered_map
from crfdm.data.codec import LabelCodec
from crfdm.data.corpus import Column, Corpus, Layout, Token
from crfdm.data.habits import Habits
from crfdm.inference import chain
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.potentials import Grammar, Weights, scores_in_parts

Sentences = Corpus | Iterable[Iterable[Token]]

_TOKENS_A_SHARD = 2**16


class Embedder(Protocol):
    """Where tokens' dense vectors come from."""

    @property
    def width(self) -> int: ...

    @property
    def runs_own_threads(self) -> bool: ...

    def vectors(self, corpus: Corpus) -> NDArray[np.float32]:
        """(tokens, width), for training."""

    def scores(self, corpus: Corpus, dense_weights: NDArray[Any]) -> NDArray[np.float32]:
        """vectors @ dense_weights, by any route."""

    def save(self, dense_weights: NDArray[Any]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The metadata and arrays for the model file."""


def as_corpus(sentences: Sentences) -> Corpus:
    return sentences if isinstance(sentences, Corpus) else Corpus.from_sentences(sentences)


@dataclass(frozen=True, eq=False, repr=False)
class ChainModel:
    """The parts of a tagger. It never changes, so threads may share it.

    `bias` is added to every token's scores. `temperature` divides all scores wherever probabilities
    are reported. `record` says how the model was trained.
    """

    featurizer: TemplateFeaturizer
    codec: LabelCodec
    weights: Weights
    layout: Layout = field(default_factory=Layout)
    habits: Habits = field(default_factory=Habits)
    embedder: Embedder | None = None
    bias: NDArray[np.float32] | None = None
    temperature: float = 1.0
    record: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def grammar(self) -> Grammar:
        """The allowed paths, with the bias."""
        grammar = Grammar.of(self.codec.allowed, self.codec.can_start, self.codec.can_end)
        if self.bias is not None:
            grammar.unary[:, : len(self.bias)] += self.bias
        return grammar

    def scores_in_parts(self, corpus: Corpus) -> Iterator[chain.ChainScores]:
        """The scores of one run of sentences after another, each with offsets from 0."""
        dense = None
        if self.embedder is not None and corpus.token_count:
            dense = self.embedder.scores(corpus, self.weights.dense)
        start = 0
        for scores in scores_in_parts(self.featurizer.encode(corpus), self.weights, self.grammar):
            if dense is not None:
                np.add(scores.unary, dense[start : start + len(scores.unary)], out=scores.unary)
            start += len(scores.unary)
            yield scores

    def states(self, corpus: Corpus) -> NDArray[np.int32]:
        """Each token's state on the best path."""
        return np.concatenate([np.empty(0, np.int32), *map(chain.argmax, self.scores_in_parts(corpus))])

    def predict(self, corpus: Corpus, threads: int | None = 1, scheduler: Any = None) -> Column:
        """The best labels, in the training file's scheme."""
        shards = (corpus[first:last] for first, last in part_bounds(corpus.offsets, _TOKENS_A_SHARD))
        if scheduler is not None:
            from crfdm.base.cluster import cluster_map

            parts = list(cluster_map(self.states, shards, scheduler))
        elif (
            threads == 1
            or corpus.token_count <= _TOKENS_A_SHARD
            or (self.embedder and self.embedder.runs_own_threads)
        ):
            parts = [self.states(corpus)]
        else:
            parts = list(ordered_map(self.states, shards, threads))
        return self.codec.decode(np.concatenate([np.empty(0, np.int32), *parts]), corpus.offsets)
