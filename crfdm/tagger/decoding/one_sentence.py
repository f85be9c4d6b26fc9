"""One short sentence a call, as a service or a loop gives them.

The kernels of `predict` take a fifth of its time on twenty tokens, and making their arguments takes the rest.
Here the same kernels get arguments that each thread has made once.
A method returns None for what it does not serve, faulty input included, and `predict` then takes over.
"""

import threading
import unicodedata
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.checks import is_text
from crfdm.data.corpus import GAPS
from crfdm.data.labels.schemes import APART, JOINED
from crfdm.data.tokenization.one_sentence import SentenceTokenizer, id_room
from crfdm.inference.chain.one_sentence import SHORT, Mask, SentencePasses
from crfdm.io.parsed_records import ParsedRecord, joined_runs, parsed_record
from crfdm.io.tagged_text import TaggedText
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops
from crfdm.tagger.decoding.entities import entity_in
from crfdm.tagger.decoding.probabilities import chunking_of
from crfdm.tagger.features.one_sentence import SentenceAttributes
from crfdm.tagger.model.chain import ChainModel, TemplateModel
from crfdm.tagger.model.records import Calibration, field_kinds, type_names
from crfdm.tagger.weights.batch import NO_ROWS, Batch, SparseRows
from crfdm.tagger.weights.potentials import shared_edges

_GAP_LINES = "".join(f"{gap}\n" for gap in GAPS)
_NO_VECTORS = np.empty((SHORT, 0), np.float32)


def _passes_of(model: ChainModel[Any]) -> SentencePasses:
    edges = shared_edges(model.weights, model.transition_mask)
    return SentencePasses(edges, chunking_of(model.codec), model.temperature, model.record_rules)


class SentenceDecoder(threading.local):
    """The best path, for a chain with no attributes on edges and no dense vectors."""

    def __init__(self, model: ChainModel[Any]) -> None:
        self._passes, self._score = _passes_of(model), model.weights.unary_scorer(model.transition_mask)

    def best_path(self, rows: SparseRows, length: int) -> list[int]:
        passes = self._passes
        passes.offsets[1] = length
        self._score(Batch(passes.offsets, rows, NO_ROWS, _NO_VECTORS), passes.unary)
        passes.find_path()
        return passes.path[:length].tolist()


class SentenceTaggers(threading.local):
    """Each thread has its `own`, if the labels follow from the tokens' own cells and nothing else."""

    def __init__(self, model: TemplateModel) -> None:
        featurizer = model.featurizer
        is_plain = model.nesting is None and not model.forced and model.embedder is None
        is_served = (
            is_plain and not featurizer.template.pair_lines and featurizer.token_plan.reads_cells_alone
        )
        self.own = SentenceTagger(model) if is_served else None


class _Reading(NamedTuple):
    """The codec's tables, and then room for what a path says: its labels, and its chunks in two forms."""

    links: NDArray[np.int32]
    label_ids: NDArray[np.int32]
    state_kinds: NDArray[np.int32]
    labels: NDArray[np.int32]
    mask: Mask
    chunks: NDArray[np.int32]  # the first token of each, its last and its kind


class _Route:
    """The way from one kind of input to the best path."""

    def __init__(self, model: TemplateModel, passes: SentencePasses, room: int) -> None:
        self.attributes = SentenceAttributes(
            model.featurizer.token_plan, model.featurizer.unary, passes.offsets, room
        )
        self._passes, self._offsets = passes, passes.offsets.data
        self._score = model.weights.unary_scorer(model.transition_mask)
        starts, ids, ones = self.attributes.rows
        # Scoring looks some tokens ahead, so it must not see what is left of a longer sentence.
        self._batch_of = cache(
            lambda length: Batch(
                passes.offsets, SparseRows(starts[: length + 1], ids, ones), NO_ROWS, _NO_VECTORS
            )
        )

    def decodes(self, columns: Sequence[str], length: int) -> bool:
        for cells in columns:
            if not (cells.isascii() or (is_text(cells) and unicodedata.is_normalized("NFC", cells))):
                return False
        self._offsets[1] = length
        if not self.attributes.find(columns):
            return False
        self._score(self._batch_of(length), self._passes.unary)
        self._passes.find_path()
        return True


class _TextRoute(_Route):
    def __init__(self, model: TemplateModel, passes: SentencePasses, pretokenized: bool) -> None:
        super().__init__(model, passes, id_room(SHORT))
        self._tokenizer = SentenceTokenizer(model.tokenizer(pretokenized), SHORT, self.attributes.ids_of(0))
        room, self._gaps = self._tokenizer.room, self.attributes.ids_of(-1)
        self.starts, self.ends = room.starts.data, room.ends.data
        is_spaced = not (pretokenized and model.tokenizer_rules.sees_gaps)
        self._is_served = is_spaced and model.featurizer.template.columns_needed <= 1

    def decoded(self, text: str) -> int:
        """Return the number of tokens, or 0 if the text is not served."""
        length, words = self._tokenizer.words(text) if self._is_served else (0, "")
        if self._gaps is not None:
            self._gaps[:] = self._tokenizer.room.gaps
        return length if length and self.decodes((words, _GAP_LINES), length) else 0


