"""The best path, amended: labels that the user gave are kept, and doubtful chunks are dropped."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.errors import warn
from crfdm.data.codec import LabelCodec
from crfdm.data.corpus import Column, Corpus
from crfdm.data.given_spans import read_spans, span_labels, with_spans
from crfdm.data.kept_labels import chunks_around
from crfdm.data.schemes import UNKNOWN, Chunks, Scheme, write_chunks


class Labelling(NamedTuple):
    """One path through every sentence. `confidence` is each token's chunk's probability, if asked for."""

    labels: Column
    chunks: Chunks
    confidence: NDArray[np.float64]


@dataclass(frozen=True)
class Amender:
    """`given` has the labels that decoding must agree with, and `spans` the same as whole spans."""

    corpus: Corpus
    codec: LabelCodec
    given: Column | None
    spans: Chunks | None

    @classmethod
    def of(cls, corpus: Corpus, codec: LabelCodec, *, keep_labels: bool, whole_spans: bool) -> "Amender":
        given = corpus.required_labels() if keep_labels else None
        if given is None or not whole_spans or codec.scheme is None:
            return cls(corpus, codec, given, None)
        spans = read_spans(given)
        return cls(corpus, codec, span_labels(spans, corpus.offsets, codec.scheme, codec.types), spans)

    def amended(self, best: Labelling, min_confidence: float | None) -> Labelling:
        corpus, codec, given, spans = self.corpus, self.codec, self.given, self.spans
        kept = np.zeros(corpus.token_count, bool)
        if spans is not None and codec.scheme is not None:
            best, kept = _with_spans(best, spans, corpus, codec.scheme), spans.kind >= 0
        elif given is not None:
            kept = _has_one_label(given, codec)
        if min_confidence:
            best = _without_doubtful(best, codec, corpus, min_confidence, kept)
        return _with_known(best, corpus, codec, kept) if given is not None and spans is None else best


def replaced(column: Column, where: NDArray[np.bool_], label: str) -> Column:
    return Column([*column.values, label], np.where(where, np.int32(len(column.values)), column.ids))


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
