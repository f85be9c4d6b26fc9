"""From a decoded corpus back to the text that it was cut from."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from crfdm.data.corpus import Column, Corpus
from crfdm.data.tokenizer import Tokenized
from crfdm.io.tagged_text import Entity, TaggedText, entity_objects
from crfdm.tagger.amending import Labelling
from crfdm.tagger.model import TemplateModel
from crfdm.tagger.prediction import Prediction, predict


def with_predictions(corpus: Corpus, models: Sequence[TemplateModel]) -> Corpus:
    """The corpus with a further column of labels from each model, which the next may read."""
    for model in models:
        corpus = replace(corpus, columns=(*corpus.columns, predict(model, corpus).labels))
    return corpus


def sentence_entities(text: Tokenized, path: Labelling) -> list[list[Entity]]:
    firsts, afters, kinds = path.chunks.spans()
    sentences = text.corpus.offsets.searchsorted(firsts, "right") - 1
    lines = text.firsts.searchsorted(sentences, "right") - 1
    fields = (sentences, lines, text.starts[firsts], text.ends[afters - 1], kinds, path.confidence[firsts])
    entities: list[list[Entity]] = [[] for _ in range(len(text.corpus))]
    for sentence, line, start, end, kind, confidence in zip(*(f.tolist() for f in fields), strict=True):
        entities[sentence].append(
            Entity(start, end, text.lines[line][start:end], path.chunks.types[kind], confidence)
        )
    return entities


def line_entities(text: Tokenized, path: Labelling) -> list[list[Entity]]:
    return [_joined(sentences) for sentences in _by_line(text, sentence_entities(text, path))]


def tagged_texts(text: Tokenized, path: Labelling) -> list[TaggedText]:
    offsets = text.corpus.offsets
    tokens, labels = (_by_line(text, c.split(offsets)) for c in (Column.of(text.surface()), path.labels))
    return list(map(TaggedText, text.lines, line_entities(text, path), tokens, labels))


def json_objects(text: Tokenized, prediction: Prediction) -> list[dict[str, Any]]:
    """An object a line: its text and entities, and its `tokens` and `nbest` where they were decoded."""
    objects: list[dict[str, Any]] = [
        {"text": line, "entities": entity_objects(entities)}
        for line, entities in zip(text.lines, line_entities(text, prediction.best), strict=True)
    ]
    if prediction.marginal_labels:
        for fields, sentences in zip(objects, _by_line(text, _token_objects(text, prediction)), strict=True):
            fields["tokens"] = _joined(sentences)
    if prediction.ranked:
        for fields, sentences in zip(objects, _by_line(text, _path_objects(text, prediction)), strict=True):
            fields["nbest"] = sentences
    return objects


def _token_objects(text: Tokenized, prediction: Prediction) -> list[list[dict[str, Any]]]:
    rows = prediction.paths.marginals.T.astype(np.float64).round(6).tolist()
    marginals = (dict(zip(prediction.marginal_labels, row, strict=True)) for row in rows)
    columns = (text.starts.tolist(), text.ends.tolist(), text.surface(), prediction.labels.strings())
    keys = ("start", "end", "text", "label", "marginals")
    tokens = [dict(zip(keys, row, strict=True)) for row in zip(*columns, marginals, strict=True)]
    return [tokens[start:end] for start, end in pairwise(text.corpus.offsets.tolist())]


def _path_objects(text: Tokenized, prediction: Prediction) -> list[dict[str, Any]]:
    offsets = text.corpus.offsets
    bounds = zip(text.starts[offsets[:-1]].tolist(), text.ends[offsets[1:] - 1].tolist(), strict=True)
    sentences: list[dict[str, Any]] = [{"start": start, "end": end, "paths": []} for start, end in bounds]
    for path, probabilities in zip(prediction.ranked, prediction.paths.probabilities.tolist(), strict=True):
        for sentence, probability, entities in zip(
            sentences, probabilities, sentence_entities(text, path), strict=True
        ):
            if probability >= 0:
                sentence["paths"].append(
                    {"probability": round(probability, 6), "entities": entity_objects(entities)}
                )
    return sentences


def _by_line(text: Tokenized, sentences: list[Any]) -> list[list[Any]]:
    return [sentences[first:after] for first, after in pairwise(text.firsts.tolist())]


def _joined(sentences: list[list[Any]]) -> list[Any]:
    return [item for sentence in sentences for item in sentence]
