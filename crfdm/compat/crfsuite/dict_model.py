"""A chain over feature dicts, with CRFsuite's weights: attribute-label pairs and transitions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfdm.compat.crfsuite.dicts import DictEncoder, Encoded
from crfdm.compat.crfsuite.model_file import FEATURE, STATE, TRANSITION, CrfsuiteModel, crfsuite_bytes
from crfdm.evaluation.scores import label_text
from crfdm.inference.chain.nbest import nbest
from crfdm.inference.chain.passes import ChainScores, argmax, log_partition, marginals
from crfdm.tagger.potentials import Grammar, Weights, scores_in_parts


class DictModel:
    """`saved` is the model as its file has it; `labels` are the user's own, which need not be strings."""

    def __init__(
        self,
        saved: CrfsuiteModel,
        labels: Sequence[Any] | None = None,
        vector_sizes: Mapping[str, int] | None = None,
    ) -> None:
        self.saved, self.labels = saved, list(labels or saved.labels)
        self.encoder = DictEncoder(saved.attributes, vector_sizes)
        self.weights = self.weights_for(len(self.labels), self.encoder.size)
        self.grammar = Grammar.free(len(self.labels))

    def to_plain(self) -> dict[str, Any]:
        """Lists, a dict and an array: the arguments of `from_plain`."""
        return {
            "labels": self.labels,
            "attributes": self.saved.attributes,
            "features": self.saved.features,
            "vector_sizes": self.encoder.vector_sizes,
        }

    @classmethod
    def from_plain(
        cls,
        labels: Sequence[Any],
        attributes: list[str],
        features: NDArray[np.void],
        vector_sizes: Mapping[str, int],
    ) -> "DictModel":
        return cls(CrfsuiteModel(list(map(label_text, labels)), attributes, features), labels, vector_sizes)

    @classmethod
    def of(
        cls, labels: Sequence[Any], encoder: DictEncoder, unary: NDArray[Any], transition: NDArray[Any]
    ) -> "DictModel":
        """The model with these weights, less the attributes that have none but zeros."""
        used = np.asarray(unary.any(axis=1))
        parts = []
        for kind, table in ((STATE, unary[used]), (TRANSITION, transition)):
            sources, targets = np.nonzero(table)
            columns = [np.full(len(sources), kind), sources, targets, table[sources, targets]]
            parts.append(np.rec.fromarrays(columns, FEATURE))
        features = np.concatenate(parts).view(FEATURE, np.ndarray)
        return cls.from_plain(labels, encoder.names(used), features, encoder.vector_sizes)

    def weights_for(self, labels: int, attributes: int, dense: int = 0) -> Weights:
        """The weights in tables of at least their own size."""
        weights = Weights.zeros(labels, attributes, dense=dense)
        for kind, table in ((STATE, weights.unary), (TRANSITION, weights.transition)):
            features = self.saved.features[self.saved.features["kind"] == kind]
            table[features["source"], features["label"]] = features["weight"]
        return weights

    @cached_property
    def state_features(self) -> dict[tuple[str, Any], float]:
        return self._named_weights(STATE, self.saved.attributes)

    @cached_property
    def transition_features(self) -> dict[tuple[Any, Any], float]:
        return self._named_weights(TRANSITION, self.labels)

    def _named_weights(self, kind: int, sources: Sequence[Any]) -> dict[tuple[Any, Any], float]:
        features = self.saved.features[self.saved.features["kind"] == kind].tolist()
        return {
            (sources[source], self.labels[label]): round(weight, 6) for _, source, label, weight in features
        }

    def to_bytes(self) -> bytes:
        return crfsuite_bytes(self.saved)

    def scores(self, sentences: Iterable[Any]) -> Iterator[ChainScores]:
        return score_encoded(self.encoder.encode(sentences), self.weights, self.grammar)

    def predict(self, sentences: Iterable[Any]) -> list[list[Any]]:
        return [*chain.from_iterable(self._spelt(argmax(part), part) for part in self.scores(sentences))]

    def marginals(self, sentences: Iterable[Any]) -> list[list[dict[Any, float]]]:
        result = []
        for part in self.scores(sentences):
            rows = marginals(part, count_edges=False).unary[:, : len(self.labels)].astype(np.float64)
            rows /= rows.sum(axis=1, keepdims=True)
            result += _split([dict(zip(self.labels, row, strict=True)) for row in rows.tolist()], part)
        return result

    def nbest(self, sentences: Iterable[Any], count: int) -> list[list[tuple[list[Any], float]]]:
        result = []
        for part in self.scores(sentences):
            paths = nbest(part, count)
            ranks = zip(*(self._spelt(states, part) for states in paths.labels), strict=True)
            for ranked, logs in zip(ranks, paths.scores - log_partition(part)[:, None], strict=True):
                probabilities = np.exp(np.minimum(logs[logs > -np.inf], 0)).tolist()
                result.append(list(zip(ranked, probabilities, strict=False)))
        return result

    def _spelt(self, states: NDArray[np.int32], part: ChainScores) -> list[list[Any]]:
        return _split(list(map(self.labels.__getitem__, states.tolist())), part)


def score_encoded(encoded: Encoded, weights: Weights, grammar: Grammar) -> Iterator[ChainScores]:
    """Score with weights whose unary rows hold those of the dense columns too."""
    return scores_in_parts(encoded.batch, weights._replace(dense=weights.unary[encoded.dense_ids]), grammar)


def _split(items: list[Any], part: ChainScores) -> list[list[Any]]:
    return [items[start:end] for start, end in pairwise(part.offsets.tolist())]
