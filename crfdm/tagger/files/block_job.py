"""What tagging does to one block of a file: bytes in, bytes out."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crfdm.base.checks import without_surrogates
from crfdm.base.errors import warn
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.joint import as_one_field, label_parts, whole_labels
from crfdm.data.labels.layers import spans_in
from crfdm.data.labels.schemes import IOB2
from crfdm.data.tokenization.tokenizer import Tokenizer, with_text
from crfdm.io.columns.blocks import ParsedBlock, RawBlock
from crfdm.io.columns.headings import PREDICTED
from crfdm.io.columns.scanning import intern_slices
from crfdm.io.columns.writing import on_one_line, write_columns
from crfdm.io.formats.writer import FormatWriter, Seam
from crfdm.io.given_entities import with_given
from crfdm.io.json_lines import json_line, own_fields, with_results
from crfdm.io.tagged_text import entity_objects
from crfdm.tagger.decoding.entities import (
    document_entities,
    json_lines,
    json_objects,
    parsed_records,
    with_predictions,
)
from crfdm.tagger.decoding.prediction import Prediction, PredictOptions, predict
from crfdm.tagger.model.chain import TemplateModel, tagging_tokenizer

if TYPE_CHECKING:
    from crfdm.io.long_documents import DocumentPiece
    from crfdm.io.text_blocks import DocumentBlock, TextBlock

Block: TypeAlias = "RawBlock | TextBlock | DocumentBlock | DocumentPiece"

_DIGITS = 4


def seam_of(block: Block) -> Seam:
    """Only a piece of a long document has a seam of its own."""
    return getattr(block, "seam", Seam())


@dataclass(frozen=True)
class TaggingJob:
    """Each model adds a column for the next, and `options` apply to the last. It can be pickled."""

    models: tuple[TemplateModel, ...]
    options: PredictOptions
    writer: FormatWriter
    pretokenized: bool = False
    marks_documents: bool = False

    @property
    def _tokenizer(self) -> Tokenizer:
        return tagging_tokenizer(self.models, self.pretokenized)

    def constrained(self, blocks: Iterable[Block], constraints: Any) -> "TaggingJob":
        """Return this job, with the last model shifted so that its labels for these blocks obey the rules."""
        parsed = (
            self._corpus_of(block.parse())
            if isinstance(block, RawBlock)
            else block.parse(self._tokenizer).together
            for block in blocks
        )
        corpora = [with_predictions(corpus, self.models[:-1]) for corpus in parsed if len(corpus)]
        whole = Corpus.join(corpora) if corpora else Corpus.from_sentences([])
        from crfdm.tagger.decoding.scored_text import constrained_model

        shifted = constrained_model(self.models[-1], whole, constraints)
        return replace(self, models=(*self.models[:-1], shifted))

    def __call__(self, block: Block) -> bytes:
        return self._tag_rows(block.parse()) if isinstance(block, RawBlock) else self._tag_documents(block)

    def _tag_rows(self, parsed: ParsedBlock) -> bytes:
        corpus = self._with_label_joined(self._corpus_of(parsed))
        if self.writer.shows != "rows":
            return self._show(corpus, with_text(parsed.corpus), self.options)
        names, columns = zip(*self._columns(corpus, self.options), strict=True)
        return parsed.render(columns, names=names[len(corpus.layout.label_columns) or 1 :])

    def _tag_documents(self, block: "TextBlock | DocumentBlock | DocumentPiece") -> bytes:
        corpus, has_spans, together = block.parse(self._tokenizer, labeled=self.options.keep_labels)
        if has_spans:  # One chain keeps the outermost spans, and the others are added afterwards.
            together = together.with_layers(together.layers[:1])
        options, together = replace(self.options, whole_spans=has_spans), self._with_label_joined(together)
        if self.writer.shows != "rows":
            return self._show(together, corpus, options)
        names, extra = zip(*self._columns(together, options), strict=True)
        from crfdm.io.table_blocks import TableBlock

        if isinstance(block, TableBlock):
            return block.render([_heading(name) for name in names], extra)
        if has_spans:
            _warn_of_inner_spans(corpus)
        surface = intern_slices(*corpus.required_documents().end_to_end())
        if not "".join(surface.values).isprintable():
            surface = surface.respelt(without_surrogates).respelt(on_one_line if has_spans else str)
        as_typed = (surface, *corpus.columns[1:])
        written, rows = io.BytesIO(), replace(corpus, columns=as_typed).with_layers([])
        marks = self.marks_documents and seam_of(block).opens
        write_columns(rows, written, extra=extra, marks_documents=marks, repeats_markers=has_spans)
        return written.getvalue()

    def _corpus_of(self, parsed: ParsedBlock) -> Corpus:
        return parsed.in_documents() if any(model.reads_passages for model in self.models) else parsed.corpus

    def _with_label_joined(self, corpus: Corpus) -> Corpus:
        """Join the columns of labels to keep, since a model of several columns knows them as one."""
        is_joint = len(corpus.layers) > 1 and self.models[-1].codec.scheme is None
        return corpus.with_layers([whole_labels(corpus)]) if is_joint else corpus

    def _columns(self, corpus: Corpus, options: PredictOptions) -> list[tuple[str, Column]]:
        """Return the fields to append to each row, with the keys that they take in CoNLL-U's MISC."""
        *earlier, last = self.models
        seen = with_predictions(corpus, earlier)
        prediction = predict(last, seen, options)
        predicted = [*seen.columns[len(corpus.columns) :], prediction.labels]
        labels = []
        for model, column in zip(self.models, predicted, strict=True):
            labels += [column] if model.nesting else label_parts(column, model.layout)
        labels += [layer.labels for layer in prediction.corrected[1:]]
        named = [(f"Label{n}", column) for n, column in enumerate(labels, 1)]
        return named + self._details(prediction, corpus)

    def _details(self, prediction: Prediction, corpus: Corpus) -> list[tuple[str, Column]]:
        layers = prediction.layers if self.options.confidence else []
        shown = partial(as_one_field, layout=self.models[-1].layout)
        columns = [
            (f"Confidence{n + 1 if n else ''}", _figures(one.confidence)) for n, one in enumerate(layers)
        ]
        for number, label in enumerate(prediction.marginal_labels):
            marginals = _figures(prediction.paths.marginals[number], f"{shown(label)}/")
            columns.append((f"Marginal{number + 1}", marginals))
        for rank, path in enumerate(prediction.ranked):
            probability = np.repeat(prediction.paths.probabilities[rank], np.diff(corpus.offsets))
            labels = path.labels.respelt(shown).with_label(np.isnan(probability), "_")
            columns.append((f"Path{rank + 1}", labels))
            columns.append((f"Probability{rank + 1}", _figures(np.nan_to_num(probability))))
        return columns

    def _show(self, text: Corpus, corpus: Corpus, options: PredictOptions) -> bytes:
        """Tag `text`, and write a record for each document of `corpus`, which has the same sentences."""
        seen = with_predictions(text, self.models[:-1])
        if self.writer.shows == "fields":
            records = parsed_records(self.models[-1], seen, corpus, options)
            return "".join(map(self.writer.parsed, corpus.required_documents(), records)).encode()
        prediction = predict(self.models[-1], seen, replace(options, entities=True, confidence=False))
        if self.writer.shows == "records":
            is_bare = not (options.keep_labels or options.marginals or options.nbest)
            if is_bare and all(one.fields is one.name is None for one in corpus.required_documents()):
                return json_lines(corpus, prediction)
            return "".join(map(json_line, _records(corpus, prediction, options))).encode()
        documents, entities = corpus.required_documents(), document_entities(corpus, prediction.layers)
        if options.keep_labels and options.whole_spans:
            entities = [list(dict(given)) for given in map(with_given, documents, entities)]
        return without_surrogates(self.writer.tagged_block(corpus, entities)).encode()


