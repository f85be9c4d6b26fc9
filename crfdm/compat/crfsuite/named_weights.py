"""A model as CRFsuite has it, weights of named pairs and transitions, and the chain that it makes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfdm.base.checks import label_text
from crfdm.base.errors import CrfdmError
from crfdm.base.memory import without_cached
from crfdm.compat.crfsuite.dicts import DictFeaturizer
from crfdm.compat.crfsuite.model_file import FEATURE, STATE, TRANSITION, CrfsuiteModel
from crfdm.data.corpus import Column
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.conversion import scheme_name
from crfdm.data.labels.schemes import Scheme, detect_scheme
from crfdm.inference.chain.one_sentence import SHORT
from crfdm.tagger.decoding.one_sentence import SentenceDecoder
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.inspection.overview import Overview
from crfdm.tagger.inspection.weights import overview_of, states_by_label
from crfdm.tagger.model.chain import ChainModel
from crfdm.tagger.weights.batch import Features
from crfdm.tagger.weights.potentials import Weights


class NamedWeights:
    """`saved` is the model as its file has it; `labels` are the user's own, which need not be strings."""

    def __init__(
        self,
        saved: CrfsuiteModel,
        labels: Sequence[Any] | None = None,
        vector_sizes: Mapping[str, int] | None = None,
    ) -> None:
        self.saved, self.labels = saved, list(labels or saved.labels)
        self.featurizer = DictFeaturizer(saved.attributes, vector_sizes)
        weights = self.weights_for(len(self.labels), self.featurizer.size)
        self._chains: dict[str | None, ChainModel[DictFeaturizer]] = {
            None: ChainModel(self.featurizer, LabelCodec.numbered(len(self.labels)), weights)
        }

    __getstate__ = without_cached

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Build the chains afresh, since an old pickle has only records of them."""
        NamedWeights.__init__(self, state["saved"], state["labels"], state["featurizer"].vector_sizes)

    @cached_property
    def _decoders(self) -> dict[str | None, SentenceDecoder]:
        return {}

    def chain(self, scheme: str | None = None) -> ChainModel[DictFeaturizer]:
        """The trained chain, which allows only the sequences that are well-formed in any named scheme."""
        if scheme not in self._chains:
            self._chains[scheme] = replace(
                self._chains[None], codec=scheme_codec(self.saved.labels, str(scheme))
            )
        return self._chains[scheme]

    def best_labels(self, features: Features, scheme: str | None = None) -> list[Any]:
        """The labels of one sentence."""
        chain = self.chain(scheme)
        length, columns = features.batch.dense.shape
        if columns or length > SHORT:
            return self.labels_of(predict(chain, features).states).strings()
        if scheme not in self._decoders:
            self._decoders[scheme] = SentenceDecoder(chain)
        path = self._decoders[scheme].best_path(features.batch.unary, length)
        return [self.labels[state] for state in path]

    def labels_of(self, states: NDArray[np.int32]) -> Column:
        return Column(self.labels, states)

    def to_plain(self) -> dict[str, Any]:
        """Lists, a dict and an array: the arguments of `from_plain`."""
        return {
            "labels": self.labels,
            "attributes": self.saved.attributes,
            "features": self.saved.features,
            "vector_sizes": self.featurizer.vector_sizes,
        }

    @classmethod
    def from_plain(
        cls,
        labels: Sequence[Any],
        attributes: list[str],
        features: NDArray[np.void],
        vector_sizes: Mapping[str, int],
    ) -> "NamedWeights":
        return cls(CrfsuiteModel(list(map(label_text, labels)), attributes, features), labels, vector_sizes)

    @classmethod
    def of(
        cls, labels: Sequence[Any], featurizer: DictFeaturizer, unary: NDArray[Any], transition: NDArray[Any]
    ) -> "NamedWeights":
        """The model with these weights, less the attributes that have none but zeros."""
        used = np.asarray(unary.any(axis=1))
        records = []
        for kind, table in ((STATE, unary[used]), (TRANSITION, transition)):
            sources, targets = np.nonzero(table)
            columns = [np.full(len(sources), kind), sources, targets, table[sources, targets]]
            records.append(np.rec.fromarrays(columns, FEATURE))
        features = np.concatenate(records).view(FEATURE, np.ndarray)
        return cls.from_plain(labels, featurizer.names(used), features, featurizer.vector_sizes)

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

    def overview(self, scheme: str | None, labels: Sequence[Any], top: int) -> Overview:
        saved = self.saved
        chain = self.chain(scheme) if scheme else replace(self.chain(), codec=LabelCodec.plain(saved.labels))
        facts = {
            "labels": list(states_by_label(chain.codec)),
            "scheme": scheme or "plain classes",
            "states": len(saved.labels),
            "features": len(saved.attributes),
            "nonzero_weights": len(saved.features),
        }
        return overview_of(chain, facts, list(map(label_text, labels)), top, saved.attributes.__getitem__)


def scheme_codec(labels: list[str], name: str) -> LabelCodec:
    """These labels as the states of a tagging scheme, however they write it."""
    spelling = detect_scheme(Column.of(labels), np.arange(len(labels) + 1)) or Scheme("IO")
    scheme = replace(spelling, name=scheme_name(name))
    for label in labels:
        role, kind = scheme.parse(label)
        if role not in f"{scheme.roles}O" or scheme.label(role, kind) != label:
            raise CrfdmError(f"{label!r:.40} is no {scheme.name} label; correct it, or change `scheme`")
    return LabelCodec(labels, scheme)
