"""What tagging does to one block of a file: bytes in, bytes out."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfdm.data.corpus import Column, Corpus
from crfdm.data.joint_labels import as_one_field, label_parts, whole_labels
from crfdm.data.tokenizer import Tokenizer, with_text
from crfdm.io.annotation_tools import tool_records
from crfdm.io.columns.blocks import ParsedBlock, RawBlock
from crfdm.io.json_lines import json_line
from crfdm.io.request import TOOL_FORMATS
from crfdm.io.tagged_text import html_paragraph, terminal_line
from crfdm.io.text_blocks import DocumentBlock, TextBlock
from crfdm.io.writing import write_columns
from crfdm.tagger import adapt
from crfdm.tagger.entities import document_entities, json_objects, with_entities, with_predictions
from crfdm.tagger.model import TemplateModel
from crfdm.tagger.prediction import Prediction, Wanted, predict

Block = RawBlock | TextBlock | DocumentBlock

_DIGITS = 4


@dataclass(frozen=True)
class TaggingJob:
    """Each model adds a column for the next, and `wanted` applies to the last. It can be pickled.

    `format` is `conll`, `jsonl`, `html`, `text` for entities in brackets, or an annotation tool's.
    """

    models: tuple[TemplateModel, ...]
    wanted: Wanted
    format: str = "conll"
    pretokenized: bool = False
    colour: bool = False
    marks_documents: bool = False

    @property
    def _tokenizer(self) -> Tokenizer:
        return self.models[0].tokenizer(self.pretokenized)

    def constrained(self, blocks: Iterable[Block], constraints: Any) -> "TaggingJob":
        """This job, with the last model shifted so that its labels for these blocks obey the rules."""
        corpora = (
            self._corpus_of(block.parse())
            if isinstance(block, RawBlock)
            else block.parse(self._tokenizer).together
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
            corpus = self._with_label_joined(self._corpus_of(parsed))
            if self.format != "conll":
                return self._show(corpus, with_text(parsed.corpus), self.wanted)
            columns, own = self._columns(corpus, self.wanted), len(corpus.layout.label_columns) or 1
            return parsed.render([column for _, column in columns], names=[name for name, _ in columns[own:]])
        corpus, has_spans, together = block.parse(self._tokenizer, labeled=self.wanted.keep_labels)
        wanted, together = replace(self.wanted, whole_spans=has_spans), self._with_label_joined(together)
        if self.format != "conll":
            return self._show(together, corpus, wanted)
        written, extra = io.BytesIO(), [column for _, column in self._columns(together, wanted)]
        as_typed = (Column.of(corpus.required_documents().surface()), *corpus.columns[1:])
        rows = replace(corpus, columns=as_typed).with_layers([])
        write_columns(rows, written, extra=extra, always_marks=self.marks_documents)
        return written.getvalue()

    def _corpus_of(self, parsed: ParsedBlock) -> Corpus:
        return parsed.in_documents() if any(model.reads_passages for model in self.models) else parsed.corpus

    def _with_label_joined(self, corpus: Corpus) -> Corpus:
        """Labels to keep are read a column at a time, and a model of several columns knows them as one."""
        is_joint = len(corpus.layers) > 1 and self.models[-1].codec.scheme is None
        return corpus.with_layers([whole_labels(corpus)]) if is_joint else corpus

    def _columns(self, corpus: Corpus, wanted: Wanted) -> list[tuple[str, Column]]:
        """The fields to append to each row, with the keys that they take in CoNLL-U's MISC."""
        *earlier, last = self.models
        seen = with_predictions(corpus, earlier)
        prediction, labels = predict(last, seen, wanted), []
        for model, column in zip(
            self.models, (*seen.columns[len(corpus.columns) :], prediction.labels), strict=True
        ):
            labels += [column] if model.nesting else label_parts(column, model.layout)
        labels += [layer.labels for layer in prediction.amended[1:]]
        return [(f"Label{n}", column) for n, column in enumerate(labels, 1)] + self._details(
            prediction, corpus
        )

    def _details(self, prediction: Prediction, corpus: Corpus) -> list[tuple[str, Column]]:
        layers = prediction.layers if self.wanted.confidence else []
        spelt = partial(as_one_field, layout=self.models[-1].layout)
        columns = [
            (f"Confidence{n + 1 if n else ''}", _figures(one.confidence)) for n, one in enumerate(layers)
        ]
        for number, label in enumerate(prediction.marginal_labels):
            columns.append(
                (f"Marginal{number + 1}", _figures(prediction.paths.marginals[number], f"{spelt(label)}/"))
            )
        for rank, path in enumerate(prediction.ranked):
            probability = np.repeat(prediction.paths.probabilities[rank], np.diff(corpus.offsets))
            columns.append(
                (f"Path{rank + 1}", path.labels.respelt(spelt).with_label(np.isnan(probability), "_"))
            )
            columns.append((f"Probability{rank + 1}", _figures(np.nan_to_num(probability))))
        return columns

    def _show(self, text: Corpus, corpus: Corpus, wanted: Wanted) -> bytes:
        """Tag `text`, and write a record for each document of `corpus`, which has the same sentences."""
        seen = with_predictions(text, self.models[:-1])
        prediction = predict(self.models[-1], seen, replace(wanted, entities=True, confidence=False))
        if self.format == "jsonl":
            return "".join(map(json_line, _records(corpus, prediction))).encode()
        found = zip(corpus.required_documents(), document_entities(corpus, prediction.layers), strict=True)
        if self.format in TOOL_FORMATS:
            return b"".join(
                tool_records(
                    self.format, with_entities(document, entities), [one.confidence for one in entities]
                )
                for document, entities in found
            )
        texts = ((document.text or "", entities) for document, entities in found)
        if self.format == "html":
            return "".join(html_paragraph(text, entities) for text, entities in texts if text).encode()
        return "".join(terminal_line(text, entities, colour=self.colour) for text, entities in texts).encode()


def _records(corpus: Corpus, prediction: Prediction) -> Iterator[dict[str, Any]]:
    """Each document's own fields, with the results. One that came as a list of tokens gets `tags` too."""
    documents = corpus.required_documents()
    has_tags = any("tags" in (document.fields or ()) for document in documents)
    layers = [layer.labels.strings() for layer in prediction.layers] if has_tags else []
    for document, found, (first, after) in zip(
        documents, json_objects(corpus, prediction), pairwise(documents.bounds.tolist()), strict=True
    ):
        fields = dict(document.fields or ({} if document.name is None else {"id": document.name}))
        if "tags" in fields:
            marginals = (
                {"marginals": [token["marginals"] for token in found.pop("tokens")]}
                if "tokens" in found
                else {}
            )
            tags, *further = (layer[first:after] for layer in layers)
            found |= {"tags": tags, **({"layers": further} if further else {}), **marginals}
        yield fields | found


def _figures(probabilities: NDArray[np.floating[Any]], prefix: str = "") -> Column:
    steps, ids = np.unique(np.rint(probabilities * 10**_DIGITS), return_inverse=True)
    return Column(
        [f"{prefix}{step / 10**_DIGITS:.{_DIGITS}f}" for step in steps.tolist()], ids.astype(np.int32)
    )
