"""The best labels with whatever else was asked for: confidences, marginals and the runners-up."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.checks import check_range
from crfdm.base.errors import warn
from crfdm.data.codec import LabelCodec
from crfdm.data.corpus import Column, Corpus
from crfdm.data.given_spans import read_spans, span_labels, with_spans
from crfdm.data.kept_labels import chunks_around
from crfdm.data.schemes import UNKNOWN, Chunks, Scheme, write_chunks
from crfdm.inference import chain
from crfdm.inference.chain.nbest import nbest
from crfdm.tagger.model import ChainModel
from crfdm.tagger.probabilities import LabelMarginals, chunk_confidence, tempered


@dataclass(frozen=True)
class Wanted:
    """`entities` asks for the confidence of chunks, and `confidence` for that of outside tokens too.

    With `whole_spans`, the labels to keep are spans in IOB2, and none may grow.
    """

    keep_labels: bool = False
    whole_spans: bool = False
    min_confidence: float | None = None
    entities: bool = False
    confidence: bool = False
    marginals: bool = False
    nbest: int | None = None

    def __post_init__(self) -> None:
        check_range("the least confidence", self.min_confidence, 0, 1)
        check_range("the number of best paths", self.nbest, 1, limits.PATHS, whole=True)


class Labelling(NamedTuple):
    """One path through every sentence. `confidence` is each token's chunk's probability, if asked for."""

    labels: Column
    chunks: Chunks
    confidence: NDArray[np.float64]


class Prediction(NamedTuple):
    """ranked[r] has probability probabilities[s, r] in sentence s, which is NaN once paths run out."""

    best: Labelling
    marginal_labels: list[str]
    marginals: NDArray[np.float32]
    ranked: list[Labelling]
    probabilities: NDArray[np.float64]


def decode(model: ChainModel, corpus: Corpus, wanted: Wanted) -> Prediction:
    """Label a corpus. Probabilities are at the model's temperature, and given any labels that are kept."""
    codec, count = model.codec, wanted.nbest or 0
    label_marginals = LabelMarginals(codec) if wanted.marginals else None
    names = label_marginals.labels if label_marginals else []
    given, spans = corpus.required_labels() if wanted.keep_labels else None, None
    if given is not None and wanted.whole_spans and codec.scheme is not None:
        spans = read_spans(given)
        given = span_labels(spans, corpus.offsets, codec.scheme, codec.types)
    known = None if given is None else codec.encode(given, corpus.offsets)
    # Row 0 is the best path, and the ranked ones follow.
    states = np.zeros((1 + count, corpus.token_count), np.int32)
    confidence = np.ones(states.shape)
    marginals = np.zeros((corpus.token_count, len(names)), np.float32)
    probabilities = np.zeros((len(corpus), count))
    tokens, sentences = slice(0), slice(0)
    for scores in model.scores_in_parts(corpus):
        tokens = slice(tokens.stop, tokens.stop + len(scores.unary))
        sentences = slice(sentences.stop, sentences.stop + len(scores.offsets) - 1)
        if known is not None:
            _forbid_others(scores, known[0][tokens], known[1])
        states[0, tokens] = chain.argmax(scores)
        soft = tempered(scores, model.temperature)
        if count:
            paths = nbest(scores, count)
            states[1:, tokens] = paths.labels
            logs = paths.scores / model.temperature - chain.log_partition(soft)[:, None]
            probabilities[sentences] = np.where(logs > -np.inf, np.exp(np.minimum(logs, 0)), np.nan)
        if label_marginals:
            marginals[tokens] = label_marginals.of(soft)
        if wanted.entities or wanted.confidence or wanted.min_confidence:
            for rank in range(len(states) if wanted.entities else 1):
                chunks = codec.chunks(states[rank, tokens], scores.offsets)
                confidence[rank, tokens] = chunk_confidence(codec, soft, chunks, outside=wanted.confidence)
    best, *ranked = (
        Labelling(codec.decode(path, corpus.offsets), codec.chunks(path, corpus.offsets), sure)
        for path, sure in zip(states, confidence, strict=True)
    )
    kept = np.zeros(corpus.token_count, bool)
    if spans is not None and codec.scheme is not None:
        best, kept = _with_spans(best, spans, corpus, codec.scheme), spans.kind >= 0
    elif given is not None:
        kept = _has_one_label(given, codec)
    if wanted.min_confidence:
        best = _without_doubtful(best, codec, corpus, wanted.min_confidence, kept)
    if given is not None and spans is None:
        best = _with_known(best, corpus, codec, kept)
    return Prediction(best, names, marginals, ranked, probabilities)


