"""A corpus's labels once they have been read: checked, and several columns made layers or one joint label."""

from dataclasses import replace

from crfdm.base.errors import CrfdmError, warn
from crfdm.data.corpus import Column, Corpus
from crfdm.data.joint_labels import joined_labels
from crfdm.data.layers import scheme_of
from crfdm.data.schemes import with_typed_insides
from crfdm.io.columns.plausibility import check_labelled, has_chunk_tags, warn_of_likelier_labels
from crfdm.io.request import Request


def vetted(corpus: Corpus, request: Request) -> Corpus:
    """Check one file's labels. Among chunk tags, a CoNLL-U word without the label's key is outside."""
    if not len(corpus):
        return corpus
    layers = list(corpus.layers)
    if isinstance(corpus.layout.label, str) and any("_" in layer.values for layer in layers):
        filled = [layer.respelt(lambda value: "O" if value == "_" else value) for layer in layers]
        if has_chunk_tags(Column.join(filled)):
            corpus = corpus.with_layers(filled)
    check_labelled(corpus)
    if corpus.layout.format in ("columns", "csv") and not request.label_columns and request.like is None:
        warn_of_likelier_labels(corpus)
    return corpus


def vetted_for_rewriting(corpus: Corpus, request: Request) -> Corpus:
    """As `vetted`, but `_` stays as it is, and what could not be trained on can still be rewritten."""
    try:
        vetted(corpus, request)
    except CrfdmError as error:
        warn(str(error))
    return _with_typed_insides(corpus)


def settled_labels(corpus: Corpus) -> Corpus:
    """Several columns of chunk tags stay layers, and any others become one label."""
    corpus = _with_typed_insides(corpus)
    if not corpus.further_layers or scheme_of(corpus.layers, corpus.offsets) is not None:
        return corpus
    return replace(corpus, label_column=joined_labels(corpus), further_layers=())


def _with_typed_insides(corpus: Corpus) -> Corpus:
    """CRF++'s labels are only strings, so a file that is read as it reads one keeps them."""
    if corpus.layout.format == "crfpp":
        return corpus
    return corpus.with_layers([with_typed_insides(layer, corpus.offsets) for layer in corpus.layers])
