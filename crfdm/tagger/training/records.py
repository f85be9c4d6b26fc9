"""The stage of training that learns the rules of records, and calibrates a record's confidence.

The labelled records propose the rules that nearly all of them keep. Briefly trained chains then list the best
paths of records that they did not learn from, and each rule gets the cost that makes the right paths most
probable in those lists. A rule that settles few mistakes gets no cost, and is dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, Vector, gather_runs
from crfdm.base.errors import warn
from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.rules import Exclusion, Implication, LabelsPerRow, RowRule
from crfdm.data.splits import Folds
from crfdm.inference.chain import ChainScores
from crfdm.inference.chain.nbest import nbest
from crfdm.inference.chain.path_probabilities import path_log_probabilities
from crfdm.inference.chain.record_rules import EVERYWHERE, Reach, RecordRules, entity_counts
from crfdm.inference.chain.records import decode_records
from crfdm.optim.lbfgs import minimize
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.model.records import (
    Calibration,
    RecordModel,
    counting_of,
    field_kinds,
    log_odds,
    record_rules,
    type_names,
)
from crfdm.tagger.training.monitor import held_out_f1
from crfdm.tagger.training.optimization.epochs import fit
from crfdm.tagger.training.optimization.problem import Problem
from crfdm.tagger.training.run import HeldOut, TrainingRun
from crfdm.tagger.weights.potentials import scores_in_blocks

# Records have most of their tokens in fields, and few of those fields repeat a type of their record.
_IN_FIELDS, _FIRST_OF_TYPE = 0.5, 0.75
# A rule must speak of this many records, and may be broken by this share of them.
_SUPPORT, _EXCEPTIONS = 10, 0.1
# Two types exclude each other if chance would have brought them together this often, and they seldom are.
_MEETINGS, _SELDOM = 3, 0.3
_MOST_RULES = 300
# A text that loses more than this by keeping the rules is taken for no single record. This is also the cost
# of repeating a type that never repeats, even if no held-out record shows the need. The rate of such repeats
# would give a far lower cost, but a chain of few records is so sure of itself that it would never yield.
_MOST_COST = 20.0
# Nor is a text that is clearly longer than nearly all the records.
_ROOM_TO_GROW, _SPARE_TOKENS = 1.25, 2
_HELD_OUT_RECORDS, _MOST_SCORES, _PATHS = 2000, 2**23, 20
_SHARE_OF_EPOCHS, _LEAST_EPOCHS = 0.25, 2
_L1, _L2, _LEAST_COST = 0.3, 0.03, 0.2
# Lines at these temperatures carry over from the brief chains to the finished one.
_TEMPERATURES = (1.25, 2.0)
# Few held-out records leave the line near this one, which corpora of records tend to choose.
_USUAL_LINE, _PRIOR = np.array([0.6, -0.3]), np.array([10.0, 1.0])


class _Unseen(NamedTuple):
    scores: ChainScores
    gold: NDArray[np.int32]


def records_of(
    run: TrainingRun, given: Sequence[RowRule] | None, earlier: TemplateModel | None, *, is_gold: bool
) -> RecordModel:
    """Learn from the run's labels, if they are gold and of records. `given` rules replace learnt ones."""
    if given and is_gold:
        _warn_of_breaches(run.problem, given, run.model.codec)
    if earlier is None and is_gold:
        return _learnt(run, given)
    records = _inherited(run, earlier) if earlier else RecordModel()
    return records if given is None else records.with_rules(given, run.model.codec)


def with_records(run: TrainingRun, records: RecordModel) -> TrainingRun:
    """The run with its `records`. A model that learnt records as tokens keeps their text whole too."""
    tokenizer = run.model.tokenizer_rules
    if records.calibration is not None and not tokenizer.sees_gaps:
        longest = int(np.diff(run.corpus.offsets).max())
        tokenizer = replace(tokenizer, unsplit_tokens=max(tokenizer.unsplit_tokens, longest))
    return replace(run, model=replace(run.model, records=records, tokenizer_rules=tokenizer))


def with_better_rules(model: TemplateModel, dev: HeldOut, *, may_drop: bool) -> TemplateModel:
    """The model with its dev score under its rules, or else without rules if they make that worse."""
    alone = replace(model, records=replace(model.records, rules=()))
    with_them, without = held_out_f1(model, dev), held_out_f1(alone, dev)
    log.info("with the rules of records: dev F1 %.2f, against %.2f without", 100 * with_them, 100 * without)
    best, score = (alone, without) if may_drop and without > with_them else (model, with_them)
    return replace(best, record=best.record | {"dev_f1": score})


def _learnt(run: TrainingRun, given: Sequence[RowRule] | None) -> RecordModel:
    codec, problem = run.model.codec, run.problem
    known = _labelled_records(problem, codec)
    if not len(known):
        return RecordModel(tuple(given or ()))
    unseen = list(_unseen(run, known))
    rules = _learnt_rules(_gold_counts(problem.take(known), codec), unseen, codec) if given is None else given
    source = "keep to" if given is None else "were given"
    log.info("the corpus is of records, which %s %s", source, counted(len(rules), "rule"))
    reach = _reach(problem) if given is None else EVERYWHERE
    return RecordModel(tuple(rules), _calibration(unseen, record_rules(rules, codec, reach)), reach)


