"""Labelled text in the tokens and the labels of a model that already exists.

A file of spans is read without the model: its text becomes words, and its spans become tags such as `B-X`.
"""

from dataclasses import replace

import numpy as np

from crfdm.base.errors import CrfdmError
from crfdm.data.assembling import tokenize_at_spans, tokenize_documents
from crfdm.data.corpus import Corpus
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.grammar import IOB_PREFIXES
from crfdm.data.labels.layers import spans_by_layer
from crfdm.data.labels.schemes import UNKNOWN, UNTYPED, used_labels
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.io.formats import SPAN_FORMATS
from crfdm.tagger.model.chain import TemplateModel


def as_model_reads(corpus: Corpus, model: TemplateModel | None) -> Corpus:
    """Text to learn from, for training that goes on from a `model` or starts afresh."""
    if model is None:
        return _with_bare_tags(corpus, [])
    corpus = _retokenized(corpus, model.tokenizer())
    require_token_spans(corpus, model.codec)
    if not _foreign_tags(corpus, model.codec):
        return _with_bare_tags(corpus, model.codec.states)

    def plain(label: str) -> str:
        if label in model.codec.states:
            return label
        return UNKNOWN if label == "O" else "|".join(part.removeprefix("B-") for part in label.split("|"))

    return corpus.with_layers([layer.respelt(plain) for layer in corpus.layers])


def require_token_spans(corpus: Corpus, codec: LabelCodec) -> None:
    """A span of one token is that token's class. A longer one could be one token of the model's or many."""
    if label := next((tag for tag in _foreign_tags(corpus, codec) if tag.startswith("I-")), None):
        labels = corpus.required_labels()
        raise CrfdmError(
            f"the model gives each token a plain class, but this {label[2:]!r:.40} is a span of several "
            "tokens; give a token and its class on each line, as crfdm tag writes them in columns",
            *corpus.place(int(np.argmax(labels.ids == labels.values.index(label)))),
        )


def _foreign_tags(corpus: Corpus, codec: LabelCodec) -> list[str]:
    """The chunk tags that a model of plain classes cannot mean. CRF++'s classes may be chunk tags."""
    if codec.scheme is not None or corpus.label_column is None:
        return []
    states = set(codec.states)
    has_tags = any(state.startswith(IOB_PREFIXES) for state in states)
    tags = (label for label in used_labels(corpus.label_column) if label.startswith(IOB_PREFIXES))
    return [tag for tag in tags if tag not in states and (tag[2:] in states or not has_tags)]


def _retokenized(corpus: Corpus, tokenizer: Tokenizer) -> Corpus:
    """Tokenise documents again at their spans, unless the labels have been changed from what those say."""
    documents = corpus.documents
    if documents is None or not (documents.has_text and corpus.layers and len(corpus.columns) == 1):
        return corpus
    if corpus.layout.format not in SPAN_FORMATS:
        return corpus
    tokens = tokenize_documents(documents.items, tokenizer, [one.spans for one in documents]).columns[0]
    if tokens.strings() == corpus.columns[0].strings():
        return corpus
    [fresh] = tokenize_at_spans([documents.items], tokenizer, nested=bool(corpus.further_layers))
    return replace(fresh, layout=corpus.layout) if _marks(fresh) == _marks(corpus) else corpus


def _marks(corpus: Corpus) -> set[tuple[int | str, ...]]:
    """Return each entity's document, characters and type, and which documents have O or unknown labels."""
    documents, labels = corpus.required_documents(), corpus.required_labels().strings()
    homes, (starts, ends) = documents.homes(np.arange(corpus.token_count)).tolist(), documents.places()
    spans = (span for layer in spans_by_layer(corpus) for span in layer)
    entities = ((homes[first], starts[first], ends[after - 1], kind) for first, after, kind in spans)
    return {*entities, *(pair for pair in zip(homes, labels, strict=True) if pair[1] in ("O", UNKNOWN))}


def _with_bare_tags(corpus: Corpus, states: list[str]) -> Corpus:
    """Beside bare tags such as `B`, in the model or the text, a span called `chunk` is one of theirs."""
    suffix, labels = f"-{UNTYPED}", {label for layer in corpus.layers for label in layer.values}
    has_bare, has_named = "B" in labels or "B" in states, f"B{suffix}" in labels
    if not (has_bare and has_named) or any(state.endswith(suffix) for state in states):
        return corpus
    bare = {f"{role}{suffix}": role for role in "BI"}
    return corpus.with_layers([layer.respelt(lambda tag: bare.get(tag, tag)) for layer in corpus.layers])
