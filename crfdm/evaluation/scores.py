"""Precision, recall and F1, from counts that are added up over the blocks of a text."""

from collections import Counter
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
from crfdm.data.corpus_blocks import as_blocks
from crfdm.data.labels.schemes import used_labels, warn_if_nearly_chunks
from crfdm.data.labels.type_map import TypeMap, TypeNames
from crfdm.evaluation.alignment import Alignment, align, align_blocks, rates
from crfdm.evaluation.counting import counts_by_type
from crfdm.evaluation.relaxed import RELAXED, forgiven
from crfdm.evaluation.significance import SentenceCounts, distinct_rows, intervals
from crfdm.evaluation.texts import by_characters
from crfdm.evaluation.type_names import retyped, warn_if_types_differ
from crfdm.io.json_lines import JsonResult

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
class Scores(JsonResult):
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
        relaxed: Scores with the same fields as `macro`, which forgive some mistakes. `overlap` forgives a
            wrong boundary, `untyped` a wrong type, and `untyped_overlap` both. Plain classes have None.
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
    relaxed: dict[str, TypeScores] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain data, which is what `crfdm eval --json` prints."""
        by_type = {name: row._asdict() for name, row in self.by_type.items()}
        relaxed = {name: row._asdict() for name, row in (self.relaxed or {}).items()} or None
        return vars(self) | {"by_type": by_type, "macro": self.macro._asdict(), "relaxed": relaxed}

    def __str__(self) -> str:
        rows, relaxed = report_rows(self), relaxed_rows(self)[1:]
        table = format_table([*rows[:-2], [], *rows[-2:], *([[], *relaxed] if relaxed else [])])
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
    return [HEADER, *([name, *row.cells()] for name, row in rows)]


def relaxed_rows(scores: Scores) -> list[list[str]]:
    return [HEADER, *([name.replace("_", " "), *row.cells()] for name, row in (scores.relaxed or {}).items())]


def report_summary(scores: Scores) -> str:
    low, high = scores.intervals["f1"]
    return (
        f"F1 {100 * scores.f1:.2f} (95% interval {100 * low:.2f} to {100 * high:.2f}),"
        f" token accuracy {100 * scores.accuracy:.2f}"
    )


def score(
    gold: LabelledText, predicted: LabelledText, *, strict: bool = False, map_types: TypeNames | None = None
) -> Scores:
    """Score predicted labels against gold ones, each a list of labels a sentence, or a corpus.

    The tagging scheme is detected. An ill-formed sequence is read as conlleval reads it, or dropped if
    `strict`. Tokens whose gold label is `?` or `A|B`, and the chunks on or beside them, are not scored.
    `map_types` renames, merges or drops types on both sides, as `{"GPE": "LOC", "MISC": None}` does.
    """
    of_texts, type_map = None, TypeMap.of(map_types)
    if (
        isinstance(gold, Corpus)
        and isinstance(predicted, Corpus)
        and gold.documents is not predicted.documents
    ):
        of_texts = by_characters([gold, predicted])
    gold, predicted = of_texts or (gold, predicted)
    gold_labels, offsets = _flattened(gold, "gold")
    predicted_labels, predicted_offsets = _flattened(predicted, "predicted")
    if len(offsets) != len(predicted_offsets):
        raise CrfdmError(
            f"{counted(len(offsets) - 1, 'gold sentence')}, but {len(predicted_offsets) - 1} predicted"
        )
    if not np.array_equal(offsets, predicted_offsets):
        index = np.argmax(offsets != predicted_offsets) - 1
        sizes = np.diff(offsets)[index], np.diff(predicted_offsets)[index]
        raise CrfdmError(f"sentence {index}: {counted(sizes[0], 'gold label')}, but {sizes[1]} predicted")
    sides = (Corpus((), offsets).with_layers(layers) for layers in (gold_labels, predicted_labels))
    blocks = [as_blocks(side).in_small_blocks() for side in sides]
    sums = ScoreSums()
    for alignment in align_blocks(*blocks, strict=strict, by_characters=bool(of_texts), type_map=type_map):
        sums.add(alignment)
    if type_map:
        type_map.check()
    scores = sums.scores()
    if scores.scheme is None:
        warn_if_nearly_chunks(used_labels(Column.join([*gold_labels, *predicted_labels])))
    return scores


def f1(gold: Column, predicted: Column, offsets: Indices) -> float:
    """Compute the F1 of `score` without seqeval, which is slow to import and to run in a loop."""
    alignment = align(gold, predicted, offsets)
    correct = alignment.agrees.sum() if alignment.scheme is None else len(alignment.matched)
    return float(rates(np.array([correct, len(alignment.predicted), len(alignment.gold)]))[2])


class ScoreSums:
    """The sums over a text's blocks.

    `correct`, `found` and `support` count each type's right, predicted and gold chunks.
    """

    def __init__(self) -> None:
        self.correct, self.found, self.support = Counter[str](), Counter[str](), Counter[str]()
        self._sentences, self._retyped = SentenceCounts(), Counter[tuple[str, str]]()
        self._forgiven = Counter[str]()
        self._tokens = self._scored = self._agreeing = 0
        self._scheme: str | None = None
        self._mode = "classes"

    def add(self, alignment: Alignment) -> None:
        if alignment.scheme is not None:
            self._scheme, self._mode = alignment.scheme.name, "strict" if alignment.strict else "lenient"
            self._forgiven += forgiven(alignment)
        self._sentences.update(distinct_rows(alignment.sentence_counts()))
        self._retyped.update(retyped(alignment))
        self._tokens += len(alignment.scored)
        self._scored += int(alignment.scored.sum())
        self._agreeing += int(alignment.agrees.sum())
        correct, found, support = counts_by_type(alignment)
        self.correct += correct
        self.found += found
        self.support += support

    @property
    def totals(self) -> tuple[int, int, int]:
        return self.correct.total(), self.found.total(), self.support.total()

    def scores(self) -> Scores:
        warn_if_types_differ(self.support, self.found, self._retyped)
        accuracy, overall = self._agreeing / max(self._scored, 1), _type_scores(*self.totals)
        by_type = {
            name: _type_scores(self.correct[name], self.found[name], self.support[name])
            for name in sorted(self.support | self.found)
        }
        means = [float(np.mean([row[k] for row in by_type.values()] or 0.0)) for k in range(3)]
        micro = (accuracy,) * 3 if self._scheme is None and by_type else overall[:3]
        correct, found, support = self.totals
        relaxed = {name: _type_scores(correct + self._forgiven[name], found, support) for name in RELAXED}
        return Scores(
            precision=micro[0],
            recall=micro[1],
            f1=micro[2],
            accuracy=accuracy,
            by_type=by_type,
            macro=overall._replace(precision=means[0], recall=means[1], f1=means[2]),
            intervals=dict(zip(_MEASURES, intervals(self._sentences), strict=True)),
            mode=self._mode,
            scheme=self._scheme,
            sentences=self._sentences.total(),
            tokens=self._scored,
            unknown=self._tokens - self._scored,
            relaxed=relaxed if self._scheme else None,
        )


def _type_scores(correct: int, found: int, support: int) -> TypeScores:
    """Compute the rates in seqeval's order of operations, so that they equal its own to the last digit."""
    precision, recall = correct / max(found, 1), correct / max(support, 1)
    return TypeScores(precision, recall, 2 * precision * recall / (precision + recall or 1), support, found)


def _flattened(labels: LabelledText, side: str) -> tuple[Sequence[Column], Indices]:
    if isinstance(labels, Corpus):
        return (labels.required_labels(), *labels.further_layers), labels.offsets
    sentences = label_lists(labels, side)
    column = Column.of(label_text(label) for sentence in sentences for label in sentence)
    return [column], offsets_of([len(sentence) for sentence in sentences])


def label_lists(labels: Iterable[Iterable[Any]], side: str) -> list[list[Any]]:
    """Return a list of labels for each sentence. `side` names them in the error that a flat list gets."""
    sentences = as_list(f"the {side} labels are", labels, "sentences' labels")
    return [
        as_list(f"{side} sentence {index} is", sentence, "labels") for index, sentence in enumerate(sentences)
    ]
