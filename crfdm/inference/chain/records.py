"""The best path of each sentence under rules on its counts of entities, by dual decomposition.

    maximise score(y) - Σ_rules cost · (how far counts(y) are from keeping the rule)

The slave is Viterbi, with a shift for each entity of a type. A bound that may be broken at a cost has a
multiplier that stops at that cost (Anzaroot, Passos, Belanger and McCallum, 2014). Branch and bound does the
rest, depth first, since the dual value of a branch bounds all its paths.

- A rule such as "no A, or else some B" is a choice of two bounds. It is ignored until a path breaks it, and
  then each bound is a branch.
- Where a duality gap is left, the slave swings between two paths. The branches then forbid and require a
  label at a token where those differ.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, Vector, aligned
from crfdm.inference.chain.lattice import ScoreArray
from crfdm.inference.chain.passes import ChainScores, checked, score_of_path
from crfdm.inference.chain.record_rules import Counting, RecordRules
from crfdm.inference.chain.viterbi import Trellis, new_trellis, viterbi
from crfdm.inference.dual_decomposition import Multipliers, dual_term, step_multipliers
from crfdm.jit.decorators import subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.rows import copy
from crfdm.jit.simd import rolled_loops

_MOST_CALLS, _CALLS_A_BRANCH = 400, 12  # of Viterbi
_FIRST_STEP = 8.0
_ROUNDING, _LEAD = 1e-3, 0.1
_CHOICE = -1


class RecordPaths(NamedTuple):
    """The best labels, and a change to the scores under which plain Viterbi gives them.

    Each entity of type k in sentence s gains shifts[s, k], where a last column of zeros serves the labels
    that open none. Token t's own label gains boosts[t], which is 0 unless a duality gap had to be closed.
    """

    labels: NDArray[np.int32]
    shifts: NDArray[np.float32]
    boosts: NDArray[np.float32]
    calls: NDArray[np.int32]  # of Viterbi, which is one if the best path breaks no rule
    is_proved: NDArray[np.bool_]

    @classmethod
    def room(cls, tokens: int, sentences: int, rules: RecordRules) -> "RecordPaths":
        shifts = np.zeros((sentences, rules.counting.types + 1), np.float32)
        calls, is_proved = np.zeros(sentences, np.int32), np.ones(sentences, bool)
        return cls(np.zeros(tokens, np.int32), shifts, np.zeros(tokens, np.float32), calls, is_proved)


class _Best(NamedTuple):
    """One sentence's part of `RecordPaths`."""

    labels: NDArray[np.int32]
    shift: NDArray[np.float32]
    boosts: NDArray[np.float32]


class Search(NamedTuple):
    """One thread's working memory."""

    eta: Multipliers  # a bound's limit is its cost while it is in force, and otherwise 0
    trellis: Trellis
    unary: ScoreArray
    edges: ScoreArray
    path: NDArray[np.int32]  # the slave's latest
    earlier: NDArray[np.int32]
    swing: Indices  # a token where the slave last changed its label, or -1, and its label there
    shift: NDArray[np.float32]
    counts: Vector  # of each type, and then of all
    totals: Vector  # what each bound reads
    # A row for each branch taken: a token and a label, or _CHOICE and a bound. Then 1 if it is the second.
    branches: Indices

    @classmethod
    def of(cls, longest: int, edges: ScoreArray, rules: RecordRules) -> "Search":
        (count, labels, width), bounds, types = edges.shape, len(rules.counted), rules.counting.types
        own_edges = min(count, max(longest, 1)) if rules.counting.joins.size else 0
        return cls(
            Multipliers.exact(rules.low, rules.high),
            new_trellis(longest, labels, edges.dtype, None if own_edges else edges),
            aligned((longest, width), edges.dtype),
            aligned((own_edges, labels, width), edges.dtype),
            np.zeros(longest, np.int32),
            np.zeros(longest, np.int32),
            np.zeros(2, np.int64),
            np.zeros(types + 1, np.float32),
            np.zeros(types + 1),
            np.zeros(bounds),
            np.zeros((bounds + _MOST_CALLS, 3), np.int64),
        )


