"""The ways to learn from unlabelled text: matching, annealed self-training under counts, and both."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.errors import CrfdmError
from crfdm.formats.corpus import Corpus
from crfdm.inference.dual_decomposition import Decoding, Vector
from crfdm.inference.potentials import Batch, Weights
from crfdm.learning.annealing import anneal
from crfdm.learning.problem import Problem, Settings, Targets
from crfdm.learning.trainers import trainer
from crfdm.progress import log, progress_bar
from crfdm.sequence.adaptation.decoding import ScoredText, bounds_of, with_bias
from crfdm.sequence.adaptation.evidence import gather_evidence
from crfdm.sequence.adaptation.matching import MatchingSgd
from crfdm.sequence.adaptation.options import Options
from crfdm.sequence.adaptation.plan import Plan, reasons
from crfdm.sequence.adaptation.report import Report
from crfdm.sequence.adaptation.words import in_agreement, times_seen, word_classes
from crfdm.sequence.model import ChainModel
from crfdm.sequence.run import TrainingRun

# The weight of a decoded sentence in each round, where a labelled one has 1.
_SCHEDULE = (0.03, 0.1, 0.3, 0.5)
_WARM = True


class _Stage(NamedTuple):
    """The weights so far, and the scores from which the unlabelled text gets its next labels."""

    weights: Weights
    scores: ScoredText


@dataclass(frozen=True)
class _Adaptation:
    run: TrainingRun
    pool: Corpus
    batch: Batch
    options: Options
    plan: Plan

    @property
    def settings(self) -> Settings:
        """Those of supervised training, which would otherwise follow the larger joined corpus."""
        return trainer(self.run.settings.algorithm).with_defaults(self.run.problem, self.run.settings)

    def scores(self, weights: Weights, batch: Batch | None = None) -> ScoredText:
        return ScoredText.of(batch or self.batch, weights, self.run.problem.grammar, self.run.model.codec)

    def matched(self, problem: Problem, batch: Batch) -> Iterator[Weights]:
        if not self.plan.mmd_weight:
            return trainer(self.settings.algorithm).train(problem, self.settings)
        return MatchingSgd(problem, self.settings, batch, self.options, self.plan.mmd_weight).epochs()

    def first_labeller(self, supervised: Weights) -> ScoredText:
        """Scores from a model that may use what holds for this text alone, and so is never saved."""
        if not (self.plan.mmd_weight or self.plan.word_classes):
            return self.scores(supervised)
        problem, batch = self.run.problem, self.batch
        if self.plan.word_classes:
            classes = word_classes([self.run.corpus, self.pool], self.settings.seed)
            labelled, unlabelled = np.split(classes, [self.run.corpus.token_count])
            dense = np.zeros((classes.shape[1], problem.start.dense.shape[1]), np.float32)
            start = problem.start._replace(dense=dense)
            problem = replace(problem, batch=problem.batch._replace(dense=labelled), start=start)
            batch = batch._replace(dense=unlabelled)
        weights = problem.start
        with progress_bar("labelling the text", self.settings.epochs, "epochs") as advance:
            for weights in self.matched(problem, batch):  # noqa: B007
                advance(1)
        return self.scores(weights, batch)

    def agreeing(self, scores: ScoredText) -> ScoredText:
        if not self.plan.agreement:
            return scores
        bias = scores.decode(self.plan.rules).offsets
        return in_agreement(scores, self.pool, times_seen(self.pool, self.run.corpus), bias)

    def annealed(self, supervised: Weights) -> Iterator[Weights]:
        """Decode the text under the rules, train on it at a rising weight, and repeat."""
        problem, settings = self.run.problem, self.settings
        settings = replace(settings, epochs=-(-(settings.epochs or 1) // len(_SCHEDULE)))
        first = _Stage(supervised, self.agreeing(self.first_labeller(supervised)))
        # The saved model sees less than the first labeller does, so its own labels would be worse.
        relabel = not self.plan.agreement

        def decode(stage: _Stage, start: Vector | None) -> Decoding:
            return stage.scores.decode(self.plan.rules, start)

        def refit(stage: _Stage, states: NDArray[np.int32], weight: float) -> _Stage:
            targets = Targets.of(states, len(self.pool), problem.labels, weight=weight)
            joined = replace(problem, start=stage.weights if _WARM else problem.start).joined(
                self.batch, targets
            )
            *_, weights = trainer(settings.algorithm).train(joined, settings)
            return _Stage(weights, self.scores(weights) if relabel else stage.scores)

        for stage, outcome in anneal(first, decode, refit, _SCHEDULE):
            log.debug("%s", outcome)
            yield stage.weights


def adapt(run: TrainingRun, pool: Corpus, options: Options) -> ChainModel:
    """Train on the run's labelled text and on `pool`, whose labels are never read."""
    if options.adapt == "none":
        return run.finished(run.fit())
    algorithm = run.settings.algorithm
    if algorithm != "sgd" and (options.adapt == "mmd" or options.mmd_weight or options.mmd_form == "paper"):
        raise CrfdmError(f"matching needs --algorithm sgd; with {algorithm}, use --adapt auto or constraints")
    bounds_of(options.constraints or [], run.model.codec, pool.token_count)
    run.add_attributes(pool)
    batch = run.encode(pool)
    weights = supervised = run.fit()

    evidence = gather_evidence(run, supervised, pool, batch)
    plan = Plan.of(evidence, options, can_match=algorithm == "sgd", has_vectors=batch.dense.shape[1] > 0)
    for line in reasons(evidence):
        log.info("%s", line)
    log.info("--adapt %s chose %s", plan.method, plan)

    adaptation, report = (
        _Adaptation(run, pool, batch, options, plan),
        Report(run, batch, evidence, options.plot),
    )
    if plan.method == "mmd" and plan.acts:
        weights = run.follow(
            report.traced(adaptation.matched(run.problem, batch)), adaptation.settings.epochs
        )
    elif plan.acts:
        weights = run.follow(report.traced(adaptation.annealed(supervised)), len(_SCHEDULE))
    decoding = adaptation.scores(weights).decode(plan.rules)
    run.record["adaptation"] = plan.to_json() | report.finish(supervised, weights, decoding.offsets)
    return with_bias(run.finished(weights), decoding)
