"""One system against another: the change in each type's F1, and the mistakes that were fixed or broken."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from crfdm.evaluation.alignment import Alignment
from crfdm.evaluation.mistakes import Mistake, grouped, tokens_of, wrong_spans
from crfdm.evaluation.scores import Scores
from crfdm.evaluation.significance import Difference


class TypeChange(NamedTuple):
    """`f1` is the other system's, and `difference` is ours less that."""

    f1: float
    difference: float
    fixed: int
    broken: int


class Comparison(NamedTuple):
    """`fixed` are the other system's mistakes where ours is right, and `broken` are ours where it is."""

    ours: Scores
    theirs: Scores
    difference: Difference
    fixed: list[Mistake]
    broken: list[Mistake]

    def by_type(self) -> dict[str, TypeChange]:
        """A mistake counts for its gold type or, if it is spurious, for the predicted one."""
        fixed, broken = (
            Counter((one.gold or one.predicted)[0].label for one in side)
            for side in (self.fixed, self.broken)
        )
        changes = {}
        for name in sorted({*self.ours.by_type, *self.theirs.by_type}):
            ours, theirs = (one.by_type[name].f1 if name in one.by_type else 0.0 for one in self[:2])
            changes[name] = TypeChange(theirs, ours - theirs, fixed[name], broken[name])
        return changes

    def rows(self) -> list[list[str]]:
        overall = TypeChange(self.theirs.f1, self.difference.f1, len(self.fixed), len(self.broken))
        return [["", "F1", "other's F1", "change", "fixed", "broken"]] + [
            [name, f"{100 * (f1 + gain):.2f}", f"{100 * f1:.2f}", f"{100 * gain:+.2f}"]
            + [f"{count:,}" for count in counts]
            for name, (f1, gain, *counts) in [*self.by_type().items(), ("overall", overall)]
        ]

    def verdict(self) -> str:
        """The paired test in words."""
        gain, (low, high), p_value = self.difference
        verdict = "unlikely to be chance" if self.difference.is_clear else "could be chance"
        return (
            f"Against the other's F1 of {100 * self.theirs.f1:.2f}: {100 * gain:+.2f}"
            f" (95% interval {100 * low:+.2f} to {100 * high:+.2f}), p = {p_value:.4f}, {verdict}"
        )

    def to_dict(self) -> dict[str, Any]:
        gain, interval, p_value = self.difference
        test = {"f1": self.theirs.f1, "difference": gain, "interval": interval, "p_value": p_value}
        return test | {"by_type": {name: change._asdict() for name, change in self.by_type().items()}}


def mistakes_of_only(one: Alignment, other: Alignment) -> Iterator[Mistake]:
    """Yield the mistakes of one system at which the other is right, rather than wrong in another way."""
    own, others = wrong_spans(one), wrong_spans(other)
    alone = [mine - theirs for mine, theirs in zip(own, others, strict=True)]
    wrong_there = tokens_of((others[0] - own[0]) | (others[1] - own[1]))
    missed_by_both = tokens_of(own[0] & others[0])
    for mistake in grouped(alone[0], alone[1], one.offsets):
        tokens = range(mistake.start, mistake.after)
        # Finding nothing of an entity is no better than finding a part of it.
        if wrong_there.isdisjoint(tokens) and (mistake.gold or missed_by_both.isdisjoint(tokens)):
            yield mistake
