"""One training run: the encoded corpus, the epochs with their dev scores, and the finished model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from crfdm.base.errors import CrfdmError, warn
from crfdm.base.progress import log, progress_bar
from crfdm.data.codec import LabelCodec
from crfdm.data.corpus import Corpus
from crfdm.data.habits import Habits
from crfdm.data.schemes import used_labels
from crfdm.evaluation.scores import f1
from crfdm.inference import chain
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.features.template import Template
from crfdm.tagger.learning.problem import Problem, Settings, Targets
from crfdm.tagger.model import ChainModel, Embedder
from crfdm.tagger.potentials import Batch, Weights, scores_in_parts
from crfdm.tagger.trainers import trainer
from crfdm.version import __version__


class TrainingRun:
    """`model` has all the parts but trained weights, and `problem` is its labelled corpus as arrays.

    `latest` is the weights of the last epoch that `follow` saw finish.
    """

    def __init__(
        self,
        corpus: Corpus,
        template: Template,
        settings: Settings,
        *,
        dev: Corpus | None = None,
        inner: str = "bioes",
        min_count: int = 1,
        init: ChainModel | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        if corpus.token_count == 0:
            raise CrfdmError("there are no sentences to train on", corpus.place(0)[0])
        if dev is not None and dev.token_count == 0:
            raise CrfdmError("there are no sentences to score on", dev.place(0)[0])
        self.corpus, self.settings, self.dev, self.min_count = corpus, settings, dev, min_count
        self.latest: Weights | None = None
        self._init = init
        codec = LabelCodec.fit(corpus.required_labels(), corpus.offsets, inner, init.codec if init else None)
        if dev is not None:
            _check_same_task(corpus, dev)
        known = (
            init.featurizer if init else TemplateFeaturizer.empty(template.for_columns(len(corpus.columns)))
        )
        featurizer = known.grown(corpus, len(codec.states), min_count)
        if featurizer.unary.size + featurizer.pair.size == 0 and embedder is None:
            warn(f"no feature occurs {min_count} times or more, so the model cannot see the text; lower -f")
        habits = init.habits if init else Habits.learn(corpus)
        start = self._start(featurizer, len(codec.states), embedder)
        self.model = ChainModel(featurizer, codec, start, corpus.layout, habits, embedder)
        outside = next(iter(np.flatnonzero(codec.state_type < 0).tolist()), None)
        has_transitions = featurizer.template.transition_line is not None
        self.problem = Problem(
            self.encode(corpus), self.targets(corpus), self.model.grammar, start, has_transitions, outside
        )
        self.dev_batch = None if dev is None else self.encode(dev)
        self.record: dict[str, Any] = {
            "version": __version__,
            "sentences": len(corpus),
            "tokens": corpus.token_count,
            "min_count": min_count,
        }

    def _start(self, featurizer: TemplateFeaturizer, labels: int, embedder: Embedder | None) -> Weights:
        start = Weights.zeros(
            labels, featurizer.unary.size, featurizer.pair.size, embedder.width if embedder else 0
        )
        if self._init is not None:
            for table, earlier in zip(start, self._init.weights, strict=True):
                table[tuple(slice(length) for length in earlier.shape)] = earlier
        return start

    def add_attributes(self, corpus: Corpus) -> None:
        """Give weights to another text's attributes too. Known attributes keep their rows."""
        labels = self.problem.labels
        featurizer = self.model.featurizer.grown(corpus, labels, self.min_count)
        start = self._start(featurizer, labels, self.model.embedder)
        self.model = replace(self.model, featurizer=featurizer, weights=start)
        self.problem = replace(self.problem, start=start)
        if self.dev is not None and self.dev_batch is not None:
            self.dev_batch = featurizer.encode(self.dev)._replace(dense=self.dev_batch.dense)

    def encode(self, corpus: Corpus) -> Batch:
        """A corpus's attribute ids and dense vectors."""
        batch, embedder = self.model.featurizer.encode(corpus), self.model.embedder
        return (
            batch._replace(dense=np.require(embedder.vectors(corpus), np.float32, ["C", "W"]))
            if embedder
            else batch
        )

    def targets(self, corpus: Corpus, weight: float = 1.0) -> Targets:
        codec = self.model.codec
        states, choices = codec.encode(corpus.required_labels(), corpus.offsets)
        return Targets.of(states, len(corpus), len(codec.states), choices, weight)

    def fit(self, problem: Problem | None = None) -> Weights:
        """Run the chosen trainer on the labelled corpus, or on another problem for the same weights."""
        problem = problem or self.problem
        algorithm = trainer(self.settings.algorithm)
        settings = algorithm.with_defaults(problem, self.settings)
        names = ("algorithm", "epochs", "c", "l1", "dropout", "margin", "recall", "seed")
        self.record |= {name: _plain(getattr(settings, name)) for name in names}
        return self.follow(algorithm.train(problem, settings), settings.epochs)

    def follow(self, epochs: Iterator[Weights], total: int | None) -> Weights:
        """Draw epochs under a progress bar. Return the best on the dev set, or else the last."""
        best, best_score = None, -1.0
        with progress_bar("training", total, "epochs") as advance:
            for epoch, self.latest in enumerate(epochs, 1):
                advance(1)
                if self.dev is None:
                    continue
                score = self.dev_score(self.latest)
                log.info("epoch %d: dev F1 %.2f", epoch, 100 * score)
                if score >= best_score:
                    best, best_score = self.latest.copy(), score
                    self.record |= {"best_epoch": epoch, "dev_f1": score}
        if best is not None:
            log.info("kept epoch %d, dev F1 %.2f", self.record["best_epoch"], 100 * best_score)
        return best or self.latest or self.problem.start

    def dev_score(self, weights: Weights) -> float:
        assert self.dev is not None and self.dev_batch is not None
        single = weights if weights.unary.dtype == np.float32 else weights.copy()
        states = np.concatenate(
            [*map(chain.argmax, scores_in_parts(self.dev_batch, single, self.problem.grammar))]
        )
        return f1(
            self.dev.required_labels(), self.model.codec.decode(states, self.dev.offsets), self.dev.offsets
        )

    def finished(self, weights: Weights) -> ChainModel:
        """The model with these weights, less the attributes whose weights are all zero."""
        featurizer = self.model.featurizer
        unary, pair = np.asarray(weights.unary.any(axis=1)), np.asarray(weights.pair.any(axis=(1, 2)))
        kept = Weights.zeros(self.problem.labels, int(unary.sum()), int(pair.sum()), len(weights.dense))
        single = weights if weights.unary.dtype == np.float32 else weights.copy()
        np.take(single.unary, np.flatnonzero(unary), axis=0, out=kept.unary, mode="clip")
        kept.pair[...], kept.transition[...], kept.dense[...] = (
            single.pair[pair],
            single.transition,
            single.dense,
        )
        featurizer = replace(
            featurizer, unary=featurizer.unary.select(unary), pair=featurizer.pair.select(pair)
        )
        return replace(self.model, featurizer=featurizer, weights=kept, record=dict(self.record))


def require_chunks(codec: LabelCodec, corpus: Corpus) -> None:
    """An export that lost its labels, or the wrong column, would make a model that finds nothing."""
    if codec.scheme is not None and not codec.types:
        raise CrfdmError(
            f"every label is {codec.states[0]}, so there is nothing to learn; check that the text kept its "
            "labels, and that --label-column names them",
            corpus.place(0)[0],
        )


def _check_same_task(corpus: Corpus, dev: Corpus) -> None:
    ours, theirs = (set(used_labels(text.required_labels())) for text in (corpus, dev))
    if ours.isdisjoint(theirs):
        raise CrfdmError(
            f"the dev text has none of the training labels: it has {min(theirs)!r:.40}, and training has "
            f"{min(ours)!r:.40}; give --dev a file of the same task, with the same columns",
            dev.place(0)[0],
        )


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
