"""From users' rules to the bounds on counts that the dual decomposition master takes."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations

from crfdm.base.errors import CrfdmError
from crfdm.data.rules import (
    ALL_LABELS,
    HIGHEST_COST,
    Exclusion,
    Implication,
    LabelsPerRow,
    RowRule,
    Rule,
    Share,
    Together,
)
from crfdm.inference.dual_decomposition import Bound, Choice

_ROUNDING = 1e-9


def check_label(rule: Rule, label: str, known: Collection[str]) -> None:
    if label not in known:
        import difflib

        close = difflib.get_close_matches(label, known, 1)
        listing = ", ".join(list(known)[:20]) + (", ..." if len(known) > 20 else "")
        hint = f"did you mean {close[0]!r}?" if close else f"the labels are {listing}"
        raise CrfdmError(f"rule {rule}: there is no label {label!r}; {hint}")


def contradiction(rules: Iterable[Rule], reason: str = "no labels can satisfy") -> CrfdmError:
    listing = "".join(f"\n  {rule}" for rule in rules)
    return CrfdmError(f"contradictory rules: {reason} the following; loosen or remove one{listing}")


def count_bound(rule: Share | Together, counted: Iterable[int], total: int) -> Bound:
    """A rule's shares of `total` as whole counts. An interval that holds none grows until it does."""
    low = math.ceil(rule.min * total - _ROUNDING) if rule.min else -math.inf
    high = math.inf if rule.max is None else math.floor(rule.max * total + _ROUNDING)
    return Bound(str(rule), dict.fromkeys(counted, 1.0), min(low, high), max(low, high))


def token_bounds(rules: Sequence[Rule], states: Mapping[str, Sequence[int]], tokens: int) -> list[Bound]:
    """Bounds on how many of `tokens` are in each state of a chain.

    `states` gives the states of each name that a rule may use, such as B-PER's and I-PER's for PER.
    No state belongs to two names, and the outside state belongs to none.
    """
    shares = []
    for rule in rules:
        if not isinstance(rule, Share):
            raise CrfdmError(f"rule {rule}: a tagger takes no such rule; it is for multilabel")
        if rule.label != ALL_LABELS:
            check_label(rule, rule.label, states)
        shares.append(rule)
    _check_token_shares(shares, states)
    groups = {**states, ALL_LABELS: [state for group in states.values() for state in group]}
    return [count_bound(rule, groups[rule.label], tokens) for rule in shares]


def record_choices(rule: RowRule, types: Sequence[str]) -> list[Choice]:
    """A rule as bounds on a record's count of each type. After those counts comes that of all types."""
    cost = rule.cost or HIGHEST_COST

    def bound(label: str | None, low: int | None, high: int | None) -> Bound:
        if label is not None:
            check_label(rule, label, types)
        counted = len(types) if label is None else types.index(label)
        return Bound(rule.table, {counted: 1.0}, low or -math.inf, math.inf if high is None else high)

    if isinstance(rule, Implication):
        return [Choice((bound(rule.label, None, 0), bound(rule.implies, 1, None)), cost)]
    if isinstance(rule, Exclusion):
        absent = [bound(label, None, 0) for label in rule.labels]
        return [Choice(pair, cost) for pair in combinations(absent, 2)]
    assert isinstance(rule, LabelsPerRow)
    return [Choice((bound(None if rule.label == ALL_LABELS else rule.label, rule.min, rule.max),), cost)]


def check_record_rules(rules: Sequence[RowRule]) -> None:
    """Refuse the rules with no cost if even the fewest fields that they need would break one."""
    strict = [rule for rule in rules if rule.cost is None]
    sizes = [(rule.label or ALL_LABELS, rule) for rule in strict if isinstance(rule, LabelsPerRow)]
    least = Counter[str]()
    for label, size in sizes:
        least[label] = max(least[label], size.min or 0)
    needs = [rule for rule in strict if isinstance(rule, Implication)]
    while implied := {rule.implies for rule in needs if least[rule.label] and not least[rule.implies]}:
        least.update(implied)
    least[ALL_LABELS] = max(least[ALL_LABELS], least.total() - least[ALL_LABELS])
    groups = (rule.labels for rule in strict if isinstance(rule, Exclusion))
    too_many = any(size.max is not None and least[label] > size.max for label, size in sizes)
    if too_many or any(sum(least[label] > 0 for label in group) > 1 for group in groups):
        raise contradiction(strict)


def _check_token_shares(rules: Sequence[Share], names: Collection[str]) -> None:
    """A token has one label, so the labels' shares add up to that of all together, at most 1."""

    def ends(name: str) -> tuple[float, float]:
        own = [rule for rule in rules if rule.label == name]
        low = max((rule.min for rule in own if rule.min is not None), default=0.0)
        high = min((rule.max for rule in own if rule.max is not None), default=1.0)
        if low > high:
            raise contradiction(own)
        return low, high

    each = [ends(name) for name in names]
    least, most = ends(ALL_LABELS)
    if sum(low for low, _ in each) > most + _ROUNDING:
        raise contradiction(rule for rule in rules if rule.min or rule.label == ALL_LABELS)
    if sum(high for _, high in each) < least - _ROUNDING:
        raise contradiction(rule for rule in rules if rule.max is not None or rule.label == ALL_LABELS)
