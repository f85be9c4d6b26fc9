"""Training with unlabelled text: weigh the evidence, make a plan, carry it out, and report."""

from crfdm.base.errors import CrfdmError
from crfdm.base.progress import log
from crfdm.data.corpus import Corpus
from crfdm.tagger.adapt.distances import Distances
from crfdm.tagger.adapt.evidence import gather_evidence
from crfdm.tagger.adapt.matching import MatchingSgd
from crfdm.tagger.adapt.options import Options
from crfdm.tagger.adapt.plan import Plan, reasons
from crfdm.tagger.adapt.scored_text import ScoredText, bounds_of, warn_of_violations, with_bias
from crfdm.tagger.adapt.self_training import SelfTraining
from crfdm.tagger.model import ChainModel
from crfdm.tagger.run import TrainingRun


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

    report = Distances(run, batch, evidence, options.plot)
    if plan.acts:
        if plan.method == "mmd":
            epochs = MatchingSgd(run.problem, run.settings, batch, options, plan.mmd_weight).epochs()
        else:
            epochs = SelfTraining(run, pool, batch, options, plan).epochs(supervised)
        weights = run.follow(report.traced(epochs), run.record["epochs"])
    decoding = ScoredText.of(batch, weights, run.problem.grammar, run.model.codec).decode(plan.rules)
    if options.constraints:
        warn_of_violations(decoding)
    if run.dev is not None and run.dev_batch is not None and decoding.offsets.any():
        scores = ScoredText.of(run.dev_batch, weights, run.problem.grammar, run.model.codec)
        run.record["dev_f1"] = scores.f1(scores.states(decoding.offsets), run.dev)
        log.info("with the bias for the unlabelled text: dev F1 %.2f", 100 * run.record["dev_f1"])
    run.record["adaptation"] = plan.to_json() | report.finish(supervised, weights, decoding.offsets)
    return with_bias(run.finished(weights), decoding)
