"""The stage of training that gives a model its second pass.

A chain is nearly always right on its own training text, so a second pass would learn only to trust it. Each
fold of the text is therefore scored by a chain that learnt from the other folds, and errs as on new text.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.progress import log, progress_bar
from crfdm.data.passages import passage_bounds
from crfdm.inference.chain import ChainScores
from crfdm.tagger.calibration import usual_temperature
from crfdm.tagger.context.clues import Candidates, role_states
from crfdm.tagger.context.descent import UnseenText, fitted_layers
from crfdm.tagger.context.network import SecondPass, with_candidates
from crfdm.tagger.features.template_files import BUILT_IN
from crfdm.tagger.learning.epochs import fit
from crfdm.tagger.model import TemplateModel
from crfdm.tagger.monitor import held_out_f1
from crfdm.tagger.potentials import scores_in_parts
from crfdm.tagger.probabilities import tempered
from crfdm.tagger.run import TrainingRun

_FOLDS = 3
# The network is small, and has enough to learn from once the scores of this many states are held.
_MOST_SCORES = 2**23


def with_context(model: TemplateModel, run: TrainingRun, earlier: TemplateModel | None) -> TemplateModel:
    """The model that `run` has trained, with a second pass if it has a use for one.

    An `earlier` model may have learnt from any of this text, so no fold is unseen. It hands on its own.
    """
    if not run.options.context:
        return model
    if earlier is not None:
        context = earlier.context and earlier.context.for_types(earlier.codec.types, model.codec.types)
    else:
        bounds = passage_bounds(run.corpus)
        context = _trained(run, bounds) if _has_use(run, bounds) else None
    if context is None:
        return model
    model = replace(model, context=context)
    if run.dev is None:
        return model
    score = held_out_f1(model, run.dev)
    log.info("with the whole document: dev F1 %.2f", 100 * score)
    return replace(model, record=model.record | {"dev_f1": score})


def _has_use(run: TrainingRun, bounds: Indices) -> bool:
    """Whether a built-in template learns entities, which leave most tokens outside, from enough documents."""
    states, outside = run.problem.targets.states, run.problem.outside
    if run.options.template not in (None, *BUILT_IN) or outside is None:
        return False
    is_entity = (states >= 0) & (states != outside)
    return bool(np.count_nonzero(np.diff(bounds) > 1) >= _FOLDS and 0 < 2 * is_entity.sum() < len(states))


def _trained(run: TrainingRun, bounds: Indices) -> SecondPass:
    log.info("learning to use the whole document; `context=False` leaves that out")
    temperature, codec = usual_temperature(run.model, run.options), run.model.codec
    text, parts, found = run.corpus, list[ChainScores](), list[Candidates]()
    targets, start = run.problem.targets, 0
    for scores, own in with_candidates(_unseen_scores(run, bounds), text, bounds, codec, temperature):
        parts.append(tempered(scores, temperature))
        found.append(own._replace(tokens=own.tokens + start))
        start += len(scores.unary)
        if start * scores.unary.shape[1] > _MOST_SCORES and sum(len(one.tokens) for one in found):
            break
    offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    edges = np.mean([part.edges for part in parts], axis=0)
    scores = ChainScores(offsets, np.concatenate([part.unary for part in parts]), edges)
    unseen = UnseenText(scores, Candidates(*map(np.concatenate, zip(*found, strict=True))), *targets)
    return SecondPass(fitted_layers(unseen, role_states(codec), run.options.seed), temperature)


def _unseen_scores(run: TrainingRun, bounds: Indices) -> Iterator[ChainScores]:
    """The whole text's scores, in order. The folds share out the passages that have several sentences."""
    problem, starts = run.problem, bounds[:-1][np.diff(bounds) > 1]
    cuts = [0, *starts[np.arange(1, _FOLDS) * len(starts) // _FOLDS].tolist(), problem.sentences]
    with progress_bar("learning from documents", _FOLDS, "folds") as advance:
        for first, last in pairwise(cuts):
            weights = fit(run.trainer, problem.take(np.r_[:first, last : problem.sentences]))
            own = bounds[(first <= bounds) & (bounds <= last)] - first
            yield from scores_in_parts(problem.batch.part(first, last), weights, problem.grammar, own)
            advance(1)