def decode_records(scores: ChainScores, rules: RecordRules) -> RecordPaths:
    scores, longest = checked(scores)
    if len(rules.counting.opened) != scores.edges.shape[1]:
        raise ValueError("the rules are for other labels")
    found = RecordPaths.room(len(scores.unary), len(scores.offsets) - 1, rules)
    if len(scores.unary):
        all_records(scores, rules, Search.of(longest, scores.edges, rules), found)
    return found


def shifted_blocks(
    scores: ChainScores, rules: RecordRules, found: RecordPaths
) -> Iterator[tuple[ChainScores, NDArray[np.int32]]]:
    """Yield the shifted scores with their labels. A sentence whose edges change is a block by itself."""
    (opened, joins, _), offsets = rules.counting, scores.offsets
    moved = np.flatnonzero(found.calls > 1)
    if not len(moved):
        yield scores, found.labels
        return
    by_label = found.shifts[:, opened]
    unary = scores.unary.copy()
    unary[:, : len(opened)] += by_label.repeat(np.diff(offsets), axis=0)
    unary[np.arange(len(unary)), found.labels] += found.boosts
    cuts = np.unique([0, *moved, *moved + 1, len(by_label)]).tolist() if joins.size else [0, len(by_label)]
    for first, after in pairwise(cuts):
        tokens = slice(offsets[first], offsets[after])
        edges = scores.edges[tokens] if len(scores.edges) > 1 else scores.edges
        if joins.size and by_label[first].any():
            edges = edges.copy()
            edges[:, :, : len(opened)] -= joins * by_label[first]
        yield (
            ChainScores(offsets[first : after + 1] - tokens.start, unary[tokens], edges),
            found.labels[tokens],
        )


@kernel
def all_records(scores: ChainScores, rules: RecordRules, search: Search, found: RecordPaths) -> bool:
    """Fill `found`, and say whether any sentence broke a rule."""
    rolled_loops()
    is_broken = False
    for s in range(len(scores.offsets) - 1):
        start, end = scores.offsets[s], scores.offsets[s + 1]
        first, last = (start, end) if len(scores.edges) > 1 else (0, 1)
        unary, edges, best = scores.unary[start:end], scores.edges[first:last], found.labels[start:end]
        viterbi(unary, edges, search.trellis, best)
        found.calls[s], found.is_proved[s] = 1, True
        penalty = _penalty(best, rules, search)
        is_bound = len(best) <= rules.reach.tokens and 0 < penalty < 2 * rules.reach.cost
        if is_bound and score_of_path(unary, edges, best) > -np.inf:
            own = _Best(best, found.shifts[s], found.boosts[start:end])
            found.calls[s], found.is_proved[s] = _search(unary, edges, rules, search, own)
            is_broken = True
    return is_broken


@subkernel
def _missed(rules: RecordRules, totals: Vector, b: int) -> float:
    return max(rules.low[b] - totals[b], totals[b] - rules.high[b], 0.0)


@subkernel
def _penalty(path: NDArray[np.int32], rules: RecordRules, search: Search) -> float:
    """Fill in the path's counts and totals, and return what it pays for the rules that it breaks."""
    rolled_loops()
    (opened, joins, types), counts, totals = rules.counting, search.counts, search.totals
    for k in range(len(counts)):
        counts[k] = 0
    for t in range(len(path)):
        if opened[path[t]] >= 0 and not (t and joins.size and joins[path[t - 1], path[t]]):
            counts[opened[path[t]]] += 1
            counts[types] += 1
    penalty = 0.0
    for b in range(len(totals)):
        totals[b] = counts[rules.counted[b]]
        if rules.other[b] <= b:
            penalty += rules.costs[b] * min(_missed(rules, totals, b), _missed(rules, totals, rules.other[b]))
    return penalty


