"""Precision, recall and F1, computed by seqeval.

seqeval misreads BILOU, suffixes, IOB1 in strict mode and every label that is no chunk tag. So labels
are first read into chunks, and it is handed those in the one spelling that it cannot misread.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.checks import as_list, label_text
from crfdm.base.errors import CrfdmError
from crfdm.base.text_tables import format_table
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus
from crfdm.data.schemes import used_labels, warn_if_nearly_chunks
from crfdm.evaluation.alignment import Alignment, ScoredSpans, align, align_layers, rates
from crfdm.evaluation.significance import intervals
from crfdm.evaluation.texts import by_characters

LabelledText = Corpus | Iterable[Iterable[Any]]

HEADER = ["", "precision", "recall", "F1", "gold", "predicted"]

_MEASURES = ("precision", "recall", "f1")


class TypeScores(NamedTuple):
    """Scores from 0 to 1, and the numbers of gold and of predicted chunks behind them."""

    precision: float
    recall: float
    f1: float
    support: int
    predicted: int

    def cells(self) -> list[str]:
        return [*(f"{100 * value:.2f}" for value in self[:3]), f"{self.support:,}", f"{self.predicted:,}"]


@dataclass(frozen=True)
class Scores:
    """What `score` returns. All scores run from 0 to 1, and `str()` gives the report.

    Attributes:
        precision, recall, f1: The scores over all chunks together, which is the micro average.
        accuracy: The share of tokens whose label is right.
        by_type: Each type's `precision`, `recall` and `f1`, with its number of gold chunks as `support` and
            of predicted ones as `predicted`.
        macro: The mean of the types' scores, with the same fields.
        intervals: The 95% bootstrap intervals of precision, recall and F1.
        mode: `lenient` or `strict`. It is `classes` for labels that are not chunk tags, and then precision,
            recall and F1 all equal the accuracy.
        scheme: The name of the tagging scheme that was detected.
        sentences: The number of sentences.
        tokens, unknown: The numbers of tokens with a known gold label, and without one.
    """

    precision: float
    recall: float
    f1: float
    accuracy: float
    by_type: dict[str, TypeScores]
    macro: TypeScores
    intervals: dict[str, tuple[float, float]]
    mode: str
    scheme: str | None
    sentences: int
    tokens: int
    unknown: int

    def to_json(self) -> dict[str, Any]:
        """The attributes as a dict that `json.dumps` takes."""
        by_type = {name: row._asdict() for name, row in self.by_type.items()}
        return vars(self) | {"by_type": by_type, "macro": self.macro._asdict()}

    def __str__(self) -> str:
        rows = report_rows(self)
        table = format_table([*rows[:-2], [], *rows[-2:]])
        return f"{report_heading(self)}\n\n{table}\n\n{report_summary(self)}"

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name):.4f}" for name in (*_MEASURES, "accuracy"))
        return f"Scores({shown})"


def report_heading(scores: Scores) -> str:
    how = {
        "classes": "plain classes, not chunk tags, so F1 is token accuracy",
        "lenient": f"{scores.scheme} chunks, lenient as conlleval",
        "strict": f"{scores.scheme} chunks, strict: ill-formed ones are dropped",
    }[scores.mode]
    unknown = f" (and {scores.unknown:,} of unknown label, not scored)" if scores.unknown else ""
    sizes = ((scores.sentences, "sentence"), (scores.tokens, "token"))
    return ", ".join(counted(count, unit) for count, unit in sizes) + f"{unknown}; {how}"


def report_rows(scores: Scores) -> list[list[str]]:
    micro = scores.macro._replace(precision=scores.precision, recall=scores.recall, f1=scores.f1)
    rows = [*scores.by_type.items(), ("macro average", scores.macro), ("overall", micro)]
    return [
        HEADER,
        *([name, *row.cells()] for name, row in rows),
    ]


def report_summary(scores: Scores) -> str:
    low, high = scores.intervals["f1"]
    return (
        f"F1 {100 * scores.f1:.2f} (95% interval {100 * low:.2f} to {100 * high:.2f}),"
        f" token accuracy {100 * scores.accuracy:.2f}"
    )


def score(gold: LabelledText, predicted: LabelledText, *, strict: bool = False) -> Scores:
    """Score predicted labels against gold ones, each a list of labels a sentence, or a corpus.

    The tagging scheme is detected. An ill-formed sequence is read as conlleval reads it, or dropped if
    `strict`. Tokens whose gold label is `?` or `A|B`, and the chunks on or beside them, are not scored.
    """
    if (
        isinstance(gold, Corpus)
        and isinstance(predicted, Corpus)
        and gold.documents is not predicted.documents
    ):
        gold, predicted = by_characters([gold, predicted]) or (gold, predicted)
    gold_labels, offsets = _flattened(gold, "gold")
    predicted_labels, predicted_offsets = _flattened(predicted, "predicted")
    if len(offsets) != len(predicted_offsets):
        raise CrfdmError(
            f"{counted(len(offsets) - 1, 'gold sentence')}, but {len(predicted_offsets) - 1} predicted"
        )
    for index in np.flatnonzero(offsets != predicted_offsets)[:1] - 1:
        sizes = np.diff(offsets)[index], np.diff(predicted_offsets)[index]
        raise CrfdmError(f"sentence {index}: {counted(sizes[0], 'gold label')}, but {sizes[1]} predicted")
    alignment = align_layers(gold_labels, predicted_labels, offsets, strict=strict)
    if alignment.scheme is None:
        warn_if_nearly_chunks(used_labels(Column.join([*gold_labels, *predicted_labels])))
    return scores_of(alignment)


def f1(gold: Column, predicted: Column, offsets: Indices) -> float:
    """The F1 of `score`, in numpy alone, for loops."""
    return float(rates(align(gold, predicted, offsets).sentence_counts().sum(axis=0))[2])


def scores_of(alignment: Alignment) -> Scores:
    """The scores of aligned chunks."""
    from seqeval.metrics.sequence_labeling import precision_recall_fscore_support

    sides = (alignment.gold, alignment.predicted)
    tokens = int(alignment.scored.sum())
    accuracy = int(alignment.agrees.sum()) / max(tokens, 1)
    present = np.union1d(alignment.gold.kinds, alignment.predicted.kinds).tolist()
    by_type, micro, macro = {}, [0.0] * 3, [0.0] * 3
    if present:
        spelt = (
            _side_by_side(alignment)
            if alignment.has_overlaps
            else [[_plain_spelling(side, alignment)] for side in sides]
        )
        *per_type, support = precision_recall_fscore_support(*spelt, zero_division=0)
        found = np.bincount(alignment.predicted.kinds, minlength=len(alignment.types))[present]
        rows = zip(*(column.tolist() for column in (*per_type, support, found)), strict=True)
        by_type = {alignment.types[kind]: TypeScores(*row) for kind, row in zip(present, rows, strict=True)}
        macro = [float(column.mean()) for column in per_type]
        if alignment.scheme is None:
            micro = [accuracy] * 3
        else:
            micro = list(
                map(float, precision_recall_fscore_support(*spelt, average="micro", zero_division=0))
            )
    return Scores(
        precision=micro[0],
        recall=micro[1],
        f1=micro[2],
        accuracy=accuracy,
        by_type=by_type,
        macro=TypeScores(macro[0], macro[1], macro[2], len(sides[0].starts), len(sides[1].starts)),
        intervals=dict(zip(_MEASURES, intervals(alignment.sentence_counts()), strict=True)),
        mode="classes" if alignment.scheme is None else "strict" if alignment.strict else "lenient",
        scheme=alignment.scheme.name if alignment.scheme else None,
        sentences=len(alignment.offsets) - 1,
        tokens=tokens,
        unknown=len(alignment.scored) - tokens,
    )


def _plain_spelling(spans: ScoredSpans, alignment: Alignment) -> list[str]:
    """IOB2, with numbers for types, so that seqeval sorts them as we do."""
    labels = ["O"] * len(alignment.scored)
    names = [(f"B-{kind:010}", f"I-{kind:010}") for kind in range(len(alignment.types))]
    for start, end, kind in np.column_stack(spans[:3]).tolist():
        first, rest = names[kind]
        labels[start:end] = [first] + [rest] * (end - start - 1)
    return labels


def _side_by_side(alignment: Alignment) -> list[list[list[str]]]:
    """Chunks that overlap cannot be spelt over their tokens, so each distinct one gets a place of its own."""
    gold, predicted = alignment.gold, alignment.predicted
    found, missed, spurious = (
        [f"B-{kind:010}" for kind in kinds.tolist()]
        for kinds in (
            gold.kinds[gold.correct],
            gold.kinds[~gold.correct],
            predicted.kinds[~predicted.correct],
        )
    )
    return [[found + missed + ["O"] * len(spurious)], [found + ["O"] * len(missed) + spurious]]


def _flattened(labels: LabelledText, side: str) -> tuple[Sequence[Column], Indices]:
    if isinstance(labels, Corpus):
        return (labels.required_labels(), *labels.further_layers), labels.offsets
    sentences = label_lists(labels, side)
    column = Column.of(label_text(label) for sentence in sentences for label in sentence)
    return [column], offsets_of([len(sentence) for sentence in sentences])


def label_lists(labels: Iterable[Iterable[Any]], side: str) -> list[list[Any]]:
    """A list of labels for each sentence. `side` names them in the error that a flat list gets."""
    sentences = as_list(f"the {side} labels are", labels, "sentences' labels")
    return [
        as_list(f"{side} sentence {index} is", sentence, "labels") for index, sentence in enumerate(sentences)
    ]