def _warn_of_breaches(problem: Problem, rules: Sequence[RowRule], codec: LabelCodec) -> None:
    """A rule with a cost may have some exceptions."""
    counts = _gold_counts(problem.take(_fully_labelled(problem)), codec)
    for number, rule in enumerate(rules, 1):
        broken = _breakers(rule, counts, codec)
        if broken > (0 if rule.cost is None else _EXCEPTIONS * len(counts)):
            warn(
                f"rule {number} of `constraints` ({rule.table}) is broken by {broken:,} of the "
                f"{counted(len(counts), 'training sentence')}; correct the rule or their labels"
            )


def _breakers(rule: RowRule, counts: NDArray[np.float32], codec: LabelCodec) -> int:
    return int(record_rules([rule], codec).breaches(counts).any(axis=1).sum())


def _inherited(run: TrainingRun, earlier: TemplateModel) -> RecordModel:
    """No record is sure to be new to an earlier model. It hands on the rules that the new ones still keep."""
    rules, codec, problem = earlier.records.rules, run.model.codec, run.problem
    if not rules:
        return earlier.records
    counts = _gold_counts(problem.take(_fully_labelled(problem)), codec)

    def holds(rule: RowRule) -> bool:
        return rule.cost is None or _breakers(rule, counts, codec) <= _EXCEPTIONS * len(counts)

    return replace(earlier.records, rules=tuple(filter(holds, rules)))


def _reach(problem: Problem) -> Reach:
    usual = np.quantile(np.diff(problem.batch.offsets), 0.99)
    return Reach(float(np.ceil(_ROOM_TO_GROW * usual) + _SPARE_TOKENS), _MOST_COST)


def _fully_labelled(problem: Problem) -> Indices:
    offsets = problem.batch.offsets
    is_known = np.diff(offsets) > 0
    is_known[offsets.searchsorted(np.flatnonzero(problem.targets.states < 0), "right") - 1] = False
    return np.flatnonzero(is_known)


def _gold_counts(problem: Problem, codec: LabelCodec) -> NDArray[np.float32]:
    return entity_counts(problem.targets.states, problem.batch.offsets, counting_of(codec))


