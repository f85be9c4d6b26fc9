"""From a corpus back to documents, with their text and their spans."""

from collections.abc import Iterator, Sequence

import numpy as np

from crfdm.data.assembling import with_own_text
from crfdm.data.corpus import Corpus
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.data.documents import Document
from crfdm.data.labels.layers import by_run, spans_in
from crfdm.data.labels.schemes import UNKNOWN, Scheme, known_tokens, next_of, previous_of
from crfdm.data.spans import Span


def as_documents(text: CorpusBlocks) -> Iterator[Document]:
    """Yield the documents with their text and spans. Without text, the tokens joined by spaces serve.

    A run of tokens whose labels are not known is a span of `?`. In a text with no labels, none is known.
    """
    held: list[Document] = []
    for block, goes_on in text.with_continuations():
        documents = list(spanned_documents(block, text.scheme))
        if not block.layers:
            documents = [document._replace(is_complete=False) for document in documents]
        if goes_on:
            begun, rest = held.pop(), documents[0]
            shift = len(begun.text or "") + 1
            moved = [Span(start + shift, end + shift, label) for start, end, label in rest.spans]
            documents[0] = begun._replace(text=f"{begun.text} {rest.text}", spans=[*begun.spans, *moved])
        yield from held + documents[:-1]
        held = documents[-1:]
    yield from held


def spanned_documents(corpus: Corpus, scheme: Scheme | None) -> Sequence[Document]:
    if corpus.documents is not None and corpus.documents.has_text:
        return corpus.documents.items
    return with_spans_of_labels(corpus, scheme)


def with_spans_of_labels(corpus: Corpus, scheme: Scheme | None) -> list[Document]:
    """Return the documents with the spans that the tokens' labels mark, in place of any others."""
    documents = with_own_text(corpus).required_documents()
    starts, ends = (side.tolist() for side in documents.places())
    found = by_run(_token_spans(corpus, scheme), documents.bounds)
    return [
        document._replace(
            spans=[Span(starts[low + first], ends[low + after - 1], label) for first, after, label in own]
        )
        for document, own, low in zip(documents, found, documents.bounds.tolist(), strict=False)
    ]


def _token_spans(corpus: Corpus, scheme: Scheme | None) -> Iterator[Span]:
    """With plain classes, each token is a span."""
    if scheme is None:
        yield from (Span(t, t + 1, label) for one in corpus.layers for t, label in enumerate(one.strings()))
        return
    yield from (span for layer in spans_in(corpus, scheme) for span in layer)
    unknown = ~np.all([known_tokens(layer, scheme) for layer in corpus.layers], axis=0)
    firsts = np.flatnonzero(unknown & ~previous_of(unknown, corpus.offsets, False)).tolist()
    lasts = np.flatnonzero(unknown & ~next_of(unknown, corpus.offsets, False)).tolist()
    yield from (Span(first, last + 1, UNKNOWN) for first, last in zip(firsts, lasts, strict=True))
