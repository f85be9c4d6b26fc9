"""One short sentence a call, as a service or a loop gives them.

The kernels of `predict` take a fifth of its time on twenty tokens, and making their arguments takes the rest.
Here the same kernels get arguments that each thread has made once, and the labels are read off in Python.
A method returns None for what it does not serve, faulty input included, and `predict` then takes over.
"""

import threading
import unicodedata
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from crfdm.base.checks import is_text
from crfdm.data.corpus import GAPS
from crfdm.data.labels.schemes import JOINED
from crfdm.data.tokenization.one_sentence import SentenceTokenizer
from crfdm.inference.chain.one_sentence import SHORT, SentencePasses
from crfdm.io.parsed_records import Field, ParsedRecord, joined_runs, parsed_record
from crfdm.io.tagged_text import TaggedText
from crfdm.tagger.decoding.entities import entity_in
from crfdm.tagger.decoding.probabilities import chunking_of
from crfdm.tagger.features.one_sentence import SentenceAttributes
from crfdm.tagger.model.chain import ChainModel, TemplateModel
from crfdm.tagger.model.records import Calibration, field_kinds, type_names
from crfdm.tagger.weights.batch import NO_ROWS, Batch, SparseRows
from crfdm.tagger.weights.potentials import shared_edges


class SentenceDecoder(threading.local):
    """The best path, for a chain with no attributes on edges and no dense vectors."""

    def __init__(self, model: ChainModel[Any]) -> None:
        edges = shared_edges(model.weights, model.transition_mask)
        self.passes = SentencePasses(edges, chunking_of(model.codec), model.temperature, model.record_rules)
        self._score = model.weights.unary_scorer(model.transition_mask)
        self._no_vectors = np.empty((SHORT, 0), np.float32)

    def best_path(self, rows: SparseRows, length: int) -> list[int]:
        passes = self.passes
        passes.offsets[1] = length
        self._score(Batch(passes.offsets, rows, NO_ROWS, self._no_vectors), passes.unary)
        return passes.best_path(length)


class SentenceTagger(SentenceDecoder):
    @staticmethod
    def serves(model: TemplateModel) -> bool:
        """Whether the labels follow from the tokens' own cells and nothing else."""
        featurizer = model.featurizer
        is_plain = model.nesting is None and not model.forced and model.embedder is None
        return is_plain and not featurizer.template.pair_lines and featurizer.token_plan.reads_cells_alone

    def __init__(self, model: TemplateModel) -> None:
        super().__init__(model)
        self._model, self._width = model, model.featurizer.template.columns_needed
        self._sees_gaps = model.tokenizer_rules.sees_gaps
        self._tokenizers: dict[bool, SentenceTokenizer] = {}
        self._kinds = model.codec.state_type.tolist()
        types = [*type_names(model.codec), ""]
        self._names = [types[kind] for kind in field_kinds(model.codec)]
        self._goes_on = [
            *map(bytes, model.codec.joins),
            bytes(len(self._kinds)),
        ]  # The last row is the start's.
        self._calibration = model.records.calibration or Calibration(model.temperature)
        self._attributes = SentenceAttributes(model.featurizer.token_plan, model.featurizer.unary)

    def labels(self, sentences: Any) -> list[str] | None:
        tokens = sentences[0] if type(sentences) is list and len(sentences) == 1 else None
        is_short = isinstance(tokens, list | tuple) and len(tokens) <= SHORT and not self._sees_gaps
        path = self._path(_columns_of(tokens)) if tokens is not None and is_short else None
        return None if path is None else self._model.codec.decode_sentence(path)[0]

    def tagged(self, text: str, pretokenized: bool) -> TaggedText | None:
        if (found := self._text_path(text, pretokenized)) is None:
            return None
        path, starts, ends = found
        codec = self._model.codec
        labels, links = codec.decode_sentence(path)
        bounds = [token for token, link in enumerate(links) if link != JOINED]
        spans = [
            (first, after, kind)
            for first, after in pairwise(bounds)
            if (kind := self._kinds[path[first]]) >= 0
        ]
        confidences = self.passes.span_probabilities(len(path), spans) if spans else ()
        entities = [
            entity_in(text, starts[first], ends[after - 1], codec.types[kind], confidence)
            for (first, after, kind), confidence in zip(spans, confidences, strict=True)
        ]
        return TaggedText(
            text, entities, [[text[start:end] for start, end in zip(starts, ends, strict=True)]], [labels]
        )

    def parsed(self, text: str) -> ParsedRecord | None:
        if (found := self._text_path(text, False)) is None:
            return None
        path, starts, ends = found
        fields, names, goes_on, before = list[Field](), self._names, self._goes_on, -1
        for state, start, end in zip(path, starts, ends, strict=True):
            if names[state]:
                fields.append((fields.pop()[0] if goes_on[before][state] else start, end, names[state]))
            before = state
        log = self.passes.path_log_probability(self._calibration.temperature)
        fields = fields if self._model.codec.scheme else joined_runs(text, fields)
        return parsed_record(text, fields, self._calibration.confidence(log))

    def _text_path(self, text: str, pretokenized: bool) -> tuple[list[int], list[int], list[int]] | None:
        """Return the states of the text's tokens, and where those start and end."""
        if pretokenized not in self._tokenizers:
            self._tokenizers[pretokenized] = SentenceTokenizer(self._model.tokenizer(pretokenized), SHORT)
        sentence = self._tokenizers[pretokenized].sentence(text)
        if sentence is None or self._width > 1 or (pretokenized and self._sees_gaps):
            return None
        words, gaps, starts, ends = sentence
        path = self._path([words, [GAPS[gap] for gap in gaps]] if self._sees_gaps else [words])
        return None if path is None else (path, starts, ends)

    def _path(self, columns: Sequence[Sequence[str]]) -> list[int] | None:
        if len(columns) < max(self._width, 1):
            return None
        cells = "\n".join(map("\n".join, columns))
        if not (cells.isascii() or (is_text(cells) and unicodedata.is_normalized("NFC", cells))):
            return None
        return self.best_path(self._attributes.find(columns), len(columns[0]))


def _columns_of(tokens: Sequence[Any]) -> Sequence[Sequence[str]]:
    """Return the tokens' columns: none, unless they are all strings, or all rows of as many strings."""
    kinds = set(map(type, tokens))
    if kinds == {str}:
        return [tokens]
    is_table = kinds <= {tuple, list} and len(set(map(len, tokens))) == 1
    is_table = is_table and set(map(type, chain.from_iterable(tokens))) == {str}
    return list(zip(*tokens, strict=True)) if is_table else ()