class SentenceTagger:
    """It serves one thread. Python reads the results through memoryviews, which are quicker than arrays."""

    def __init__(self, model: TemplateModel) -> None:
        self._model, self._passes, codec = model, _passes_of(model), model.codec
        self._width = max(model.featurizer.template.columns_needed, 1)
        self._most_tokens = 0 if model.tokenizer_rules.sees_gaps else SHORT
        passes = self._passes
        self._text_route = cache(lambda pretokenized: _TextRoute(model, passes, pretokenized))
        labels, ids = codec.labels_by_links
        mask = np.zeros(SHORT, np.int32), np.zeros(SHORT, bool), np.zeros(SHORT, bool)
        chunks, found = np.zeros((3, SHORT), np.int32), np.zeros(SHORT, np.int32)
        self._reading = _Reading(codec.links, ids, codec.state_type, found, mask, chunks)
        self._field_reading = self._reading._replace(state_kinds=field_kinds(codec))
        self._firsts, self._lasts, self._kinds = (row.data for row in chunks)
        self._label_ids, self._label_of, self._names = found.data, labels.__getitem__, type_names(codec)
        self._calibration = model.records.calibration or Calibration(model.temperature)

    @cached_property
    def _token_route(self) -> _Route:
        return _Route(self._model, self._passes, SHORT)

    def labels(self, sentences: Any) -> list[str] | None:
        tokens = sentences[0] if type(sentences) is list and len(sentences) == 1 else None
        if not (isinstance(tokens, list | tuple) and 0 < len(tokens) <= self._most_tokens):
            return None
        columns, length = _columns_of(tokens), len(tokens)
        if len(columns) < self._width or not self._token_route.decodes(columns, length):
            return None
        _read_path(self._passes.path, length, self._reading)
        return list(map(self._label_of, self._label_ids[:length]))

    def tagged(self, text: str, pretokenized: bool) -> TaggedText | None:
        route = self._text_route(bool(pretokenized))
        if not (length := route.decoded(text)):
            return None
        starts, ends, entities = route.starts, route.ends, []
        if count := _read_path(self._passes.path, length, self._reading):
            sure = self._passes.span_probabilities(length, self._reading.mask)
            for k in range(count):
                first, kind = self._firsts[k], self._names[self._kinds[k]]
                entities.append(entity_in(text, starts[first], ends[self._lasts[k]], kind, sure.item(first)))
        tokens = [text[starts[t] : ends[t]] for t in range(length)]
        return TaggedText(text, entities, [tokens], [list(map(self._label_of, self._label_ids[:length]))])

    def parsed(self, text: str) -> ParsedRecord | None:
        route = self._text_route(False)
        if not (length := route.decoded(text)):
            return None
        starts, ends, firsts, lasts = route.starts, route.ends, self._firsts, self._lasts
        names, kinds = self._names, self._kinds
        count = _read_path(self._passes.path, length, self._field_reading)
        fields = [(starts[firsts[k]], ends[lasts[k]], names[kinds[k]]) for k in range(count)]
        log = self._passes.path_log_probability(self._calibration.temperature)
        fields = fields if self._model.codec.scheme else joined_runs(text, fields)
        return parsed_record(text, fields, self._calibration.confidence(log))


def _columns_of(tokens: Sequence[Any]) -> list[str]:
    """Return each column as lines: none, unless the tokens are all strings, or all rows of as many."""
    kinds = set(map(type, tokens))
    if kinds == {str}:
        lines = "\n".join(tokens) + "\n"
        return [lines] if lines.count("\n") == len(tokens) else []
    is_table = kinds <= {tuple, list} and len(set(map(len, tokens))) == 1
    if not (is_table and set(map(type, chain.from_iterable(tokens))) == {str}):
        return []
    columns = list(map(_columns_of, zip(*tokens, strict=True)))
    return list(chain.from_iterable(columns)) if all(columns) else []


@kernel
def _read_path(path: NDArray[np.int32], length: int, reading: _Reading) -> int:
    """Fill in the path's labels and chunks, and return the number of chunks."""
    rolled_loops()
    (kinds, begins, ends), chunks = reading.mask, reading.chunks
    count, before = 0, APART
    for t in range(length):
        after = reading.links[path[t], path[t + 1]] if t + 1 < length else APART
        reading.labels[t], kinds[t] = reading.label_ids[path[t], before, after], reading.state_kinds[path[t]]
        begins[t], ends[t] = kinds[t] >= 0 and before != JOINED, kinds[t] >= 0 and after != JOINED
        if begins[t]:
            chunks[0, count] = t
        if ends[t]:
            chunks[1, count], chunks[2, count] = t, kinds[t]
            count += 1
        before = after
    return count
