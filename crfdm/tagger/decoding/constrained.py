"""Constrained decoding: labels that the user gave are kept, and doubtful chunks are dropped."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.errors import warn
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.given_spans import read_spans, span_labels, with_spans
from crfdm.data.labels.kept import chunks_around
from crfdm.data.labels.layers import chunks_of, spans_of
from crfdm.data.labels.schemes import UNKNOWN, Scheme, write_chunks
from crfdm.data.spans import SpanMask

if TYPE_CHECKING:
    from crfdm.data.forcing import Forced


class DecodedPath(NamedTuple):
    """One path through every sentence. `confidence` is each token's chunk's probability, if asked for."""

    labels: Column
    chunks: SpanMask
    confidence: NDArray[np.float64]


@dataclass(frozen=True)
class LabelConstraints:
    """What must stay is some tokens' `labels`, or whole `spans`, or both."""

    corpus: Corpus
    codec: LabelCodec
    labels: Column | None
    spans: SpanMask | None

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        codec: LabelCodec,
        forced: "Forced | None",
        *,
        keep_labels: bool,
        whole_spans: bool,
    ) -> "LabelConstraints":
        """Gather what must stay. A label that is kept wins over a forced match."""
        labels = corpus.required_labels() if keep_labels else None
        matches = forced.spans(corpus) if forced else []
        if labels is not None and matches:
            is_given = _is_given(labels)
            matches = [span for span in matches if not is_given[span.start : span.end].any()]
        spans = None
        if labels is not None and whole_spans and codec.scheme is not None:
            spans, labels = read_spans(labels), None
        if not matches:
            return cls(corpus, codec, labels, spans)
        spans = chunks_of([*matches, *(spans_of(spans) if spans else ())], corpus.token_count)
        if codec.scheme is not None:
            return cls(corpus, codec, labels, spans)
        classes = Column([UNKNOWN, *spans.types], spans.kind + np.int32(1))
        return cls(corpus, codec, labels.overlaid(spans.kind >= 0, classes) if labels else classes, None)

    @property
    def given(self) -> Column | None:
        """The labels that decoding must agree with."""
        if self.spans is None or self.codec.scheme is None:
            return self.labels
        around = span_labels(self.spans, self.corpus.offsets, self.codec.scheme, self.codec.types)
        return around.overlaid(_is_given(self.labels), self.labels) if self.labels else around

    def applied(self, best: DecodedPath, min_confidence: float | None) -> DecodedPath:
        """Lay what must stay over the best path, and drop its doubtful chunks."""
        known = np.zeros(self.corpus.token_count, bool)
        if self.labels is not None:
            known = _has_one_label(self.labels, self.codec)
        kept = known
        if self.spans is not None and self.codec.scheme is not None:
            best = _with_spans(best, self.spans, self.corpus, self.codec.scheme)
            kept = known | (self.spans.kind >= 0)
        if min_confidence:
            best = _without_doubtful(best, self.codec, self.corpus, min_confidence, kept)
        return best if self.labels is None else _with_known(best, self.labels, self.corpus, self.codec, known)


def _is_given(labels: Column) -> NDArray[np.bool_]:
    return labels.where(lambda label: label != UNKNOWN)


def _without_doubtful(
    path: DecodedPath, codec: LabelCodec, corpus: Corpus, least: float, kept: NDArray[np.bool_]
) -> DecodedPath:
    """Put doubtful chunks that hold no `kept` token outside, or make them unknown if there is no outside."""
    types, kind, begins, ends = path.chunks
    number, inside = np.cumsum(begins), kind >= 0
    dropped = (path.confidence < least) & inside & ~np.isin(number, number[kept & inside])
    chunks = SpanMask(types, np.where(dropped, np.int32(-1), kind), begins & ~dropped, ends & ~dropped)
    if codec.scheme is None or codec.scheme.outside is None:
        return DecodedPath(path.labels.with_label(dropped, UNKNOWN), chunks, path.confidence)
    return DecodedPath(write_chunks(chunks, corpus.offsets, codec.scheme), chunks, path.confidence)


def _with_spans(path: DecodedPath, spans: SpanMask, corpus: Corpus, scheme: Scheme) -> DecodedPath:
    """Lay the given spans over a path. Each is certain, unless it has a choice of types."""
    chunks = with_spans(path.chunks, spans)
    certain = np.array([*("|" not in kind for kind in spans.types), False])[spans.kind]
    return DecodedPath(
        write_chunks(chunks, corpus.offsets, scheme), chunks, np.where(certain, 1, path.confidence)
    )


def _has_one_label(given: Column, codec: LabelCodec) -> NDArray[np.bool_]:
    classes = set(codec.states)
    return given.where(
        lambda label: label in classes or "=" in label or not (label == UNKNOWN or "|" in label)
    )


def _with_known(
    path: DecodedPath, given: Column, corpus: Corpus, codec: LabelCodec, kept: NDArray[np.bool_]
) -> DecodedPath:
    """Put back each given label, even one that the model has never seen, unless that would be ill-formed."""
    labels = path.labels.overlaid(kept, given)
    if codec.scheme is None:
        classes = set(codec.states)
        shown = kept | (path.chunks.kind >= 0)
        chunks = SpanMask(labels.values, np.where(shown, labels.ids, np.int32(-1)), shown, shown)
        unseen = given.where(lambda label: label not in classes)
        return DecodedPath(labels, chunks, np.where(kept & unseen, 1, path.confidence))
    chunks = chunks_around(given, path.chunks, corpus.offsets, codec.scheme)
    labels = labels.overlaid(chunks.kind >= 0, write_chunks(chunks, corpus.offsets, codec.scheme))
    if (rewritten := kept & given.differs(labels)).any():
        token = int(rewritten.argmax())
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
    return DecodedPath(labels, chunks, np.where(chunks.kind >= 0, least[number], path.confidence))
