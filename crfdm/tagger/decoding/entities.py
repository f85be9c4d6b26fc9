"""From a prediction back to the text that its corpus was tokenised from."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.data.assembling import tokenize_documents
from crfdm.data.corpus import Corpus
from crfdm.data.documents import Document
from crfdm.data.labels.schemes import UNTYPED
from crfdm.data.spans import Entity
from crfdm.io.entity_lines import EntityArrays, entity_lines
from crfdm.io.formats import SPAN_FORMATS
from crfdm.io.json_lines import WrittenJson
from crfdm.io.parsed_records import Field, ParsedRecord, joined_runs, parsed_record
from crfdm.io.tagged_text import TaggedText, entity_objects
from crfdm.tagger.decoding.constrained import DecodedPath
from crfdm.tagger.decoding.prediction import LABELS_ALONE, Prediction, PredictOptions, predict
from crfdm.tagger.model.chain import TemplateModel, tagging_tokenizer
from crfdm.tagger.model.records import field_types


def with_predictions(corpus: Corpus, models: Sequence[TemplateModel]) -> Corpus:
    """Add to the corpus a column of labels from each model, which the next may read."""
    for model in models:
        corpus = replace(corpus, columns=(*corpus.columns, predict(model, corpus).labels))
    return corpus


def annotated(model: TemplateModel, corpus: Corpus) -> Corpus:
    """Return the corpus with the model's labels in place of its own.

    Labelled text was split at its gold spans, which would give the answers away, so it is tokenised afresh.
    So are other documents if the model has rules, whose matches reading did not know of.
    """
    documents = corpus.documents
    has_text = documents is not None and documents.has_text
    is_uncut = model.forced is not None and corpus.layout.format in SPAN_FORMATS
    if documents is not None and has_text and (corpus.layers or is_uncut) and len(corpus.columns) == 1:
        corpus = replace(
            tokenize_documents(documents.items, tagging_tokenizer([model])), layout=corpus.layout
        )
    layers = predict(model, corpus).layers
    if has_text:
        items = map(Document.with_entities, corpus.required_documents(), document_entities(corpus, layers))
        corpus = replace(corpus, documents=replace(corpus.required_documents(), items=list(items)))
    return corpus.with_layers([layer.labels for layer in layers])


def document_entities(corpus: Corpus, paths: Sequence[DecodedPath]) -> list[list[Entity]]:
    return _entities(corpus, paths, corpus.required_documents().bounds)


def tagged_texts(corpus: Corpus, prediction: Prediction) -> list[TaggedText]:
    documents, labels = corpus.required_documents(), prediction.best.labels.split(corpus.offsets)
    words = documents.surface()
    tokens = [words[first:after] for first, after in pairwise(corpus.offsets.tolist())]
    texts = [document.text or "" for document in documents]
    entities = document_entities(corpus, prediction.layers)
    return list(map(TaggedText, texts, entities, _by_document(corpus, tokens), _by_document(corpus, labels)))


def json_lines(corpus: Corpus, prediction: Prediction, *, whole: bool = True) -> bytes:
    """Return `entity_lines` for the documents."""
    documents = corpus.required_documents()
    found, _, types = _entity_arrays(corpus, prediction.layers, documents.bounds)
    return entity_lines([document.text or "" for document in documents], found, types, whole=whole)


def json_objects(corpus: Corpus, prediction: Prediction) -> list[dict[str, Any]]:
    """An object a document: its text and entities, and its `tokens` and `nbest` where they were decoded."""
    lists = json_lines(corpus, prediction, whole=False).decode().split("\n")
    objects: list[dict[str, Any]] = [
        {"text": own.text, "entities": WrittenJson(found)}
        for own, found in zip(corpus.required_documents(), lists, strict=False)
    ]
    if prediction.marginal_labels:
        tokens, bounds = _token_objects(corpus, prediction), corpus.required_documents().bounds.tolist()
        for fields, (first, after) in zip(objects, pairwise(bounds), strict=True):
            fields["tokens"] = tokens[first:after]
    if prediction.ranked:
        paths = _by_document(corpus, _path_objects(corpus, prediction))
        for fields, sentences in zip(objects, paths, strict=True):
            fields["nbest"] = sentences
    return objects


def parsed_records(
    model: TemplateModel, text: Corpus, corpus: Corpus, options: PredictOptions = LABELS_ALONE
) -> list[ParsedRecord]:
    """Tag `text`, and give the fields of each document of `corpus`, which has the same sentences.

    An empty text is no record, and one that `min_confidence` has cut is not whole. Their confidence is 0.
    """
    options = replace(options, entities=False, confidence=False, records=True)
    prediction = predict(model, text, options)
    confidences, records = _by_document(corpus, prediction.paths.records[0].tolist()), []
    found = uncut = _fields(model, corpus, prediction)
    if options.min_confidence:
        uncut = _fields(model, corpus, predict(model, text, replace(options, min_confidence=None)))
    for one, fields, whole, each in zip(corpus.required_documents(), found, uncut, confidences, strict=True):
        confidence = math.prod(each) if each and fields == whole else 0.0
        records.append(parsed_record(one.text or "", fields, confidence))
    return records


def _fields(model: TemplateModel, corpus: Corpus, prediction: Prediction) -> list[list[Field]]:
    found = document_entities(corpus, prediction.layers)
    spans = [[(one.start, one.end, one.label) for one in entities] for entities in found]
    if model.codec.scheme:
        return spans
    kinds = set(field_types({kind for own in spans for _, _, kind in own}, model.codec))
    return [
        joined_runs(document.text or "", (span for span in own if span[2] in kinds))
        for document, own in zip(corpus.required_documents(), spans, strict=True)
    ]


def entity_in(text: str, start: int, end: int, kind: str, confidence: float) -> Entity:
    return Entity(start, end, text[start:end], kind or UNTYPED, confidence)


def _entities(corpus: Corpus, paths: Sequence[DecodedPath], bounds: Indices) -> list[list[Entity]]:
    documents, (found, firsts, types) = corpus.required_documents(), _entity_arrays(corpus, paths, bounds)
    texts = [document.text or "" for document in documents]
    rows = zip(*(field.tolist() for field in (documents.homes(firsts), *found[1:])), strict=True)
    entities = [
        entity_in(texts[home], start, end, types[kind], sure) for home, start, end, kind, sure in rows
    ]
    return [entities[first:after] for first, after in pairwise(found.bounds.tolist())]


def _entity_arrays(
    corpus: Corpus, paths: Sequence[DecodedPath], bounds: Indices
) -> tuple[EntityArrays, Indices, list[str]]:
    """Return the entities of each run of tokens, their first tokens and the types. Outer ones come first."""
    types, layers = list[str](), []
    for _, chunks, confidence in paths:
        firsts, lasts = chunks.begins.nonzero()[0], chunks.ends.nonzero()[0]
        layers.append((firsts, lasts, chunks.kind[firsts] + np.int64(len(types)), confidence[firsts]))
        types += [kind or UNTYPED for kind in chunks.types]
    firsts, lasts, kinds, confidence = layers[0]
    if len(layers) > 1:
        joined = list(map(np.concatenate, zip(*layers, strict=True)))
        firsts, lasts, kinds, confidence = (field[np.lexsort((-joined[1], joined[0]))] for field in joined)
    starts, ends = corpus.required_documents().places()
    places = firsts.searchsorted(bounds), starts[firsts], ends[lasts]
    return EntityArrays(*places, kinds, confidence.astype(np.float64)), firsts, types


def _token_objects(corpus: Corpus, prediction: Prediction) -> list[dict[str, Any]]:
    documents = corpus.required_documents()
    rows = prediction.paths.marginals.T.astype(np.float64).round(6).tolist()
    marginals = (dict(zip(prediction.marginal_labels, row, strict=True)) for row in rows)
    starts, ends = documents.places()
    columns = starts.tolist(), ends.tolist(), documents.surface(), prediction.labels.strings()
    keys = ("start", "end", "text", "label", "marginals")
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, marginals, strict=True)]


def _path_objects(corpus: Corpus, prediction: Prediction) -> list[dict[str, Any]]:
    offsets, (starts, ends) = corpus.offsets, corpus.required_documents().places()
    bounds = zip(starts[offsets[:-1]].tolist(), ends[offsets[1:] - 1].tolist(), strict=True)
    sentences: list[dict[str, Any]] = [{"start": start, "end": end, "paths": []} for start, end in bounds]
    for path, probabilities in zip(prediction.ranked, prediction.paths.probabilities.tolist(), strict=True):
        found = map(entity_objects, _entities(corpus, [path], offsets))
        for sentence, chance, entities in zip(sentences, probabilities, found, strict=True):
            if chance >= 0:
                sentence["paths"].append({"probability": round(chance, 6), "entities": entities})
    return sentences


def _by_document(corpus: Corpus, sentences: list[Any]) -> list[list[Any]]:
    firsts = corpus.offsets.searchsorted(corpus.required_documents().bounds)
    return [sentences[first:after] for first, after in pairwise(firsts.tolist())]
