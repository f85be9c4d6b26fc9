"""Where and how predictions go wrong."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.data.spans import Span
from crfdm.evaluation.alignment import Alignment

MISSED, SPURIOUS, WRONG_TYPE, WRONG_BOUNDARY = KINDS = ("missed", "spurious", "wrong type", "wrong boundary")

_CONTEXT_TOKENS = 6


class Mistake(NamedTuple):
    """Wrong chunks that overlap one another, and the tokens `first` to `end` that show them in context.

    `beside` has the other gold chunks in that context, and the other predicted ones.
    """

    kind: str
    gold: list[Span]
    predicted: list[Span]
    first: int
    end: int
    beside: tuple[Sequence[Span], Sequence[Span]] = ((), ())

    @property
    def start(self) -> int:
        return min(self.gold[:1] + self.predicted[:1]).start

    @property
    def after(self) -> int:
        return max(span.end for span in self.gold + self.predicted)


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
    """Make mistakes of these chunks, in the order of the text.

    Two at the same place are a wrong type, and one that overlaps nothing on the other side stands alone. Both
    hold within other mistakes too, as where entities nest. Each run of the rest that overlap is one mistake.
    """
    groups: list[tuple[list[Span], list[Span]]] = []
    guesses = {span[:2]: span for span in sorted(spurious)}
    for span in sorted(missed):
        if guess := guesses.pop(span[:2], None):
            groups.append(([span], [guess]))
    missed, spurious = (side - {group[n][0] for group in groups} for n, side in enumerate((missed, spurious)))
    opposite = tokens_of(spurious), tokens_of(missed)
    run: tuple[list[Span], list[Span]] = [], []
    reach = 0
    for span, side in sorted((span, n) for n, spans in enumerate((missed, spurious)) for span in spans):
        if opposite[side].isdisjoint(range(span.start, span.end)):
            groups.append(([], [span]) if side else ([span], []))
            continue
        if span.start >= reach:
            groups.append(run := ([], []))
        run[side].append(span)
        reach = max(reach, span.end)
    return sorted((mistake_of(*group, offsets) for group in groups), key=lambda one: (one.start, -one.after))


def tokens_of(spans: Iterable[Span]) -> set[int]:
    return {token for start, end, _ in spans for token in range(start, end)}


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
    for kind, gold, predicted, *_ in mistakes:
        if kind == WRONG_TYPE:
            counts[gold[0].label, predicted[0].label, ""] += 1
        elif kind == SPURIOUS:
            counts[None, predicted[0].label, kind] += 1
        else:
            counts.update((span.label, None, kind) for span in gold)
    return counts
