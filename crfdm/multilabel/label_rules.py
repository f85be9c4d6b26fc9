"""Rules on a multi-label set: checked, estimated from labelled rows, and put as the decoder takes them."""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from crfdm.base.errors import CrfdmError
from crfdm.data.rules import ALL_LABELS, Exclusion, Implication, LabelsPerRow, Rule, Share, Together
from crfdm.inference.bounds import check_label, contradiction, count_bound
from crfdm.inference.dual_decomposition import Bound
from crfdm.inference.stars.pairwise import LabelSets, RowRules, label_counts, pair_count, pair_ends
from crfdm.inference.stars.programs import feasible, row_bounds

ESTIMATES = ("shares", "labels_per_row", "pairs")

# An estimated interval's half-width, in standard errors. Wide intervals would seldom bind.
_SHARE_ERRORS, _PAIR_ERRORS = 0.3, 0.5
_PAIRED_LABELS = 100  # pairs are estimated among this many of the commonest labels


def _named(rule: Rule) -> tuple[str, ...]:
    match rule:
        case Share():
            return () if rule.label == ALL_LABELS else (rule.label,)
        case Implication():
            return rule.label, rule.implies
        case Together() | Exclusion():
            return rule.labels
    return ()


def _pair_position(p: int, q: int, size: int) -> int:
    """Where `label_counts` keeps this pair."""
    p, q = sorted((p, q))
    return size + pair_count(size) - pair_count(size - p) + q - p - 1


class LabelRules:
    """Rules whose labels are known to exist."""

    def __init__(self, rules: Sequence[Rule], labels: Sequence[str]) -> None:
        self.rules, self.labels, self.size = list(rules), labels, len(labels)
        self.index = {name: index for index, name in enumerate(labels)}
        for rule in rules:
            if getattr(rule, "cost", None) or (isinstance(rule, LabelsPerRow) and rule.label is not None):
                key = "cost" if getattr(rule, "cost", None) else "label"
                raise CrfdmError(f"rule {rule}: only a tagger takes a {key} here; leave it out")
            for name in _named(rule):
                check_label(rule, name, self.index)

    def _ends(self, rule: Rule) -> list[int]:
        return [self.index[name] for name in _named(rule)]

    def per_row(self) -> RowRules:
        sizes = [rule for rule in self.rules if isinstance(rule, LabelsPerRow)]
        groups = [self._ends(rule) for rule in self.rules if isinstance(rule, Exclusion)]
        implications = {tuple(self._ends(rule)) for rule in self.rules if isinstance(rule, Implication)}
        exclusions = {pair for group in groups for pair in combinations(sorted(group), 2)}
        return RowRules(
            max([0, *(rule.min for rule in sizes if rule.min is not None)]),
            min([self.size, *(rule.max for rule in sizes if rule.max is not None)]),
            *(np.array(sorted(pairs), np.intp).reshape(-1, 2) for pairs in (exclusions, implications)),
        )

    def whole_set(self, rows: int) -> list[Bound]:
        """Bounds on the `label_counts` of this many rows."""
        bounds = []
        for rule in self.rules:
            if isinstance(rule, Share):
                counted = self._ends(rule) or range(self.size)
                bounds.append(count_bound(rule, counted, rows * len(counted)))
            elif isinstance(rule, Together):
                p, q = self._ends(rule)
                bounds.append(count_bound(rule, [_pair_position(p, q, self.size)], rows))
        return bounds

    def check(self) -> None:
        """Refuse rules that contradict each other, naming a set of them from which none can be spared."""
        if self.consistent():
            return
        culprits, span = self.rules, len(self.rules)
        while span > 1:
            span, first = (span + 1) // 2, 0
            while first < len(culprits):
                others = culprits[:first] + culprits[first + span :]
                if LabelRules(others, self.labels).consistent():
                    first += span
                else:
                    culprits = others
        raise contradiction(culprits)

    def consistent(self) -> bool:
        """Whether some row obeys the rules, as does one with any implication's label, and shares can."""
        if not self.rules:
            return True
        per_row = self.per_row()
        rows = row_bounds(per_row, self.size)
        premises = [[Bound("on", {p: 1.0}, 1, 1)] for p in np.unique(per_row.implications[:, 0]).tolist()]
        possible = all(feasible(rows + premise, self.size, whole=True) for premise in premises or [[]])
        return possible and feasible(
            rows + self._share_bounds(per_row), self.size + pair_count(self.size), whole=False
        )

    def _share_bounds(self, per_row: RowRules) -> list[Bound]:
        """The whole-set rules on shares, and what ties a pair's share to its labels' and to the row rules."""
        rows = 2**30  # so many that rounding to whole rows does not matter
        bounds = [
            bound._replace(low=(bound.low - 1) / rows, high=(bound.high + 1) / rows)
            for bound in self.whole_set(rows)
        ]
        groups = (self._ends(rule) for rule in self.rules if isinstance(rule, Exclusion))
        bounds += [Bound("group", dict.fromkeys(group, 1.0), 0, 1) for group in groups]
        excluded, implied = per_row.exclusions.tolist(), per_row.implications.tolist()
        for p, q in (self._ends(rule) for rule in self.rules if isinstance(rule, Together)):
            both = _pair_position(p, q, self.size)
            apart = per_row.most < 2 or sorted((p, q)) in excluded
            bounds.append(Bound("either", {p: 1.0, q: 1.0, both: -1.0}, 0, 1))
            bounds.append(Bound("both", {both: 1.0}, 0, 0 if apart else 1))
            for first, second in ((p, q), (q, p)):
                bounds.append(
                    Bound("alone", {first: 1.0, both: -1.0}, 0, 0 if [first, second] in implied else 1)
                )
        return bounds

    def with_estimates(self, labels: LabelSets, kinds: Collection[str]) -> "LabelRules":
        """Add rules estimated from labelled rows, where the given ones are silent and do not object."""
        rows, size = labels.shape
        shares = label_counts(labels) / rows
        error = np.sqrt(shares * (1 - shares) / rows + 1 / rows**2)
        slack = error * np.where(np.arange(len(shares)) < size, _SHARE_ERRORS, _PAIR_ERRORS)
        low, high = np.clip([shares - slack, shares + slack], 0, 1).round(6)
        given = [rule for rule in self.rules if isinstance(rule, Share | Together)]
        unpaired = {name for rule in given for name in _named(rule) or self.labels}
        unpaired |= {self.labels[p] for p in np.argsort(-shares[:size], kind="stable")[_PAIRED_LABELS:]}
        shared = {name for rule in given if isinstance(rule, Share) for name in _named(rule)}
        counts, names = labels.sum(axis=1), self.labels
        estimates: dict[str, list[Rule]] = {"shares": [], "labels_per_row": [], "pairs": []}
        for p, name in enumerate(names):
            if name not in shared and name != ALL_LABELS:
                estimates["shares"].append(Share(name, min=low[p], max=high[p]))
        if not any(isinstance(rule, LabelsPerRow) for rule in self.rules):
            estimates["labels_per_row"].append(LabelsPerRow(min=counts.min(), max=counts.max()))
        for i, (p, q) in enumerate(zip(*pair_ends(size), strict=True), size):
            if not unpaired & {names[p], names[q]}:
                estimates["pairs"].append(Together((names[p], names[q]), min=low[i], max=high[i]))
        accepted = self
        for kind in (kind for kind in ESTIMATES if kind in kinds):
            extended = LabelRules(accepted.rules + estimates[kind], names)
            if not self.rules or extended.consistent():
                accepted = extended
        return accepted
