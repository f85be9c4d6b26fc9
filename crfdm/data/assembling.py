"""From documents, with their spans or their tokens, to a corpus."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from crfdm.base import limits
from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.checks import is_text
from crfdm.base.errors import CrfdmError, warn
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus
from crfdm.data.documents import Document, Documents, TokenSentence
from crfdm.data.labels.layers import iob2_tags, longest_first, parted
from crfdm.data.labels.schemes import UNKNOWN
from crfdm.data.spans import Span
from crfdm.data.tokenization.characters import LOWER, is_inside_word
from crfdm.data.tokenization.tokenizer import Tokenizer, with_text

_SPANS_LISTED = 50


def tokenize_documents(
    documents: Sequence[Document], tokenizer: Tokenizer, spans: Sequence[Sequence[Span]] | None = None
) -> Corpus:
    """Return the documents' text as unlabelled sentences. Only `spans` can steer the tokeniser."""
    corpus = tokenizer.split([document.text or "" for document in documents], spans)
    placed = replace(corpus.required_documents(), items=documents)
    lines = np.array([document.line or 1 for document in documents], np.int32)
    sources = _sources([document.path for document in documents], placed.bounds)
    return replace(corpus, documents=placed, lines=np.repeat(lines, np.diff(placed.bounds)), sources=sources)


def tokenize_at_spans(
    sides: Sequence[Sequence[Document]], tokenizer: Tokenizer, *, nested: bool
) -> list[Corpus]:
    """Return several markings of the same texts as labelled corpora with the same tokens and sentences.

    A token ends wherever a span does, and no sentence ends inside a span.
    """
    marked_spans = [[span for one in same for span in one.spans] for same in zip(*sides, strict=True)]
    corpus = _with_own_lines(tokenize_documents(sides[0], tokenizer, marked_spans))
    placed = corpus.required_documents()
    spans = [_in_tokens(replace(placed, items=side)) for side in sides]
    corpora = []
    for side, own in zip(sides, spans, strict=True):
        is_open = np.array([not document.is_complete for document in side], np.int32)
        outside = Column(["O", UNKNOWN], np.repeat(is_open, np.diff(placed.bounds)))
        marked = replace(corpus, documents=replace(placed, items=side))
        corpora.append(_with_spans(marked, own, outside, nested))
    return corpora


def _with_own_lines(corpus: Corpus) -> Corpus:
    """Where a text is a whole file, as in brat, give each token its own line of that file."""
    placed, lines = corpus.required_documents(), corpus.lines
    assert lines is not None
    for document, (first, end) in zip(placed, pairwise(placed.bounds.tolist()), strict=True):
        if document.path and document.line is None:
            ends = [found.start() for found in re.finditer("\n", document.text or "")]
            lines[first:end] += np.searchsorted(ends, placed.places()[0][first:end])
    return corpus


def warn_of_cut_words(documents: Sequence[Document]) -> None:
    """Warn of spans that end inside a word, which is often a sign that all offsets have slipped."""
    found = [(document, span) for document in documents for span in _cutting_words(document)]
    if found:
        document, (start, end, label) = found[0]
        warn(
            f"{counted(len(found), 'span has', 'spans have')} an end inside a word; "
            "unless that is meant, check the offsets. "
            f"The first is {start}-{end} {label}, {(document.text or '')[start:end]!r:.60}",
            document.path,
            document.line,
        )


def _cutting_words(document: Document) -> list[Span]:
    """Return the spans with an end between two small letters. In scripts with no capitals that is usual."""
    text = document.text or ""
    return [
        span
        for span in document.spans
        if any(text[end - 1 : end + 1].islower() and is_inside_word(text, end, [LOWER]) for end in span[:2])
    ]