def replaced(column: Column, where: NDArray[np.bool_], label: str) -> Column:
    return Column([*column.values, label], np.where(where, np.int32(len(column.values)), column.ids))


def _forbid_others(scores: chain.ChainScores, states: NDArray[np.int32], choices: NDArray[np.bool_]) -> None:
    allowed = states[:, None] == np.arange(choices.shape[1])
    allowed[states < 0] = choices[-1 - states[states < 0]]
    scores.unary[:, : choices.shape[1]][~allowed] = -np.inf


def _without_doubtful(
    path: Labelling, codec: LabelCodec, corpus: Corpus, least: float, kept: NDArray[np.bool_]
) -> Labelling:
    """Doubtful chunks that hold no `kept` token become outside, or unknown where there is no outside."""
    types, kind, begins, ends = path.chunks
    number, inside = np.cumsum(begins), kind >= 0
    dropped = (path.confidence < least) & inside & ~np.isin(number, number[kept & inside])
    chunks = Chunks(types, np.where(dropped, np.int32(-1), kind), begins & ~dropped, ends & ~dropped)
    if codec.scheme is None or codec.scheme.outside is None:
        return Labelling(replaced(path.labels, dropped, UNKNOWN), chunks, path.confidence)
    return Labelling(write_chunks(chunks, corpus.offsets, codec.scheme), chunks, path.confidence)


def _with_spans(path: Labelling, spans: Chunks, corpus: Corpus, scheme: Scheme) -> Labelling:
    """A given span is certain, but for a choice of types."""
    chunks = with_spans(path.chunks, spans)
    certain = np.array([*("|" not in kind for kind in spans.types), False])[spans.kind]
    return Labelling(
        write_chunks(chunks, corpus.offsets, scheme), chunks, np.where(certain, 1, path.confidence)
    )


def _has_one_label(given: Column, codec: LabelCodec) -> NDArray[np.bool_]:
    classes = set(codec.states)
    is_one = [
        label in classes or "=" in label or not (label == UNKNOWN or "|" in label) for label in given.values
    ]
    return np.array(is_one, bool)[given.ids]


def _with_known(path: Labelling, corpus: Corpus, codec: LabelCodec, kept: NDArray[np.bool_]) -> Labelling:
    """A given label stays, even if the model has never seen it, unless that would be ill-formed."""
    given, classes = corpus.required_labels(), set(codec.states)
    labels = _either(kept, given, path.labels)
    if codec.scheme is None:
        shown = kept | (path.chunks.kind >= 0)
        chunks = Chunks(labels.values, np.where(shown, labels.ids, np.int32(-1)), shown, shown)
        unseen = np.array([label not in classes for label in given.values], bool)[given.ids]
        return Labelling(labels, chunks, np.where(kept & unseen, 1, path.confidence))
    chunks = chunks_around(given, path.chunks, corpus.offsets, codec.scheme)
    labels = _either(chunks.kind >= 0, write_chunks(chunks, corpus.offsets, codec.scheme), labels)
    before, after = np.split(Column.join([given, labels]).ids, 2)
    for token in np.flatnonzero(kept & (before != after))[:1].tolist():
        old, new = (column.values[column.ids[token]] for column in (given, labels))
        warn(
            f"{old!r:.40} is ill-formed here in {codec.scheme.name}, so it becomes {new!r:.40}",
            *corpus.place(token),
        )
    # A chunk that the model did not propose is as sure as the least sure of its decoded tokens.
    changed = (chunks.kind != path.chunks.kind) & (chunks.kind >= 0)
    number, least = np.cumsum(chunks.begins), np.ones(corpus.token_count + 1)
    decoded = (chunks.kind >= 0) & ~(kept & changed)
    np.minimum.at(least, number[decoded], path.confidence[decoded])
    return Labelling(labels, chunks, np.where(chunks.kind >= 0, least[number], path.confidence))


def _either(where: NDArray[np.bool_], chosen: Column, other: Column) -> Column:
    ids = np.where(where, chosen.ids + np.int32(len(other.values)), other.ids)
    return Column([*other.values, *chosen.values], ids)
