"""From feature dicts and their labels to a training problem, and from its weights to a model."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crfdm.base import limits
from crfdm.base.arrays import padded
from crfdm.base.errors import CrfdmError
from crfdm.base.wording import counted
from crfdm.compat.crfsuite.dicts import DictFeaturizer
from crfdm.compat.crfsuite.named_weights import NamedWeights
from crfdm.data.labels.codec import LabelCodec
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.model.chain import ChainModel
from crfdm.tagger.training.optimization.problem import Problem
from crfdm.tagger.training.optimization.support import Support
from crfdm.tagger.training.optimization.tying import Tying
from crfdm.tagger.weights.batch import Features, SparseRows
from crfdm.tagger.weights.potentials import Weights


class Labelled(NamedTuple):
    """Token t has the label labels[states[t]]."""

    encoded: Features
    labels: list[Any]
    states: NDArray[np.int32]


class DictTraining:
    """`problem` is what a trainer takes. With an `earlier` model, it starts from that."""

    def __init__(
        self,
        sentences: Iterable[Any],
        labels: Iterable[Any],
        sentence_weights: ArrayLike | None,
        earlier: NamedWeights | None,
        **existence: Any,
    ) -> None:
        known = (earlier.saved.attributes, earlier.featurizer.vector_sizes) if earlier else ()
        self.featurizer = DictFeaturizer(*known)
        encoded = self.featurizer.features(sentences, grow=True)
        _, self.labels, states = _labelled(encoded, labels, earlier.labels if earlier else [])
        batch = encoded.batch
        self._dense_ids = np.asarray(encoded.dense_ids)
        count, sentence_count = len(self.labels), len(batch.offsets) - 1
        if count > limits.LABELS or padded(count) * self.featurizer.size > limits.WEIGHTS:
            raise CrfdmError(
                f"{count:,} labels and {self.featurizer.size:,} attributes pass the limits of "
                f"{limits.LABELS:,} labels or {limits.WEIGHTS:,} weights; check that y holds the labels"
            )
        sizes = count, self.featurizer.size
        dense = len(self._dense_ids)
        start = earlier.weights_for(*sizes, dense) if earlier else Weights.zeros(*sizes, dense=dense)
        start.dense[:], start.unary[self._dense_ids] = start.unary[self._dense_ids], 0
        self._chain = ChainModel(self.featurizer, LabelCodec.numbered(count), start)
        problem = Problem.of(
            self._chain, batch, states, weight=checked_weights(sentence_weights, sentence_count)
        )
        # A value of 0 makes its weight exist, as in CRFsuite, but adds nothing to any score.
        self.problem = replace(
            problem,
            batch=batch._replace(unary=_without_zeros(batch.unary)),
            exists=Support.observed(problem, **existence).exists,
            outside=self.labels.index("O") if "O" in self.labels else None,
            tying=Tying.of_labels(map(str, self.labels)),
        )

    def held_out(self, sentences: Iterable[Any], labels: Iterable[Any]) -> Labelled:
        """Other text, whose labels follow the model's and may add to them."""
        return _labelled(self.featurizer.features(sentences), labels, self.labels)

    def predict(self, text: Labelled, weights: Weights) -> NDArray[np.int32]:
        return predict(replace(self._chain, weights=self._folded(weights)), text.encoded).states

    def model(self, weights: Weights) -> NamedWeights:
        folded = self._folded(weights)
        return NamedWeights.of(self.labels, self.featurizer, folded.unary, folded.transition)

    def _folded(self, weights: Weights) -> Weights:
        """The weights of the dense columns, as those of the attributes that they are."""
        if len(self._dense_ids):
            weights = weights.copy()
            weights.unary[self._dense_ids] += weights.dense
        return weights


def _labelled(encoded: Features, labels: Iterable[Any], known: list[Any]) -> Labelled:
    lengths = np.diff(encoded.batch.offsets).tolist()
    if not isinstance(labels, Iterable):
        raise CrfdmError(f"y is {labels!r:.40}; give a list of labels for each sentence")
    sentences = list(labels)
    if len(sentences) != len(lengths):
        unmatched = min(len(sentences), len(lengths))
        raise CrfdmError(
            f"sentence {unmatched}: X has {counted(len(lengths), 'sentence')}, but y has {len(sentences)}"
        )
    if not any(lengths):
        raise CrfdmError("sentence 0 is missing or empty, and no other has a token; give some labelled text")
    numbers, states = {label: number for number, label in enumerate(known)}, []
    for index, (sentence, length) in enumerate(zip(sentences, lengths, strict=True)):
        if isinstance(sentence, str | bytes | Mapping) or not isinstance(sentence, Iterable):
            raise CrfdmError(
                f"sentence {index}: y has {sentence!r:.40}, not a list of labels; wrap it in a list"
            )
        plain = [label if type(label) is str else _plain_label(label, index) for label in sentence]
        if len(plain) != length:
            raise CrfdmError(
                f"sentence {index}: {counted(length, 'token')}, but {counted(len(plain), 'label')}"
            )
        states += [numbers.setdefault(label, len(numbers)) for label in plain]
    if len(set(map(str, numbers))) != len(numbers):
        raise CrfdmError("a label comes both as a number and as a string; use one or the other")
    return Labelled(encoded, list(numbers), np.array(states, np.int32))


def _plain_label(label: Any, sentence: int) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, bytes):
        return label.decode(errors="surrogateescape")
    if isinstance(label, str | Integral) or (isinstance(label, Real) and float(label).is_integer()):
        return label
    raise CrfdmError(f"sentence {sentence}: a label is a string or an integer, not {label!r:.40}")


def checked_weights(given: ArrayLike | None, sentences: int) -> Any:
    if given is None:
        return 1.0
    weights = np.asarray(given, np.float64)
    if weights.shape != (sentences,):
        raise CrfdmError(
            f"sample_weight needs a number for each of {counted(sentences, 'sentence')}, not {weights.shape}"
        )
    is_sound = (weights >= 0) & (weights < 1e15)
    if not is_sound.all():
        index = is_sound.argmin()
        raise CrfdmError(
            f"sentence {index}: its sample_weight is {weights[index]}, not a finite number from 0"
        )
    if not weights.any():
        raise CrfdmError("every sample_weight is zero, so no sentence counts")
    return weights


def _without_zeros(rows: SparseRows) -> SparseRows:
    rows = rows.only(rows.values != 0)
    return rows._replace(values=rows.values[:0]) if np.all(rows.values == 1) else rows
