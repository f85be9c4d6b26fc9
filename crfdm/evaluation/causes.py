"""Mistakes grouped by what went wrong, and what each group costs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.terminal import printable
from crfdm.base.wording import counted
from crfdm.evaluation.alignment import rates
from crfdm.evaluation.mistakes import MISSED, SPURIOUS, WRONG_TYPE, Mistake
from crfdm.evaluation.report import Report

_CAUSES_SHOWN = 12
_EXAMPLES = 3


class Cause(NamedTuple):
    """`cost` is how much F1 would rise if these mistakes alone were put right."""

    name: str
    mistakes: list[Mistake]
    cost: float

    def to_dict(self) -> dict[str, Any]:
        return {"cause": self.name, "mistakes": len(self.mistakes), "cost": self.cost}


def causes_of(report: Report) -> list[Cause]:
    """The costliest first."""
    groups: dict[str, list[Mistake]] = {}
    for mistake in report.mistakes:
        groups.setdefault(_name(mistake), []).append(mistake)
    counts, causes = np.array(report.sums.totals), []
    for name, mistakes in groups.items():
        gained, dropped = sum(len(one.gold) for one in mistakes), sum(len(one.predicted) for one in mistakes)
        mended = counts + (gained, gained - dropped, 0)  # noqa: RUF005
        causes.append(Cause(name, mistakes, float(rates(mended)[2] - rates(counts)[2])))
    return sorted(causes, key=lambda cause: (-cause.cost, -len(cause.mistakes), cause.name))


def cause_paragraphs(report: Report) -> Iterator[str]:
    causes = causes_of(report)
    for name, mistakes, cost in causes[:_CAUSES_SHOWN]:
        heading = f"{name}: {counted(len(mistakes), 'mistake')}, costing {100 * cost:.2f} of F1"
        yield printable("\n".join([heading, *_examples(mistakes, report)]))
    if others := causes[_CAUSES_SHOWN:]:
        mistakes_left = counted(sum(len(cause.mistakes) for cause in others), "mistake")
        yield f"{counted(len(others), 'cheaper cause')}: {mistakes_left}"


def _name(mistake: Mistake) -> str:
    kind, gold, predicted = mistake[:3]
    if kind in (MISSED, SPURIOUS):
        return f"{kind} {(gold or predicted)[0].label}"
    right, wrong = gold[0], predicted[0]
    if kind == WRONG_TYPE:
        return f"{right.label} taken for {wrong.label}"
    if len(gold) != len(predicted):
        return f"{right.label} {'cut into pieces' if len(gold) < len(predicted) else 'joined to another'}"
    if len(gold) > 1 or (right.start - wrong.start) * (right.end - wrong.end) > 0:
        return f"{right.label} shifted"
    return f"{right.label} too {'short' if wrong.end - wrong.start < right.end - right.start else 'long'}"


def _examples(mistakes: list[Mistake], report: Report) -> Iterator[str]:
    """The words that go wrong most often, since mending those gains most."""
    words, alike = report.words, dict[str, list[Mistake]]()
    for mistake in mistakes:
        alike.setdefault(words.text(mistake.start, mistake.after), []).append(mistake)
    for mistake, *repeats in sorted(alike.values(), key=len, reverse=True)[:_EXAMPLES]:
        notes = [f"{1 + len(repeats):,} times"] if repeats else []
        if mistake.gold and mistake.predicted:
            guess = words.bracketed(mistake.start, mistake.after, mistake.predicted)
            notes.insert(0, f"predicted {guess}")
        context = words.bracketed(mistake.first, mistake.end, mistake.gold or mistake.predicted)
        yield f"  {report.place(mistake)}: {context}" + f"  ({', '.join(notes)})" * bool(notes)
