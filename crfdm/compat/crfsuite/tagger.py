"""python-crfsuite's `Tagger`, which is also `CRF.tagger_`."""

import math
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.atomic import atomic_write
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.wording import counted
from crfdm.compat.crfsuite.model_file import STATE, TRANSITION, crfsuite_bytes, header_fields, parse_crfsuite
from crfdm.compat.crfsuite.named_weights import NamedWeights
from crfdm.inference.chain.passes import ChainMarginals, ChainScores, marginals
from crfdm.tagger.weights.batch import Features


class ModelInfo(NamedTuple):
    """`labels` and `attributes` give each name's id, as a string."""

    header: dict[str, str]
    labels: dict[Any, str]
    attributes: dict[str, str]
    transitions: dict[tuple[Any, Any], float]
    state_features: dict[tuple[str, Any], float]


class CrfsuiteTagger:
    """Threads may share one for `tag(xseq)`. The other methods speak of the sentence that came last."""

    def __init__(self, model: NamedWeights | None = None) -> None:
        self._use(model)

    def _use(self, model: NamedWeights | None) -> None:
        self._model = model
        self._hold(None)

    def _hold(self, features: Features | None) -> None:
        self._features = features
        self._scores: ChainScores | None = None
        self._marginals: ChainMarginals | None = None

    @property
    def model(self) -> NamedWeights:
        if self._model is None:
            raise CrfdmError("the tagger is closed; open a model")
        return self._model

    def to_plain(self) -> dict[str, Any] | None:
        return None if self._model is None else self._model.to_plain()

    def open(self, name: StrPath) -> "closing[CrfsuiteTagger]":
        self._use(NamedWeights(parse_crfsuite(Path(name).read_bytes(), name)))
        return closing(self)

    def open_inmemory(self, value: bytes) -> "closing[CrfsuiteTagger]":
        self._use(NamedWeights(parse_crfsuite(bytes(value))))
        return closing(self)

    def close(self) -> None:
        self._use(None)

    def labels(self) -> list[Any]:
        return list(self.model.labels)

    def set(self, xseq: Any) -> None:
        """Choose the sentence that `tag`, `probability` and `marginal` speak of."""
        self._hold(self.model.featurizer.features([xseq]))

    def tag(self, xseq: Any = None) -> list[Any]:
        features = self._held() if xseq is None else self.model.featurizer.features([xseq])
        self._hold(features)
        return self.model.best_labels(features)

    def probability(self, yseq: Sequence[Any]) -> float:
        scores, states = self._sentence(), np.array(list(map(self._state, yseq)), np.int64)
        if len(states) != len(scores.unary):
            raise CrfdmError(
                f"the sentence has {counted(len(scores.unary), 'token')}, "
                f"but yseq has {counted(len(states), 'label')}"
            )
        terms = [*scores.unary[np.arange(len(states)), states], *scores.edges[0, states[:-1], states[1:]]]
        return math.exp(min(math.fsum(terms) - self._posterior().log_partition[0], 0))

    def marginal(self, y: Any, pos: int) -> float:
        posterior = self._posterior().unary
        if not 0 <= pos < len(posterior):
            raise CrfdmError(
                f"the sentence has {counted(len(posterior), 'token')}, and none at position {pos}"
            )
        return min(float(posterior[pos, self._state(y)]), 1.0)

    def info(self) -> ModelInfo:
        model = self.model
        header = header_fields(crfsuite_bytes(model.saved))
        labels = {name: str(number) for number, name in enumerate(model.labels)}
        attributes = {name: str(number) for number, name in enumerate(model.saved.attributes)}
        return ModelInfo(header, labels, attributes, model.transition_features, model.state_features)

    def dump(self, filename: StrPath | None = None) -> None:
        """Write the model as `crfsuite dump` does, by default to standard output."""
        info = self.info()
        sections = {
            "FILEHEADER": [f"{name}: {value}" for name, value in info.header.items()],
            "LABELS": [f"{id_:>5}: {name}" for name, id_ in info.labels.items()],
            "ATTRIBUTES": [f"{id_:>5}: {name}" for name, id_ in info.attributes.items()],
            "TRANSITIONS": [f"({TRANSITION}) {a} --> {b}: {w:f}" for (a, b), w in info.transitions.items()],
            "STATE_FEATURES": [f"({STATE}) {a} --> {b}: {w:f}" for (a, b), w in info.state_features.items()],
        }
        text = "".join("\n  ".join([f"{name} = {{", *lines]) + "\n}\n\n" for name, lines in sections.items())
        if filename is None:
            sys.stdout.write(text)
            return
        with atomic_write(filename) as stream:
            stream.write(text.encode(errors="surrogateescape"))

    def _held(self) -> Features:
        if self._features is None:
            raise CrfdmError("the tagger has no sentence; call set or tag with one first")
        return self._features

    def _sentence(self) -> ChainScores:
        if self._scores is None:
            (self._scores,) = self.model.chain().scores_in_blocks(self._held())
        return self._scores

    def _posterior(self) -> ChainMarginals:
        if self._marginals is None:
            self._marginals = marginals(self._sentence(), count_edges=False)
        return self._marginals

    def _state(self, label: Any) -> int:
        if label not in self.model.labels:
            raise CrfdmError(f"the model has no label {label!r}")
        return self.model.labels.index(label)
