"""Adapting to unlabelled text: weigh the evidence, make a plan, carry it out, and report."""

from dataclasses import replace

import numpy as np

from crfdm.base.errors import CrfdmError
from crfdm.base.progress import log
from crfdm.data.corpus import Corpus
from crfdm.data.rules import Rule
from crfdm.tagger.decoding.scored_text import ScoredText, bounds_of, warn_of_violations, with_bias
from crfdm.tagger.drift.sampling import held_out_profiles
from crfdm.tagger.training.monitor import Monitor
from crfdm.tagger.training.run import Fitted, TrainingRun, encode
from crfdm.tagger.training.second_pass import with_second_pass
from crfdm.tagger.training.semi.adapt.augmentation import Augmentation
from crfdm.tagger.training.semi.adapt.distances import Distances
from crfdm.tagger.training.semi.adapt.evidence import gather_evidence
from crfdm.tagger.training.semi.adapt.matching import MatchingSgd, SupportsMatching
from crfdm.tagger.training.semi.adapt.plan import Plan, findings, may_hold_back, too_little_text
from crfdm.tagger.training.semi.adapt.self_training import SelfTraining


def ready_to_adapt(run: TrainingRun, pool: Corpus, rules: list[Rule]) -> TrainingRun:
    """The run with weights for the pool's attributes too. What cannot work is refused before any training."""
    options = run.options
    must_match = options.method == "mmd" or options.mmd_weight or options.mmd_form == "paper"
    if must_match and not isinstance(run.trainer, SupportsMatching):
        raise CrfdmError(
            f"matching needs `algorithm='sgd'`; with {options.algorithm}, use `adapt='auto'` or constraints"
        )
    bounds_of(rules, run.model.codec, pool.token_count)
    if _shortage(run, pool, rules):
        return run
    return _augmentation(run, pool).with_room_in(run).with_attributes_of(pool)


def _shortage(run: TrainingRun, pool: Corpus, rules: list[Rule]) -> str | None:
    return too_little_text(pool) if may_hold_back(run.options, rules) else None


def _augmentation(run: TrainingRun, pool: Corpus) -> Augmentation:
    # A teacher's answers come from the pool, so only their selection can make their spelling differ.
    if run.options.method == "auto" and not run.options.asks:
        return Augmentation.of(run.corpus, pool, run.model)
    return Augmentation.unchanged(run.corpus)


def adapted(
    run: TrainingRun, supervised: Fitted, pool: Corpus, rules: list[Rule], monitor: Monitor
) -> tuple[TrainingRun, Fitted]:
    """Go on from the supervised model with `pool`, whose labels are never read.

    The run comes back with the second pass that suits the new weights.
    """
    if reason := _shortage(run, pool, rules):
        return run, _held_back(run, supervised, pool, reason)
    given, fitted = run, supervised
    batch = encode(run.model, pool)
    augmentation = _augmentation(run, pool)
    if augmentation.rates:
        run = augmentation.added_to(run)
        fitted = monitor.fit(run.trainer, run.problem)
    evidence = gather_evidence(run, augmentation, fitted.weights, pool, batch)
    plan = Plan.of(
        evidence,
        run.options,
        rules,
        augmentation.rates,
        can_match=isinstance(run.trainer, SupportsMatching),
        has_vectors=batch.dense.shape[1] > 0,
    )
    fitted = fitted if plan.respelling else supervised
    for line in (augmentation.findings() if plan.respelling else []) + findings(evidence):
        log.info("%s", line)
    log.info("`adapt='%s'` chose %s", plan.method, plan)
    if plan.respelling and run.model.context is not None:
        run = with_second_pass(run, augmentation.origins)

    distances, before = Distances(run, batch, evidence), fitted.weights
    if plan.acts and plan.method == "mmd" and isinstance(run.trainer, SupportsMatching):
        matching = MatchingSgd(run.trainer, batch, run.options, plan.mmd_weight)
        fitted = monitor.fit(matching, run.problem, distances.trace)
    elif plan.acts:
        problem = SelfTraining(run, pool, batch, plan, augmentation.places).problem(before.tables())
        fitted = monitor.fit(run.trainer, problem, distances.trace)

    decoding = ScoredText.of(run.model, batch, fitted.weights, pool).decode(plan.rules)
    if rules:
        warn_of_violations(decoding)
    model = with_bias(replace(run.model, weights=fitted.weights), decoding)
    measured = distances.finish(supervised.weights, fitted.weights, decoding.bias)
    record = supervised.record | fitted.record | {"adaptation": plan.to_dict() | measured}
    profiles = held_out_profiles(model, pool, batch, before.tables()) if plan.acts or plan.respelling else ()
    return replace(given, model=run.model), Fitted(fitted.weights, record, model.bias, profiles)


def _held_back(run: TrainingRun, supervised: Fitted, pool: Corpus, reason: str) -> Fitted:
    plan, weights = Plan("auto", held_back=reason), supervised.weights
    log.info("`adapt='%s'` chose %s", plan.method, plan)
    if run.options.plot is not None:
        Distances(run, encode(run.model, pool), None).finish(weights, weights, np.zeros(run.problem.labels))
    return supervised._replace(record=supervised.record | {"adaptation": plan.to_dict()})