@subkernel
def _shift_scores(unary: ScoreArray, edges: ScoreArray, counting: Counting, search: Search) -> None:
    """Fill in the scores under `search.shift`. Its edges have no rows if they need no change."""
    rolled_loops()
    (opened, joins, _), shift = counting, search.shift
    own_unary, own_edges = search.unary[: len(unary)], search.edges[: len(edges)]
    for t in range(len(unary)):
        copy(own_unary[t], unary[t])
    for e in range(len(own_edges)):
        for i in range(len(opened)):
            copy(own_edges[e, i], edges[e, i])
    for j in range(len(opened)):
        if opened[j] >= 0 and shift[opened[j]] != 0:
            for t in range(len(unary)):
                own_unary[t, j] += shift[opened[j]]
            for e in range(len(own_edges)):
                for i in range(len(opened)):
                    own_edges[e, i, j] -= shift[opened[j]] if joins[i, j] else np.float32(0)


@subkernel
def _slave(unary: ScoreArray, edges: ScoreArray, rules: RecordRules, search: Search, depth: int) -> float:
    """Find the best path of this branch under the shift Aᵀη, and return its score without the shift."""
    rolled_loops()
    types, shift, values = rules.counting.types, search.shift, search.eta.values
    for k in range(types):
        shift[k] = 0
    for b in range(len(values)):
        if values[b] != 0:
            is_total = rules.counted[b] == types
            for k in range(0 if is_total else rules.counted[b], types if is_total else rules.counted[b] + 1):
                shift[k] += values[b]
    _shift_scores(unary, edges, rules.counting, search)
    own_edges = search.edges[: len(edges)] if rules.counting.joins.size else edges
    own_unary, path = search.unary[: len(unary)], search.path[: len(unary)]
    for level in range(depth):
        token, label, is_required = (
            search.branches[level, 0],
            search.branches[level, 1],
            search.branches[level, 2],
        )
        for j in range(edges.shape[1] if token != _CHOICE else 0):
            if (j == label) != (is_required == 1):
                own_unary[token, j] = -np.inf
    viterbi(own_unary, own_edges, search.trellis, path)
    for t in range(len(path)):
        if path[t] != search.earlier[t]:
            search.swing[0], search.swing[1], search.earlier[t] = t, path[t], path[t]
    return score_of_path(unary, edges, path) if score_of_path(own_unary, edges, path) > -np.inf else -np.inf


@subkernel
def _broken_choice(rules: RecordRules, search: Search) -> int:
    """Return a bound of the dearest choice that is broken and has not been made, or -1."""
    dearest, found, limits = 0.0, -1, search.eta.limits
    for b in range(len(limits)):
        other = rules.other[b]
        if other > b and limits[b] == 0 and limits[other] == 0:
            price = rules.costs[b] * min(
                _missed(rules, search.totals, b), _missed(rules, search.totals, other)
            )
            if price > dearest:
                dearest, found = price, b
    return found


