"""A training run once its text has been featurised: the untrained model, the problem and the trainer."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import for_kernels, is_zero
from crfdm.base.errors import CrfdmError, warn
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus, Layout, require_tokens
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import used_labels
from crfdm.data.labels.shared_parts import shared_parts
from crfdm.data.passages import with_half_loose
from crfdm.data.tokenization.from_tokens import rules_for_tokens
from crfdm.data.tokenization.recutting import as_scored
from crfdm.tagger.drift.sampling import held_out_profiles
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.features.template import Template
from crfdm.tagger.model.chain import ChainModel, Embedder, TemplateModel
from crfdm.tagger.model.profile import Profile
from crfdm.tagger.training.optimization.epochs import Trainer, configured
from crfdm.tagger.training.optimization.problem import Problem
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.weights.batch import Batch, Features
from crfdm.tagger.weights.potentials import AnyWeights, Weights
from crfdm.version import __version__

# Past this many states, pruning saves more than it costs, and labels are rare enough to gain from sharing.
HUNDREDS_OF_LABELS = 128


class HeldOut(NamedTuple):
    """Labelled text that is scored but not learnt."""

    corpus: Corpus
    features: Features


class Fitted(NamedTuple):
    """What training found. `record` holds what the model should say of it."""

    weights: AnyWeights
    record: dict[str, Any]
    bias: NDArray[np.float32] | None = None
    profiles: tuple[Profile, ...] = ()


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """`model` has the weights to start from, and `options` the trainer's defaults filled in.

    Weights are rounded to bytes, in this `step` if it fits them, which 0 never does. None keeps them exact.
    """

    corpus: Corpus
    options: TrainOptions
    model: TemplateModel
    problem: Problem
    trainer: Trainer
    dev: HeldOut | None
    step: float | None = None

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        template: Template,
        options: TrainOptions,
        earlier: TemplateModel | None = None,
        embedder: Embedder | None = None,
        dev: Corpus | None = None,
        **defaults: Any,
    ) -> "TrainingRun":
        """Featurise the corpus and any dev text. An `earlier` model keeps its states, rows and weights.

        Any `defaults` replace the trainer's own.
        """
        require_tokens(corpus, "train")
        labels, known_states = corpus.required_labels(), earlier.codec if earlier else None
        codec = LabelCodec.fit(labels, corpus.offsets, options.inner, known_states)
        if dev is not None:
            _check_same_task(corpus, require_tokens(dev, "score"))
        known = earlier.featurizer if earlier else TemplateFeaturizer.empty(template_over(corpus, template))
        featurizer, batch = known.grown(corpus, len(codec.states), options.min_count)
        if featurizer.unary.size + featurizer.pair.size == 0 and embedder is None:
            times = counted(options.min_count, "time")
            warn(f"no feature occurs {times} or more, so the model cannot see the text; lower `min_count`")
        start = _start(featurizer, codec, embedder, earlier.weights if earlier else None)
        line_tokens = _has_line_tokens(corpus) or (earlier is not None and earlier.layout.line_tokens)
        layout = replace(_layout_read(corpus, featurizer.template), line_tokens=line_tokens)
        model = ChainModel(featurizer, codec, start, layout, rules_for_tokens(corpus), embedder)
        # An encoder's vectors differ without the neighbouring sentences, and the weights must suit both.
        batch = _with_vectors(batch, model, with_half_loose(corpus) if model.reads_passages else corpus)
        has_transitions = featurizer.template.transition_line is not None
        problem = Problem.of(model, batch, *codec.encode(labels, corpus.offsets), transitions=has_transitions)
        if problem.labels > HUNDREDS_OF_LABELS:
            problem = replace(problem, has_part=shared_parts(codec.states))
        scored = None if dev is None else as_scored(dev, model.tokenizer_rules)
        held_out = None if scored is None else HeldOut(scored, Features(encode(model, scored), corpus=scored))
        trainer, options = configured(options, problem, **defaults)
        step = 0.0 if earlier is None else earlier.weights.step
        return cls(corpus, options, model, problem, trainer, held_out, step if trainer.quantizes else None)

    def with_attributes_of(self, text: Corpus) -> "TrainingRun":
        """The run with weights for another text's attributes too. Known attributes keep their rows."""
        model, dev = self.model, self.dev
        featurizer, _ = model.featurizer.grown(text, self.problem.labels, self.options.min_count)
        start = _start(featurizer, model.codec, model.embedder, model.weights)
        if dev is not None:
            batch = featurizer.encode(dev.corpus)._replace(dense=dev.features.batch.dense)
            dev = HeldOut(dev.corpus, dev.features._replace(batch=batch))
        model = replace(model, featurizer=featurizer, weights=start)
        return replace(self, model=model, problem=replace(self.problem, start=start), dev=dev)

    def kept(self, weights: AnyWeights) -> AnyWeights:
        """An epoch's weights as a model keeps them, in memory that no later epoch overwrites."""
        return weights.finished(self.step)

    def trained(self, fitted: Fitted) -> TemplateModel:
        """The model with these weights. It still has a row for every attribute of the run."""
        sizes = {"version": __version__, "sentences": len(self.corpus), "tokens": self.corpus.token_count}
        record = self.model.record | sizes | self.options.record() | fitted.record
        return replace(
            self.model, weights=fitted.weights, bias=fitted.bias, record=record, profiles=fitted.profiles
        )


