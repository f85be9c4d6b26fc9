"""Files of documents as a corpus, whatever their format."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import source_name, whole_text
from crfdm.base.wording import counted
from crfdm.data.assembling import (
    join_tokens,
    tokenize_at_spans,
    tokenize_documents,
    warn_of_cut_words,
)
from crfdm.data.copies import merged_copies
from crfdm.data.corpus import Corpus, Layout
from crfdm.data.documents import Document
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.io.detection import documents_in
from crfdm.io.formats import FORMATS, JSON_FORMATS
from crfdm.io.options import ReadOptions


def read_documents(paths: Iterable[StrPath], format: str, options: ReadOptions) -> Iterator[Corpus]:
    """Yield a corpus for each run of documents of one shape. A token also ends where a span does."""
    found = (document for path in paths for document in documents_in(path, format, options))
    tokenizer = Tokenizer(options.tokenizer_rules or TokenizerRules())
    for _, run in groupby(found, _shape):
        documents = list(run)
        if options.type_map:
            documents = list(map(options.type_map.without_dropped, documents))
        layout = documents[0].layout
        if documents[0].text is None:
            corpus = join_tokens(_merged(documents), labeled=options.labeled, nested=options.nested)
        elif options.labeled:
            documents = merged_copies(documents) if format in JSON_FORMATS else documents
            warn_of_cut_words(documents)
            [corpus] = tokenize_at_spans([documents], tokenizer, nested=options.nested)
        else:
            corpus = tokenize_documents(documents, tokenizer)
        count, needed = len(corpus.columns), len(options.like.columns or ()) if options.like else 0
        if len(corpus) and needed > count:
            message = f"this file gives {counted(count, 'column')}, but the model reads {needed}"
            raise CrfdmError(f"{message}; add the others", corpus.place(0)[0])
        layout = layout or Layout(format, options.encoding, tuple(range(count)), count, count + 1)
        layout = _with_keys(layout, corpus, options) if format in JSON_FORMATS else layout
        yield replace(corpus, layout=replace(layout, nested=options.nested))


def text_documents(paths: Iterable[StrPath], encoding: str) -> Iterator[Document]:
    """Yield each file of plain text as a document, with its line ends as they are."""
    return (file_document(source_name(path), whole_text(path, encoding)) for path in paths)


def file_document(name: str, text: str) -> Document:
    return Document(text, name=name, fields={"file": name}, path=name)


def _with_keys(layout: Layout, corpus: Corpus, options: ReadOptions) -> Layout:
    """A model remembers the keys that were chosen. Several keys of spans still make one column of labels."""
    from crfdm.io.formats.json_keys import chosen_columns, chosen_labels

    labels = chosen_labels(options)
    are_columns = not corpus.required_documents().has_text and len(labels) == len(corpus.layers) > 1
    label = labels[0] if are_columns else ",".join(labels) or layout.label
    return replace(layout, keys=chosen_columns(options), label=label, label_columns=labels * are_columns)


def check_columns_apply(formats: Iterable[str | None], options: ReadOptions) -> None:
    """Refuse a choice of columns that none of these formats can obey. Every format has a column 0."""
    is_token_alone = options.columns in ((0,), ("0",))
    asked = {"columns": None if is_token_alone else options.columns, "label_column": options.label_column}
    if not any(asked.values()):
        return
    from crfdm.io.formats.json_keys import as_keys

    found = {format or "columns" for format in formats}
    for keyword, names in asked.items():
        fit = {format for format in found if keyword in FORMATS[format].takes}
        if not as_keys(names):
            fit -= set(JSON_FORMATS)
        if names and found and not fit:
            remedy = "give it the name of a key" if min(found) in JSON_FORMATS else "leave it out"
            raise CrfdmError(f"the format {min(found)} has no numbered columns for `{keyword}`; {remedy}")


def check_json_options_apply(formats: Collection[str | None], options: ReadOptions) -> None:
    """Refuse the options that only JSON obeys, if none of a command's inputs is JSON."""
    for keyword in ("tag_names", "offsets"):
        takers = {name for name, format in FORMATS.items() if keyword in format.takes}
        if getattr(options, keyword) is not None and takers.isdisjoint(formats):
            raise CrfdmError(f"`{keyword}` is for JSON, but no input is read as JSON; leave it out")


def _shape(document: Document) -> object:
    """Text is tokenised at once, however many files it is in. Files of tokens may differ in width."""
    return document.path if document.text is None else None


def _merged(documents: list[Document]) -> list[Document]:
    """Join neighbours of one name, which are the sentences of one document."""
    merged = []
    for name, run in groupby(documents, lambda document: document.name):
        pieces = list(run)
        merged += [_joined(pieces)] if name is not None and len(pieces) > 1 else pieces
    return merged


def _joined(pieces: list[Document]) -> Document:
    """Make one document, whose own fields are those in which all its records agree."""
    records = [piece.fields for piece in pieces if piece.fields is not None and piece.sentences[0].lines]
    shared = None
    if records:
        shared = {key: own for key, own in records[0].items() if all(one.get(key) == own for one in records)}
    sentences = [sentence for piece in pieces for sentence in piece.sentences]
    return pieces[0]._replace(sentences=sentences, fields=shared, records=records)