def join_tokens(documents: Sequence[Document], *, labeled: bool, nested: bool = False) -> Corpus:
    """Make a corpus of documents whose sentences all have the same numbers of columns and of labels."""
    sentences = [sentence for document in documents for sentence in document.sentences if sentence.lines]
    bounds = offsets_of([one.token_count for one in documents])
    items = [
        Document(name=one.name, fields=one.fields, path=one.path, records=one.records) for one in documents
    ]

    def joined(side: Callable[[TokenSentence], Sequence[Sequence[str]]]) -> list[Column]:
        return [
            Column.of(cell for run in runs for cell in run)
            for runs in zip(*map(side, sentences), strict=True)
        ]

    corpus = Corpus(
        tuple(joined(lambda sentence: sentence.columns)) or (Column.of([]),),
        offsets_of([len(sentence.lines) for sentence in sentences]),
        lines=np.array([line for sentence in sentences for line in sentence.lines], np.int32),
        sources=_sources([document.path for document in documents], bounds),
        documents=Documents(items, bounds),
    )
    too_long = np.flatnonzero(np.diff(corpus.offsets) > limits.SENTENCE_TOKENS)
    if len(too_long):
        message = f"more than the limit of {limits.SENTENCE_TOKENS:,} tokens; split the sentence"
        raise CrfdmError(message, *corpus.place(int(corpus.offsets[too_long[0]])))
    if not labeled:
        return corpus
    if layers := joined(lambda sentence: sentence.labels):
        return corpus.with_layers(layers)
    firsts = zip(sentences, corpus.offsets.tolist(), strict=False)
    spans = [
        Span(first + start, first + end, label) for own, first in firsts for start, end, label in own.spans
    ]
    return _with_spans(corpus, spans, Column(["O"], np.zeros(corpus.token_count, np.int32)), nested)


def with_own_text(corpus: Corpus) -> Corpus:
    """As `with_text`, but the "text" of a record of tokens serves where it has them all in order."""
    corpus = with_text(corpus)
    documents = corpus.required_documents()
    items, (starts, ends) = list(documents), map(np.copy, documents.places())
    for number, document in enumerate(documents):
        text, (low, high) = (document.fields or {}).get("text"), documents.bounds[number : number + 2]
        if isinstance(text, str) and text != document.text and is_text(text):
            tokens = corpus.columns[0].take(np.arange(low, high)).strings()
            if places := _places_in(text, tokens):
                items[number] = document._replace(text=text)
                starts[low:high], ends[low:high] = zip(*places, strict=True)
    return replace(corpus, documents=Documents(items, documents.bounds, starts, ends))


def _places_in(text: str, tokens: list[str]) -> list[tuple[int, int]]:
    """Each token's start and end, or nothing if one is missing."""
    places, end = [], 0
    for token in tokens:
        if (start := text.find(token, end)) < 0:
            return []
        places.append((start, end := start + len(token)))
    return places


def _sources(paths: Sequence[str | None], bounds: Indices) -> tuple[tuple[int, str], ...]:
    changes = zip(bounds.tolist(), paths, [None, *paths], strict=False)
    return tuple((first, path) for first, path, before in changes if path and path != before)


def _in_tokens(documents: Documents) -> list[Span]:
    """Every document's spans, in tokens from the start of the corpus."""
    spans, (starts, _), bounds = [], documents.places(), documents.bounds.tolist()
    for document, low, high in zip(documents, bounds, bounds[1:], strict=False):
        tokens = low + starts[low:high].searchsorted([span[:2] for span in document.spans])
        for span, (first, after) in zip(document.spans, tokens.tolist(), strict=True):
            if first == after:
                message = f"the span {span.start}-{span.end} holds only spaces; check its offsets"
                raise CrfdmError(message, document.path, document.line)
            spans.append(Span(first, after, span.label))
    return spans


def _with_spans(corpus: Corpus, spans: list[Span], outside: Column, nested: bool) -> Corpus:
    """Label the corpus. Of two overlapping spans the longer comes first, and the other only if `nested`."""
    kept, left = parted(longest_first(spans))
    layers = [iob2_tags(kept, outside)]
    while left and nested:
        if len(layers) == limits.LAYERS:
            message = f"spans nest deeper here than the limit of {limits.LAYERS} layers; remove some"
            raise CrfdmError(message, *corpus.place(left[0].start))
        kept, left = parted(left)
        layers.append(iob2_tags(kept, outside))
    if left:
        lines = [_described(corpus, span) for span in sorted(left)[:_SPANS_LISTED]]
        lines += [f"and {len(left) - _SPANS_LISTED:,} more"] if left[_SPANS_LISTED:] else []
        message = (
            f"left out {counted(len(left), 'span')} that a longer or earlier one overlaps; "
            "`nested=True` keeps them"
        )
        warn("\n  ".join([message, *lines]), corpus.place(min(left).start)[0])
    return corpus.with_layers(layers)


def _described(corpus: Corpus, span: Span) -> str:
    documents, (path, line) = corpus.required_documents(), corpus.place(span.start)
    if not documents.has_text:
        words = " ".join(corpus.columns[0].take(np.arange(span.start, span.end)).strings())
        return f"{path}:{line}: {span.label}, {words!r:.60}"
    start, end = int(documents.places()[0][span.start]), int(documents.places()[1][span.end - 1])
    text = documents[int(documents.homes(np.array(span.start)))].text or ""
    return f"{path}:{line}: {start}-{end} {span.label}, {text[start:end]!r:.60}"