def template_over(corpus: Corpus, template: Template) -> Template:
    """The template for this corpus's columns. Its `*` passes over those that hold a single value."""
    rules = corpus.spacing and corpus.spacing.rules
    has_gaps = rules is not None and rules.sees_gaps
    return template.for_columns(len(corpus.columns), _constant_columns(corpus), has_gaps=has_gaps)


def _has_line_tokens(corpus: Corpus) -> bool:
    """Whether most tokens hold spaces, as when each is a line of a document."""
    words = corpus.columns[0]
    return " " in "".join(words.values) and bool(words.where(lambda word: " " in word).mean() > 0.5)


def _constant_columns(corpus: Corpus) -> list[int]:
    return [number for number, (_, ids) in enumerate(corpus.columns) if number and (ids == ids[:1]).all()]


def _layout_read(corpus: Corpus, template: Template) -> Layout:
    """The corpus's layout, less any placeholders at its end, so that later text need not have them."""
    columns, constant = list(corpus.layout.columns or ()), _constant_columns(corpus)
    while len(columns) > template.columns_needed and len(columns) - 1 in constant:
        columns.pop()
    return replace(corpus.layout, columns=tuple(columns) or None)


def encode(model: TemplateModel, corpus: Corpus) -> Batch:
    """A corpus's attribute ids and dense vectors, to be scored under many weights."""
    return _with_vectors(model.featurizer.encode(corpus), model, corpus)


def _with_vectors(batch: Batch, model: TemplateModel, corpus: Corpus) -> Batch:
    if model.embedder is None:
        return batch
    return batch._replace(dense=for_kernels(model.embedder.vectors(corpus), np.float32))


def with_profile(model: TemplateModel, run: TrainingRun) -> TemplateModel:
    """The model that `run` has trained, with its training text's profile before any others."""
    own = held_out_profiles(model, run.corpus, run.problem.batch, run.problem.start)
    return replace(model, profiles=own + model.profiles)


def require_chunks(codec: LabelCodec, corpus: Corpus) -> None:
    """An export that lost its labels, or the wrong column, would make a model that finds nothing."""
    if codec.scheme is not None and not codec.types:
        raise CrfdmError(
            f"every label is {codec.states[0]}, so there is nothing to learn; check that the text kept its "
            "labels, and that `label_column` names them",
            corpus.place(0)[0],
        )


def _start(
    featurizer: TemplateFeaturizer, codec: LabelCodec, embedder: Embedder | None, earlier: AnyWeights | None
) -> Weights:
    sizes = featurizer.unary.size, featurizer.pair.size, embedder.width if embedder else 0
    start = Weights.zeros(len(codec.states), *sizes)
    for table, known in zip(start, earlier.tables() if earlier else (), strict=False):
        if not is_zero(known):
            table[tuple(slice(length) for length in known.shape)] = known
    return start


def _check_same_task(corpus: Corpus, dev: Corpus) -> None:
    ours, theirs = (set(used_labels(text.required_labels())) for text in (corpus, dev))
    if ours.isdisjoint(theirs):
        raise CrfdmError(
            f"the dev text has none of the training labels: it has {min(theirs)!r:.40}, and training has "
            f"{min(ours)!r:.40}; give `dev` a text of the same task, with the same columns",
            dev.place(0)[0],
        )