@subkernel
def _search(
    unary: ScoreArray, edges: ScoreArray, rules: RecordRules, search: Search, best: _Best
) -> tuple[int, bool]:
    """Improve on `best`, which is Viterbi's path. Return the calls of Viterbi, and whether it is proved."""
    rolled_loops()
    eta = search.eta
    for b in range(len(eta.values)):
        eta.values[b], eta.limits[b] = 0.0, rules.costs[b] if rules.other[b] == b else 0.0
    for k in range(len(best.shift)):
        best.shift[k] = 0
    for t in range(len(unary)):
        search.earlier[t], best.boosts[t] = best.labels[t], 0
    score = score_of_path(unary, edges, best.labels)
    top, open_dual = score - min(_penalty(best.labels, rules, search), rules.reach.cost), -np.inf
    calls, depth, is_current, has_gap = 1, 0, True, False
    while True:
        for b in range(len(eta.values)):
            eta.steps[b], eta.signs[b], eta.turned[b] = min(rules.costs[b], _FIRST_STEP), 0.0, False
        dual, choice = np.inf, -1
        for turn in range(_CALLS_A_BRANCH):
            if not is_current:  # which means that the totals are those of the slave's path under this η
                score, calls, is_current = _slave(unary, edges, rules, search, depth), calls + 1, True
                top = _keep_if_best(score, top, rules, search, best)
            if turn == 0:
                search.swing[0] = -1
            value = score - dual_term(eta)
            for b in range(len(eta.values)):
                value += eta.values[b] * search.totals[b]
            dual, broken = min(dual, value), _broken_choice(rules, search)
            choice = broken if broken >= 0 else choice
            if dual <= top + _ROUNDING or calls >= _MOST_CALLS:
                break
            is_current = step_multipliers(eta, search.totals) == 0
            if is_current:
                break
        if dual > top + _ROUNDING and calls < _MOST_CALLS and (choice >= 0 or search.swing[0] >= 0):
            branch = search.branches[depth]
            branch[0], branch[1], branch[2], depth = search.swing[0], search.swing[1], 0, depth + 1
            if choice >= 0:
                branch[0], branch[1], eta.limits[choice] = _CHOICE, choice, rules.costs[choice]
            else:
                is_current, has_gap = False, True
            continue
        open_dual, depth, is_current = max(open_dual, dual), _backtrack(rules, search, depth), False
        if depth == 0 or calls >= _MOST_CALLS:
            if has_gap:
                _boost(unary, edges, rules, search, best)
            return calls, depth == 0 and open_dual <= top + _ROUNDING


@subkernel
def _backtrack(rules: RecordRules, search: Search, depth: int) -> int:
    """Take the deepest second branch that is still untried, and return its depth, or 0 if there is none."""
    while depth:
        branch = search.branches[depth - 1]
        if branch[0] == _CHOICE:
            search.eta.values[branch[1]] = search.eta.limits[branch[1]] = 0.0
        if branch[2] == 0:
            branch[2] = 1
            if branch[0] == _CHOICE:
                branch[1] = rules.other[branch[1]]
                search.eta.limits[branch[1]] = rules.costs[branch[1]]
            break
        depth -= 1
    return depth


@subkernel
def _keep_if_best(score: float, top: float, rules: RecordRules, search: Search, best: _Best) -> float:
    """Keep the slave's path unless, after its penalty, it scores less than `top`. Return the new top."""
    path = search.path[: len(best.labels)]
    value = score - _penalty(path, rules, search)
    if value >= top:
        for t in range(len(path)):
            best.labels[t] = path[t]
        for k in range(len(best.shift)):
            best.shift[k] = search.shift[k]
    return max(top, value)


@subkernel
def _boost(unary: ScoreArray, edges: ScoreArray, rules: RecordRules, search: Search, best: _Best) -> None:
    """While Viterbi prefers another path under the shift, let the best win at a token where they differ."""
    rolled_loops()
    for k in range(len(best.shift)):
        search.shift[k] = best.shift[k]
    _shift_scores(unary, edges, rules.counting, search)
    own_edges = search.edges[: len(edges)] if rules.counting.joins.size else edges
    own_unary, path = search.unary[: len(unary)], search.path[: len(unary)]
    for _ in range(len(unary)):
        viterbi(own_unary, own_edges, search.trellis, path)
        t = 0
        while t < len(path) and path[t] == best.labels[t]:
            t += 1
        if t == len(path):
            return
        behind = score_of_path(own_unary, own_edges, path) - score_of_path(own_unary, own_edges, best.labels)
        best.boosts[t] += behind + _LEAD
        own_unary[t, best.labels[t]] += np.float32(behind + _LEAD)
