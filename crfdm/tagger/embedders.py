"""From the options of `train` and `load` to the embedder that they ask for."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfdm.base.checks import check_range
from crfdm.base.container import Container, refusing_damage
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.data.corpus import Corpus
from crfdm.tagger.features.pretrained.contextual import ContextualEmbedder
from crfdm.tagger.features.pretrained.static import StaticEmbedder
from crfdm.tagger.learning.problem import Settings
from crfdm.tagger.model import ChainModel, Embedder

DEFAULT_MAX_WORDS = 200_000

# Attributes would fit the corpus before the vectors had learnt anything, so they are held back by dropout
# and small steps. With vectors and a large corpus a model no longer misses more than it invents.
_SMALL_CORPUS_TOKENS = 100_000
_SMALL_CORPUS_SGD = {"step": 0.1, "dropout": 0.3, "margin": 2.0, "c": 1.0}
_LARGE_CORPUS_SGD = {"step": 0.2, "dropout": 0.3, "margin": 4.0, "c": 10.0, "recall": 0.0}


def pretrained_settings(settings: Settings, corpus: Corpus) -> Settings:
    """Fill in what was left open of SGD's settings, for a model with standardised dense vectors."""
    if settings.algorithm != "sgd":
        return settings
    small = corpus.token_count < _SMALL_CORPUS_TOKENS
    defaults: dict[str, Any] = _SMALL_CORPUS_SGD if small else _LARGE_CORPUS_SGD
    chosen = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    dense_step, dense_dropout = (0.03, 0.1) if small else (0.02, 0.2)
    return replace(settings, dense_step=dense_step, dense_dropout=dense_dropout, **chosen)


def training_embedder(
    corpus: Corpus,
    earlier: ChainModel | None,
    *,
    vectors: StrPath | None = None,
    max_words: int | None = None,
    encoder: StrPath | None = None,
    layer: int | None = None,
    device: str | None = None,
) -> Embedder:
    """A new embedder, or that of the `earlier` model; then a name only says where its weights are now."""
    check_range("max_words", max_words, 1, whole=True)
    check_range("layer", layer, 0, whole=True)
    vectors, encoder = _name(vectors, "--vectors"), _name(encoder, "--encoder")
    if vectors and encoder:
        raise CrfdmError("--vectors and --encoder cannot be combined; an encoder has its own vectors")
    if corpus.token_count == 0:
        raise CrfdmError("there are no sentences to train on", corpus.place(0)[0])
    inherited = earlier.embedder if earlier else None
    if inherited is not None and (max_words, layer) != (None, None):
        raise CrfdmError("--init keeps the model's own words and layer; leave out --max-words and --layer")
    if isinstance(inherited, StaticEmbedder):
        if encoder:
            raise CrfdmError("--encoder cannot go on from a model with --vectors; leave out --init")
        return inherited.with_table(vectors)
    if isinstance(inherited, ContextualEmbedder):
        if vectors:
            raise CrfdmError("--vectors cannot go on from a model with --encoder; leave out --init")
        return inherited.with_encoder(encoder, device)
    if encoder and max_words is None:
        return ContextualEmbedder.open(encoder, None if layer is None else int(layer), device)
    if vectors and layer is None:
        static = StaticEmbedder.fit(vectors, int(max_words or DEFAULT_MAX_WORDS), corpus)
        if max_words is None or static.splitter.kind == "words":
            return static
    if layer is None or encoder:
        raise CrfdmError("--max-words applies to a file given to --vectors; leave it out")
    raise CrfdmError("--layer applies to --encoder; leave it out")


def load_embedder(
    container: Container, dense_weights: NDArray[np.float32], *, encoder: StrPath | None, device: str | None
) -> Embedder:
    """The embedder in a model file. An encoder starts now if it is named here, and else at first use."""
    record = container.metadata["embedder"]
    with refusing_damage(container.path):
        kind = record["kind"] if record else None
        restore = None if kind is None else _KINDS[kind].restore
    embedder = None if restore is None else restore(container, record, dense_weights)
    if isinstance(embedder, ContextualEmbedder):
        embedder.device = device
        return embedder if encoder is None else embedder.with_encoder(_name(encoder, "--encoder"))
    if embedder is None or encoder is not None:
        raise CrfdmError("this model was trained with no encoder; leave out --encoder", container.path)
    return embedder


def with_vector_cache(model: ChainModel) -> ChainModel:
    """The same model, but if it has an encoder, the text that it tags is cached as training text is."""
    if not isinstance(model.embedder, ContextualEmbedder):
        return model
    return replace(model, embedder=replace(model.embedder, caches_scores=True))


_KINDS: dict[str, type[StaticEmbedder | ContextualEmbedder]] = {
    "vectors": StaticEmbedder,
    "encoder": ContextualEmbedder,
}


def _name(source: StrPath | None, flag: str) -> str | None:
    if source is not None and not (isinstance(source, str | os.PathLike) and os.fspath(source)):
        raise CrfdmError(f"{flag} takes a model's name or a path, not {source!r:.40}")
    return None if source is None else os.fspath(source)