def _records(corpus: Corpus, prediction: Prediction, options: PredictOptions) -> Iterator[dict[str, Any]]:
    """Yield each document's own fields, with the results. A list of tokens gets `tags` too."""
    documents, results = corpus.required_documents(), json_objects(corpus, prediction)
    if options.keep_labels and options.whole_spans:
        merged = map(with_given, documents, document_entities(corpus, prediction.layers))
        for found, given in zip(results, merged, strict=True):
            objects = entity_objects([entity for entity, _ in given])
            found["entities"] = [one | dict(own) | one for one, (_, own) in zip(objects, given, strict=True)]
    if not options.whole_spans and any(document.fields is not None for document in documents):
        given_layers = corpus.further_layers if options.keep_labels and prediction.codec.scheme else ()
        layers = [one.strings() for one in (*(layer.labels for layer in prediction.layers), *given_layers)]
        bounds = pairwise(documents.bounds.tolist())
        results = [
            _with_tags(found, [one[slice(*ends)] for one in layers])
            for found, ends in zip(results, bounds, strict=True)
        ]
    return map(with_results, map(own_fields, documents), results)


def _with_tags(found: dict[str, Any], layers: list[list[str]]) -> dict[str, Any]:
    """The record has its own list of `tokens`, so their marginals are a list beside it."""
    tokens, (tags, *further) = found.pop("tokens", None), layers
    marginals = {} if tokens is None else {"marginals": [token["marginals"] for token in tokens]}
    return {"tags": tags, **found, **({"layers": further} if further else {}), **marginals}


def _heading(name: str) -> str:
    return name.replace("Label", PREDICTED).lower() if name != "Label1" else PREDICTED


def _warn_of_inner_spans(corpus: Corpus) -> None:
    if inner := [span for layer in spans_in(corpus, IOB2)[1:] for span in layer]:
        warn(
            f"rows have no place for {counted(len(inner), 'given span')} that a longer one overlaps, "
            "the first here; `format='jsonl'` keeps them",
            *corpus.place(min(inner).start),
        )


def _figures(probabilities: NDArray[np.floating[Any]], prefix: str = "") -> Column:
    steps, ids = np.unique(np.rint(probabilities * 10**_DIGITS), return_inverse=True)
    return Column(
        [f"{prefix}{step / 10**_DIGITS:.{_DIGITS}f}" for step in steps.tolist()], ids.astype(np.int32)
    )
