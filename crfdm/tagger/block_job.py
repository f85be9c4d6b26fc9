"""What tagging does to one block of a file: bytes in, bytes out."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfdm.data.corpus import Column, Corpus
from crfdm.data.tokenizer import Tokenized, Tokenizer
from crfdm.io.columns.blocks import RawBlock
from crfdm.io.jsonl import json_line
from crfdm.io.tagged_text import html_paragraph, terminal_line
from crfdm.io.text_blocks import TextBlock
from crfdm.io.writing import write_columns
from crfdm.tagger import adapt
from crfdm.tagger.amending import replaced
from crfdm.tagger.entities import json_objects, line_entities, with_predictions
from crfdm.tagger.model import TemplateModel
from crfdm.tagger.prediction import Prediction, Wanted, predict

Block = RawBlock | TextBlock

_DIGITS = 4


@dataclass(frozen=True)
class TaggingJob:
    """Each model adds a column for the next, and `wanted` applies to the last. It can be pickled.

    `format` is `conll`, `jsonl`, `html`, or `text` for entities in brackets.
    """

    models: tuple[TemplateModel, ...]
    wanted: Wanted
    format: str = "conll"
    pretokenized: bool = False
    colour: bool = False

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.models[0].habits, pretokenized=self.pretokenized)

    def constrained(self, blocks: Iterable[Block], constraints: Any) -> "TaggingJob":
        """This job, with the last model shifted so that its labels for these blocks obey the rules."""
        corpora = (
            block.parse().corpus if isinstance(block, RawBlock) else block.parse(self._tokenizer)[0].corpus
            for block in blocks
        )
        parts = [with_predictions(corpus, self.models[:-1]) for corpus in corpora if len(corpus)]
        whole = Corpus.join(parts) if parts else Corpus.from_sentences([])
        return replace(
            self, models=(*self.models[:-1], adapt.constrained_model(self.models[-1], whole, constraints))
        )

    def __call__(self, block: Block) -> bytes:
        if isinstance(block, RawBlock):
            parsed = block.parse()
            if self.format != "conll":
                return self._show(Tokenized.of(parsed.corpus), [], self.wanted)
            columns = self._columns(parsed.corpus, self.wanted)
            return parsed.render([column for _, column in columns], names=[name for name, _ in columns[1:]])
        text, records = block.parse(self._tokenizer, labeled=self.wanted.keep_labels)
        wanted = replace(self.wanted, whole_spans=not any("tags" in record for record in records))
        if self.format != "conll":
            return self._show(text, records, wanted)
        written, extra = io.BytesIO(), [column for _, column in self._columns(text.corpus, wanted)]
        as_typed = (Column.of(text.surface()), *text.corpus.columns[1:])
        write_columns(replace(text.corpus, columns=as_typed, label_column=None), written, extra=extra)
        return written.getvalue()

    def _columns(self, corpus: Corpus, wanted: Wanted) -> list[tuple[str, Column]]:
        """The fields to append to each row, with the keys that they take in CoNLL-U's MISC."""
        seen = with_predictions(corpus, self.models[:-1])
        labels = list(seen.columns[len(corpus.columns) :])
        prediction = predict(self.models[-1], seen, wanted)
        named = [(f"Label{n}", column) for n, column in enumerate([*labels, prediction.labels], 1)]
        return named + self._details(prediction, corpus)

    def _details(self, prediction: Prediction, corpus: Corpus) -> list[tuple[str, Column]]:
        columns = [("Confidence", _figures(prediction.best.confidence))] if self.wanted.confidence else []
        for number, label in enumerate(prediction.marginal_labels):
            columns.append(
                (f"Marginal{number + 1}", _figures(prediction.paths.marginals[number], f"{label}/"))
            )
        for rank, path in enumerate(prediction.ranked):
            probability = np.repeat(prediction.paths.probabilities[rank], np.diff(corpus.offsets))
            columns.append((f"Path{rank + 1}", replaced(path.labels, np.isnan(probability), "_")))
            columns.append((f"Probability{rank + 1}", _figures(np.nan_to_num(probability))))
        return columns

    def _show(self, text: Tokenized, records: list[dict[str, Any]], wanted: Wanted) -> bytes:
        seen = with_predictions(text.corpus, self.models[:-1])
        prediction = predict(self.models[-1], seen, replace(wanted, entities=True, confidence=False))
        if self.format == "jsonl":
            objects = json_objects(text, prediction)
            if records:
                objects = _merged(records, objects, text, prediction)
            return "".join(map(json_line, objects)).encode()
        lines = zip(text.lines, line_entities(text, prediction.best), strict=True)
        if self.format == "html":
            return "".join(html_paragraph(line, entities) for line, entities in lines if line).encode()
        return "".join(terminal_line(line, entities, colour=self.colour) for line, entities in lines).encode()


def _merged(
    records: list[dict[str, Any]], objects: list[dict[str, Any]], text: Tokenized, prediction: Prediction
) -> list[dict[str, Any]]:
    """The input's objects with the results. One that came as a list of tokens gets `tags` too."""
    labels, bounds = prediction.labels.strings(), text.corpus.offsets[text.firsts].tolist()
    merged = []
    for record, found, first, after in zip(records, objects, bounds, bounds[1:], strict=False):
        if "tags" in record:
            marginals = (
                {"marginals": [t["marginals"] for t in found.pop("tokens")]} if "tokens" in found else {}
            )
            found |= {"tags": labels[first:after], **marginals}
        merged.append(record | found)
    return merged


def _figures(probabilities: NDArray[np.floating[Any]], prefix: str = "") -> Column:
    steps, ids = np.unique(np.rint(probabilities * 10**_DIGITS), return_inverse=True)
    return Column(
        [f"{prefix}{step / 10**_DIGITS:.{_DIGITS}f}" for step in steps.tolist()], ids.astype(np.int32)
    )
