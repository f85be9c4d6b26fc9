"""The stage of training that gives a model its second pass.

A chain is nearly always right on its own training text, so a second pass would learn only to trust it. Each
fold of the text is therefore scored by a chain that learnt from the other folds, and errs as on new text.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.progress import log, progress_bar
from crfdm.data.labels.schemes import UNKNOWN
from crfdm.data.passages import passage_bounds
from crfdm.data.splits import Fold, Folds, cross_val_predict
from crfdm.inference.chain import ChainScores
from crfdm.tagger.context.descent import UnseenText, fitted_layers
from crfdm.tagger.context.features import Candidates, candidates_in
from crfdm.tagger.context.mentions import role_states
from crfdm.tagger.context.network import SecondPass, with_passages
from crfdm.tagger.decoding.probabilities import tempered
from crfdm.tagger.features.template_files import BUILT_IN
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.training.calibration import usual_temperature
from crfdm.tagger.training.monitor import held_out_f1
from crfdm.tagger.training.optimization.epochs import fit
from crfdm.tagger.training.optimization.problem import Targets
from crfdm.tagger.training.run import HeldOut, TrainingRun, encode
from crfdm.tagger.training.training_data import TrainingData
from crfdm.tagger.weights.potentials import Weights, scores_in_blocks

_FOLDS = 3
# The network is small, and has enough to learn from once the scores of this many states are held.
_MOST_SCORES = 2**23


def with_second_pass(run: TrainingRun, origins: Indices | None = None) -> TrainingRun:
    """The run, whose model has a second pass if it has a use for one.

    Where some sentences are copies, `origins` has the number of each sentence's original.
    """
    if not (run.options.context and run.options.init is None and _has_use(run)):
        return replace(run, model=replace(run.model, context=None))
    log.info("learning to use the whole document; `context=False` leaves that out")
    bounds = passage_bounds(run.corpus)
    origins = np.arange(len(run.corpus)) if origins is None else origins
    starts = bounds[:-1][(np.diff(bounds) > 1) & (bounds[:-1] <= origins.max())]
    folds = starts[np.arange(1, _FOLDS) * len(starts) // _FOLDS].searchsorted(origins, "right")
    sorted_run = run
    if (np.diff(folds) < 0).any():
        order = np.argsort(folds, kind="stable")
        sorted_run = replace(run, corpus=run.corpus[order], problem=run.problem.take(order))
    context = _trained(sorted_run, offsets_of(np.bincount(folds)))
    return replace(run, model=replace(run.model, context=context))


def with_pass_learnt_on(run: TrainingRun, data: TrainingData) -> TrainingRun:
    """As `with_second_pass`, where `data` has the run's sentences amid others with no known label."""
    corpus, model = data.corpus, run.model
    labels = corpus.required_labels()
    states, choices = model.codec.encode(labels, corpus.offsets)
    targets = Targets.of(states, len(corpus), run.problem.labels, choices)
    problem = data.posed(replace(run.problem, batch=encode(model, corpus), targets=targets), model.codec)
    known = offsets_of(labels.where(lambda label: label != UNKNOWN).astype(np.int64))
    problem.targets.sentence_weights[np.diff(known[corpus.offsets]) == 0] = 0
    return replace(run, model=with_second_pass(replace(run, corpus=corpus, problem=problem)).model)


def with_inherited_pass(run: TrainingRun, earlier: TemplateModel) -> TrainingRun:
    """An earlier model may have learnt from any of this text, so no fold is unseen. It hands on its own."""
    if earlier.context is None or not run.options.context:
        return run
    log.info("keeping the earlier model's use of the whole document; `context=False` leaves that out")
    context = earlier.context.for_types(earlier.codec.types, run.model.codec.types)
    return replace(run, model=replace(run.model, context=context))


def with_better_pass(model: TemplateModel, dev: HeldOut) -> TemplateModel:
    """The model, less its second pass if the dev text shows that it hurts."""
    alone = replace(model, context=None)
    with_it, without = held_out_f1(model, dev), held_out_f1(alone, dev)
    verdict = "" if with_it >= without else f", against {100 * without:.2f} without, so that is left out"
    log.info("with the whole document: dev F1 %.2f%s", 100 * with_it, verdict)
    record = model.record | {"dev_f1": max(with_it, without)}
    return replace(model if with_it >= without else alone, record=record)


def _has_use(run: TrainingRun) -> bool:
    """Whether a built-in template learns entities, which leave most tokens outside, from enough documents."""
    (states, _, weights), outside = run.problem.targets, run.problem.outside
    states = states[(weights > 0).repeat(np.diff(run.corpus.offsets))]
    if run.options.template not in (None, *BUILT_IN) or outside is None:
        return False
    is_entity, sizes = (states >= 0) & (states != outside), np.diff(passage_bounds(run.corpus))
    return bool(np.count_nonzero(sizes > 1) >= _FOLDS and 0 < 2 * is_entity.sum() < len(states))


def _trained(run: TrainingRun, fold_bounds: Indices) -> SecondPass:
    """Train the second pass. Each fold has the sentences from one of the `fold_bounds` to the next."""
    temperature, codec = usual_temperature(run), run.model.codec
    text, blocks, found = run.corpus, list[ChainScores](), list[Candidates]()
    targets, bounds, start = run.problem.targets, np.union1d(passage_bounds(text), fold_bounds), 0
    for scores, passages, pools in with_passages(
        _unseen_scores(run, fold_bounds, bounds), text, bounds, codec, temperature
    ):
        blocks.append(tempered(scores, temperature))
        own = candidates_in(passages, pools)
        found.append(own._replace(tokens=own.tokens + start))
        start += len(scores.unary)
        if start * scores.unary.shape[1] > _MOST_SCORES and sum(len(one.tokens) for one in found):
            break
    offsets = offsets_of(np.concatenate([np.diff(block.offsets) for block in blocks]))
    edges = np.mean([block.edges for block in blocks], axis=0)
    scores = ChainScores(offsets, np.concatenate([block.unary for block in blocks]), edges)
    unseen = UnseenText(scores, Candidates(*map(np.concatenate, zip(*found, strict=True))), *targets)
    return SecondPass(fitted_layers(unseen, role_states(codec), run.options.seed), temperature)


def _unseen_scores(run: TrainingRun, fold_bounds: Indices, bounds: Indices) -> Iterator[ChainScores]:
    """Yield the whole text's out-of-fold scores, in blocks that start at the `bounds` of passages."""
    problem = run.problem

    def learn(fold: Fold) -> Weights:
        return fit(run.trainer, problem.take(fold.train[problem.targets.sentence_weights[fold.train] > 0]))

    def score(weights: Weights, first: int, after: int) -> Iterator[ChainScores]:
        own = bounds[(first <= bounds) & (bounds <= after)] - first
        return scores_in_blocks(problem.batch.block(first, after), weights, problem.transition_mask, own)

    with progress_bar("learning from documents", _FOLDS, "folds") as advance:
        for blocks in cross_val_predict(Folds.between(fold_bounds), learn, score):
            yield from blocks
            advance(1)
