"""Scores for redaction: at each threshold, how much of what should be hidden is, and how much else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import offsets_of
from crfdm.base.errors import CrfdmError
from crfdm.base.text_tables import format_table
from crfdm.base.wording import counted
from crfdm.data.assembling import with_own_text
from crfdm.data.corpus import Corpus
from crfdm.data.labels.layers import by_run, spans_in
from crfdm.data.labels.type_map import TypeMap, TypeNames
from crfdm.data.spans import Span
from crfdm.io.readable.formats import view_of
from crfdm.io.reading import read_in_blocks
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.redaction.redactor import THRESHOLD, Redactor
from crfdm.tagger.tools.scoring import FileScoring

THRESHOLDS = tuple(sorted({0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, THRESHOLD}, reverse=True))


class MarkedText(NamedTuple):
    text: str
    spans: Iterable[Span]


@dataclass(frozen=True)
class RedactionScores:
    """At each threshold, `hidden` counts the entities wholly hidden and the other characters hidden.

    Spaces and line ends count for nothing.
    """

    entities: int
    others: int
    hidden: dict[float, tuple[int, int]]

    def shares(self, threshold: float) -> tuple[float, float]:
        entities, others = self.hidden[threshold]
        return entities / self.entities, others / max(self.others, 1)

    def to_dict(self) -> dict[str, Any]:
        keys = "threshold", "entities_hidden", "other_characters_hidden"
        rows = [dict(zip(keys, (one, *self.shares(one)), strict=True)) for one in self.hidden]
        return {"entities": self.entities, "other_characters": self.others, "thresholds": rows}

    def __str__(self) -> str:
        rows = [["threshold", "entities wholly hidden", "entities left", "other characters hidden"]]
        for threshold, (count, _) in self.hidden.items():
            hidden, cost = self.shares(threshold)
            name = f"{threshold} (default)" if threshold == THRESHOLD else str(threshold)
            rows.append([name, f"{hidden:.1%}", f"{self.entities - count:,}", f"{cost:.2%}"])
        totals = f"{counted(self.entities, 'entity', 'entities')}, {counted(self.others, 'other character')}"
        return f"{format_table(rows)}\n\n{totals}"


def redaction_scores(
    model: TemplateModel | None,
    blocks: Iterable[Sequence[MarkedText]],
    thresholds: Sequence[float] = THRESHOLDS,
) -> RedactionScores:
    """Redact each text as a document, with the rules and the repeated names, and count what is hidden."""
    redactor, entities, others = Redactor(model), 0, 0
    counts = np.zeros((len(thresholds), 2), np.int64)
    for block in blocks:
        views, firsts = (
            [view_of(one.text, "text") for one in block],
            offsets_of([len(one.text) for one in block]),
        )
        codes = np.frombuffer("".join(one.text for one in block).encode("utf-32-le", "replace"), "U1")
        shown, gold = ~np.strings.isspace(codes), _places([one.spans for one in block], firsts)
        is_other, chances = shown & ~_covered(gold, len(codes)), redactor.chances(views)
        entities, others = entities + len(gold), others + int(is_other.sum())
        for row, threshold in zip(counts, thresholds, strict=True):
            found = replace(redactor, threshold=threshold).found(views, chances)
            pieces = [
                [piece for span in redactor.document(*one).hidden(*one) for piece in one[0].pieces(*span[:2])]
                for one in zip(views, found, strict=True)
            ]
            hidden = _covered(_places(pieces, firsts), len(codes))
            left = np.append(0, np.cumsum(shown & ~hidden))
            row += (left[gold[:, 0]] == left[gold[:, 1]]).sum(), (hidden & is_other).sum()
    if not entities:
        raise CrfdmError("the gold file marks no entities, so there is nothing to hide")
    rows = zip(thresholds, counts.tolist(), strict=True)
    return RedactionScores(entities, others, {key: (whole, other) for key, (whole, other) in rows})


def redaction_report(files: FileScoring, map_types: TypeNames | None = None) -> RedactionScores:
    """Score the redaction of a gold file. Its tokens, if it has no text, are joined with spaces."""
    if files.predicted or files.chain is None:
        raise CrfdmError("`redaction` needs probabilities; give one gold file and a `model`")
    gold = read_in_blocks(files.gold, **{**files.reading, "like": files.chain.layout, "nested": True})
    if type_map := TypeMap.of(map_types):
        gold = gold.map(partial(type_map.block, scheme=gold.scheme))
        type_map.check()
        if type_map.has_dropped_all:
            raise CrfdmError("`map_types` drops every type, so there is nothing to hide; keep one")
    blocks = (_marked(block, chain(*spans_in(block, gold.scheme))) for block in gold)
    return redaction_scores(files.chain, blocks)


def _marked(corpus: Corpus, spans: Iterable[Span]) -> list[MarkedText]:
    documents = with_own_text(corpus).required_documents()
    starts, ends = documents.places()
    return [
        MarkedText(
            one.text or "", [Span(starts[at + low], ends[at + high - 1], kind) for low, high, kind in own]
        )
        for one, at, own in zip(documents, documents.bounds, by_run(spans, documents.bounds), strict=False)
    ]


def _places(spans: Sequence[Iterable[Sequence[Any]]], firsts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each span's start and end among the characters of all the texts."""
    both = zip(spans, firsts.tolist(), strict=False)
    return np.array([(at + one[0], at + one[1]) for own, at in both for one in own], np.int64).reshape(-1, 2)


def _covered(places: NDArray[np.int64], size: int) -> NDArray[np.bool_]:
    opened, closed = (np.bincount(side, minlength=size + 1) for side in places.T)
    return np.cumsum(opened - closed)[:-1] > 0
