"""Writing JSON lines."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from crfdm.data.corpus import Corpus
from crfdm.data.documents import Document, Span
from crfdm.data.layers import by_run, spans_in
from crfdm.data.parts import CorpusParts, as_parts
from crfdm.data.schemes import Scheme
from crfdm.data.tokenizer import with_text

# JSON allows these bare, but a terminal obeys them or a reader takes them for line ends.
_ESCAPED = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False)


def json_line(fields: dict[str, Any]) -> str:
    """One line of a file, with other scripts left readable."""
    return _ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", _ENCODER.encode(fields)) + "\n"


def sentence_lines(text: Corpus | CorpusParts) -> Iterator[str]:
    """A line a sentence, with `tokens`, any further `columns`, any `tags`, and `layers` of further tags.

    Where the tags spell entities, a line also has the tokens joined by spaces as `text`, and `entities` with
    character offsets. Sentences of a document of several share their `document`.
    """
    parts, number = as_parts(text), 0
    scheme, is_named = parts.scheme if parts.depth else None, 1 < parts.document_count < len(parts)
    for part, goes_on in parts.with_continuations():
        documents, number = part.required_documents(), number - goes_on
        homes = documents.homes(part.offsets[:-1]).tolist() if is_named else []
        yield from _sentence_lines(
            part, scheme, [documents[home].name or number + home + 1 for home in homes]
        )
        number += len(documents)


def _sentence_lines(corpus: Corpus, scheme: Scheme | None, homes: Sequence[str | int]) -> Iterator[str]:
    others, layers = (
        [column.split(corpus.offsets) for column in part] for part in (corpus.columns[1:], corpus.layers)
    )
    texts = _documents(replace(corpus, documents=None), scheme) if scheme else []
    for index, tokens in enumerate(corpus.tokens):
        fields: dict[str, Any] = {"tokens": tokens}
        if others:
            fields["columns"] = [column[index] for column in others]
        if layers:
            fields["tags"] = layers[0][index]
        if layers[1:]:
            fields["layers"] = [layer[index] for layer in layers[1:]]
        if texts:
            fields |= _text_fields(texts[index])
        if homes:
            fields["document"] = homes[index]
        yield json_line(fields)


def document_line(document: Document) -> str:
    """Spans among unknown tokens are written as Prodigy writes them, so that they read back as such."""
    fields = own_fields(document) | _text_fields(document)
    if not document.is_complete:
        fields |= {"spans": fields.pop("entities"), "_is_binary": True}
    return json_line(fields)


def own_fields(document: Document) -> dict[str, Any]:
    """The fields of the document's record, or if it came from none, its name as `id`."""
    return dict(document.fields or ({} if document.name is None else {"id": document.name}))


def as_documents(text: CorpusParts) -> Iterator[Document]:
    """The documents with their text and spans. Without text, the tokens joined by spaces serve."""
    held: list[Document] = []
    for part, goes_on in text.with_continuations():
        documents = list(_documents(part, text.scheme))
        if goes_on:
            begun, rest = held.pop(), documents[0]
            shift = len(begun.text or "") + 1
            spans = [
                *begun.spans,
                *(Span(start + shift, end + shift, label) for start, end, label in rest.spans),
            ]
            documents[0] = begun._replace(text=f"{begun.text} {rest.text}", spans=spans)
        yield from held + documents[:-1]
        held = documents[-1:]
    yield from held


def _documents(corpus: Corpus, scheme: Scheme | None) -> Sequence[Document]:
    if corpus.documents is not None and corpus.documents.has_text:
        return corpus.documents.items
    documents = with_text(corpus).required_documents()
    starts, ends = (side.tolist() for side in documents.places())
    found = by_run((span for layer in spans_in(corpus, scheme) for span in layer), documents.bounds)
    return [
        document._replace(
            spans=[Span(starts[low + first], ends[low + after - 1], label) for first, after, label in own]
        )
        for document, own, low in zip(documents, found, documents.bounds.tolist(), strict=False)
    ]


def _text_fields(document: Document) -> dict[str, Any]:
    text = document.text or ""
    return {
        "text": text,
        "entities": [{**span._asdict(), "text": text[span.start : span.end]} for span in document.spans],
    }
