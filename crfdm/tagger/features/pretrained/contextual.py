"""A frozen encoder's hidden states as features."""

import threading
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfdm.base.container import Container, refusing_damage
from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import Corpus
from crfdm.data.passages import passage_bounds
from crfdm.tagger.features.pretrained.encoder import PLAIN_READING, Encoder, Halves, Reading
from crfdm.tagger.features.pretrained.hub import Origin
from crfdm.tagger.features.pretrained.standardising import Floats, Standardiser
from crfdm.tagger.features.pretrained.switches import restored_switch, saved_switches
from crfdm.tagger.features.pretrained.vector_cache import VectorCache

# PyTorch already uses every core, and transformers does not promise that a model may be shared.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(eq=False, repr=False)
class ContextualEmbedder:
    """A loaded model starts its encoder at first use, so that looking into it needs no PyTorch."""

    runs_own_threads = True

    origin: Origin
    layer: int
    width: int
    device: str | None = None
    standardiser: Standardiser | None = None  # set by the first text given to `vectors`
    encoder: Encoder | None = None
    caches_scores: bool = False  # whether `scores` uses the cache, as `vectors` always does
    reading: Reading = PLAIN_READING
    reads_passages: bool = False  # whether the encoder sees the sentences around each one

    @classmethod
    def open(
        cls, name: str, layer: int | None, device: str | None, reads_passages: bool = False
    ) -> "ContextualEmbedder":
        encoder = Encoder(Origin(name), layer, device)
        return cls(
            encoder.origin,
            encoder.layer,
            encoder.width,
            device,
            encoder=encoder,
            reading=encoder.reading,
            reads_passages=reads_passages,
        )

    @classmethod
    def restore(
        cls, container: Container, record: dict[str, Any], dense_weights: Floats
    ) -> "ContextualEmbedder":
        with refusing_damage(container.path):
            layer, width = record["layer"], len(dense_weights)
            if type(layer) is not int or layer < 0:
                raise ValueError("its encoder's layer is malformed")
            origin, standardiser = Origin.restore(record["origin"]), Standardiser.restore(container, width)
            reading = Reading(*(restored_switch(record, name) for name in Reading._fields))
            reads_passages = restored_switch(record, "reads_passages")
        return cls(
            origin, layer, width, standardiser=standardiser, reading=reading, reads_passages=reads_passages
        )

    def save(self, dense_weights: Floats) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        record = {"kind": "encoder", "origin": self.origin, "layer": self.layer}
        switches = saved_switches(**self.reading._asdict(), reads_passages=self.reads_passages)
        return record | switches, self._fitted().arrays()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"encoder": None}

    def with_encoder(self, name: str | None = None, device: str | None = None) -> "ContextualEmbedder":
        """A copy whose encoder is running, on `device`, and read from `name` if it has moved."""
        if self.encoder is not None and name is None and device in (None, self.device):
            return replace(self)
        encoder = Encoder(self.origin.elsewhere(name), self.layer, device or self.device, self.reading)
        if encoder.width != self.width:
            raise CrfdmError("this encoder does not fit the model, which may be damaged", encoder.origin.name)
        return replace(self, origin=encoder.origin, device=device or self.device, encoder=encoder)

    def vectors(self, corpus: Corpus) -> Floats:
        vectors = np.empty((corpus.token_count, self.width), np.float32)
        with _ONE_AT_A_TIME, closing(VectorCache()) as cache:
            for tokens, states in self._encoded(corpus, cache):
                vectors[tokens] = states
        if self.standardiser is None:
            self.standardiser = Standardiser.fit(vectors, np.ones(len(vectors), np.int64))
        return self.standardiser.apply(vectors)

    def scores(self, corpus: Corpus, dense_weights: Floats) -> Floats:
        scores = np.empty((corpus.token_count, dense_weights.shape[1]), np.float32)
        with _ONE_AT_A_TIME, closing(VectorCache()) if self.caches_scores else nullcontext() as cache:
            for tokens, states in self._encoded(corpus, cache):
                # einsum, because BLAS's threads would spin on the cores that PyTorch needs.
                vectors = self._fitted().apply(states.astype(np.float32))
                scores[tokens] = np.einsum("td,dp->tp", vectors, dense_weights)
        return scores

    def _encoded(self, corpus: Corpus, cache: VectorCache | None) -> Iterator[tuple[slice, Halves]]:
        bounds = corpus.offsets[passage_bounds(corpus)] if self.reads_passages else corpus.offsets
        return self._encoder().encode(corpus.columns[0], bounds, cache)

    def _encoder(self) -> Encoder:
        if self.encoder is None:
            self.encoder = self.with_encoder()._encoder()
        return self.encoder

    def _fitted(self) -> Standardiser:
        if self.standardiser is None:
            raise RuntimeError("vectors() must see the training text first")
        return self.standardiser
