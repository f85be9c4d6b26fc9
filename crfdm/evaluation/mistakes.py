"""Where and how predictions go wrong."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.data.spans import Span
from crfdm.evaluation.alignment import Alignment

MISSED, SPURIOUS, WRONG_TYPE, WRONG_BOUNDARY = KINDS = ("missed", "spurious", "wrong type", "wrong boundary")

_CONTEXT_TOKENS = 6


class Mistake(NamedTuple):
    """Wrong chunks that overlap one another, and the tokens `first` to `end` that show them in context."""

    kind: str
    gold: list[Span]
    predicted: list[Span]
    first: int
    end: int

    @property
    def start(self) -> int:
        return min(self.gold[:1] + self.predicted[:1]).start

    @property
    def after(self) -> int:
        return max(span.end for span in self.gold + self.predicted)

    def pieces(self, spans: list[Span], words: list[str]) -> Iterator[tuple[str, str | None]]:
        """The context as runs of words, each with its type if it is one of the spans."""
        position = self.first
        for start, end, kind in [*spans, Span(self.end, self.end, "")]:
            if position < start:
                yield " ".join(words[position:start]), None
            if start < end:
                yield " ".join(words[start:end]), kind
            position = max(position, end)

    def bracketed(self, spans: list[Span], words: list[str]) -> str:
        return " ".join(
            text if kind is None else f"[{text}]{kind}" for text, kind in self.pieces(spans, words)
        )


def find_mistakes(alignment: Alignment) -> list[Mistake]:
    """Every mistake, in the order of the text."""
    return grouped(*wrong_spans(alignment), alignment.offsets)


def wrong_spans(alignment: Alignment) -> tuple[set[Span], set[Span]]:
    """The gold chunks that were not predicted, and the predicted ones that are not gold."""
    missed, spurious = (
        {Span(start, end, alignment.types[kind]) for start, end, kind in spans}
        for spans in (alignment.missed, alignment.spurious)
    )
    return missed, spurious


def grouped(missed: set[Span], spurious: set[Span], offsets: Indices) -> list[Mistake]:
    """Make a mistake of each run of these chunks that overlap."""
    wrong = sorted((span, side) for side, spans in enumerate((missed, spurious)) for span in spans)
    groups: list[tuple[list[Span], list[Span]]] = []
    reach = 0
    for span, side in wrong:
        if span.start >= reach:
            groups.append(([], []))
        groups[-1][side].append(span)
        reach = max(reach, span.end)
    return [mistake_of(gold, predicted, offsets) for gold, predicted in groups]


def mistake_of(gold: list[Span], predicted: list[Span], offsets: Indices) -> Mistake:
    if not (gold and predicted):
        kind = MISSED if gold else SPURIOUS
    else:
        kind = WRONG_TYPE if gold[0][:2] == predicted[0][:2] else WRONG_BOUNDARY
    start, end = min(gold + predicted).start, max(span.end for span in gold + predicted)
    sentence = np.searchsorted(offsets, start, side="right")
    low, high = offsets[sentence - 1 : sentence + 1].tolist()
    return Mistake(kind, gold, predicted, max(low, start - _CONTEXT_TOKENS), min(high, end + _CONTEXT_TOKENS))


def confusions(
    correct: Mapping[str, int], mistakes: list[Mistake]
) -> Counter[tuple[str | None, str | None, str]]:
    """Counts by gold type, predicted type and kind of mistake, which is "" if both have the same span.

    `correct` counts each type's right chunks. Each gold chunk counts once, and so does each spurious one.
    """
    counts: Counter[tuple[str | None, str | None, str]] = Counter(
        {(kind, kind, ""): count for kind, count in correct.items()}
    )
    for kind, gold, predicted, _, _ in mistakes:
        if kind == WRONG_TYPE:
            counts[gold[0].label, predicted[0].label, ""] += 1
        elif kind == SPURIOUS:
            counts[None, predicted[0].label, kind] += 1
        else:
            counts.update((span.label, None, kind) for span in gold)
    return counts