def _labelled_records(problem: Problem, codec: LabelCodec) -> Indices:
    """Return the fully labelled sentences if they are records, and otherwise none."""
    known, states, offsets = _fully_labelled(problem), problem.targets.states, problem.batch.offsets
    if len(known) < _SUPPORT or problem.has_part is not None:
        return known[:0]
    if np.mean(field_kinds(codec)[states[states >= 0]] >= 0) <= _IN_FIELDS:
        return known[:0]
    sample = known[:: len(known) // _HELD_OUT_RECORDS + 1]
    tokens, offsets = gather_runs(offsets, sample)
    counts = entity_counts(states[tokens], offsets, counting_of(codec))
    return known if np.count_nonzero(counts[:, :-1]) >= _FIRST_OF_TYPE * counts[:, -1].sum() else known[:0]


def _unseen(run: TrainingRun, known: Indices) -> Iterator[_Unseen]:
    """Score each half of the records by a chain of the other half, or one fold of a large corpus."""
    problem, epochs = run.problem, run.options.epochs
    trainer = run.trainer.shortened(max(round(_SHARE_OF_EPOCHS * (epochs or 100)), _LEAST_EPOCHS))
    scores = len(problem.targets.states) * problem.labels * (problem.labels if len(problem.start.pair) else 1)
    count = min(max(len(known) // _HELD_OUT_RECORDS, scores // _MOST_SCORES, 1) + 1, len(known))
    for fold in islice(Folds.dealt(run.corpus, known, count), 2 if count == 2 else 1):
        weights, held_out, start = fit(trainer, problem.take(fold.train)), problem.take(fold.test), 0
        for block in scores_in_blocks(held_out.batch, weights, problem.transition_mask):
            yield _Unseen(block, held_out.targets.states[start : start + len(block.unary)])
            start += len(block.unary)


def _proposed(counts: NDArray[np.float32], types: Sequence[str]) -> list[RowRule]:
    """List the rules that nearly all these records keep, with those about the most records first."""
    has = (counts[:, :-1] > 0).astype(np.float32)
    both, repeats, records = has.T @ has, (counts[:, :-1] > 1).sum(axis=0), len(counts)
    each = both.diagonal()
    common = [k for k in np.argsort(-each, kind="stable").tolist() if each[k] >= _SUPPORT]
    rules: list[RowRule] = [
        LabelsPerRow(label=types[k], max=1) for k in common if repeats[k] <= _EXCEPTIONS * each[k]
    ]
    rules += [LabelsPerRow(label=types[k], min=1) for k in common if each[k] >= (1 - _EXCEPTIONS) * records]
    for a, b in sorted(permutations(common, 2), key=lambda pair: -min(each[pair[0]], each[pair[1]])):
        by_chance = each[a] * each[b] / records
        if both[a, b] >= (1 - _EXCEPTIONS) * each[a]:
            rules.append(Implication(types[a], types[b]))
        is_seldom = both[a, b] <= min(_EXCEPTIONS * min(each[a], each[b]), _SELDOM * by_chance)
        if a < b and by_chance >= _MEETINGS and is_seldom:
            rules.append(Exclusion((types[a], types[b])))
    return rules[:_MOST_RULES]


def _learnt_rules(counts: NDArray[np.float32], unseen: Sequence[_Unseen], codec: LabelCodec) -> list[RowRule]:
    if not (rules := _proposed(counts, type_names(codec))):
        return []
    table, lists = record_rules(rules, codec), []
    for scores, gold in unseen:
        ranked = nbest(scores, _PATHS)
        is_right = np.array([_is_right(path, gold, scores.offsets) for path in ranked.labels]).T
        is_right &= ranked.scores > -np.inf
        each = np.stack(
            [entity_counts(path, scores.offsets, table.counting) for path in ranked.labels], axis=1
        )
        usable = np.flatnonzero(is_right.any(axis=1))
        features = np.dstack([ranked.scores[usable].astype(np.float32), -table.breaches(each[usable])])
        right = features[np.arange(len(usable)), is_right[usable].argmax(axis=1)]
        lists.append(np.maximum(features - right[:, None], -1e3))
    costs = _fitted_costs(np.concatenate(lists))
    is_once = np.array([isinstance(rule, LabelsPerRow) and rule.max == 1 for rule in rules])
    costs = np.maximum(costs, _MOST_COST * (is_once & ~table.breaches(counts).any(axis=0)))
    priced = zip(rules, costs.round(2).tolist(), strict=True)
    return [replace(rule, cost=cost) for rule, cost in priced if cost >= _LEAST_COST]


def _is_right(path: NDArray[np.int32], gold: NDArray[np.int32], offsets: Indices) -> NDArray[np.bool_]:
    return ~np.logical_or.reduceat(path != gold, offsets[:-1])


def _fitted_costs(lists: NDArray[np.float32]) -> Vector:
    """lists[s, r] has a path's score and its breaches negated, less those of the sentence's right path.

    Minimise Σ_s log Σ_r exp(w · lists[s, r]) + L1 · Σ w + L2 · |w|² / 2, where w = root² keeps w ≥ 0.
    A rule's cost is its weight as a multiple of the score's.
    """
    rows = lists.reshape(-1, lists.shape[2])
    is_cost = np.arange(rows.shape[1]) > 0

    def objective(roots: Vector) -> tuple[float, Vector]:
        weights = roots**2
        logits = (rows @ weights.astype(np.float32)).reshape(lists.shape[:2]).astype(float)
        top = logits.max(axis=1, keepdims=True, initial=0)
        shares = np.exp(np.maximum(logits - top, -50))
        sums = shares.sum(axis=1, keepdims=True)
        loss = (top + np.log(sums)).sum() + (_L1 * is_cost + _L2 / 2 * weights) @ weights
        gradient = (shares / sums).astype(np.float32).ravel() @ rows + _L1 * is_cost + _L2 * weights
        return float(loss), 2 * roots * gradient

    weights = minimize(objective, np.full(rows.shape[1], 0.7), max_iterations=40).weights ** 2
    return np.minimum(weights[1:] / max(weights[0], 0.2), _MOST_COST)


def _calibration(unseen: Sequence[_Unseen], table: RecordRules) -> Calibration:
    decoded = [(scores, decode_records(scores, table).labels, gold) for scores, gold in unseen]
    is_right = np.concatenate([_is_right(path, gold, scores.offsets) for scores, path, gold in decoded])
    fits = []
    for temperature in _TEMPERATURES:
        logs = np.concatenate([path_log_probabilities(*one[:2], temperature) for one in decoded])
        loss, slope, intercept = _fitted_line(list(map(log_odds, logs.tolist())), is_right)
        fits.append((loss, Calibration(temperature, slope, intercept)))
    return min(fits)[1]


def _fitted_line(odds: Sequence[float], is_right: NDArray[np.bool_]) -> tuple[float, float, float]:
    """Regress whether each record is right on its log-odds. Return the loss, the slope and the intercept."""
    rows = np.column_stack([odds, np.ones(len(odds))])

    def objective(line: Vector) -> tuple[float, Vector]:
        logits, pull = rows @ line, _PRIOR * (line - _USUAL_LINE)
        loss = np.logaddexp(0, logits).sum() - logits @ is_right + pull @ (line - _USUAL_LINE) / 2
        return float(loss), (0.5 + 0.5 * np.tanh(logits / 2) - is_right) @ rows + pull

    line = minimize(objective, _USUAL_LINE.copy(), max_iterations=50).weights.round(3)
    # If held-out records are nearly all right they say nothing of junk, which must not gain by their success.
    line = np.clip(line, [0, -np.inf], [np.inf, 0])
    return objective(line)[0], float(line[0]), float(line[1])
