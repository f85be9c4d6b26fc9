"""Cross-validate settings and template lines."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.base.checks import check_range
from crfdm.base.errors import CrfdmError
from crfdm.base.threads import ordered_map
from crfdm.data.breaking import with_sentence_breaks
from crfdm.data.codec import LabelCodec
from crfdm.data.corpus import Column, Corpus
from crfdm.evaluation.alignment import align, rates
from crfdm.evaluation.significance import Difference, paired_test
from crfdm.tagger.features.template import Template
from crfdm.tagger.learning.problem import Settings
from crfdm.tagger.run import TrainingRun, require_chunks
from crfdm.tagger.trainers import trainer

# Fields of `Settings`, `inner` and `min_count`, by name. Those left out keep their defaults.
Values = Mapping[str, Any]


class Trial(NamedTuple):
    """Each held-out sentence's correct, predicted and gold chunks, under these options."""

    options: Values
    counts: Indices

    @property
    def f1(self) -> float:
        return float(rates(self.counts.sum(axis=0))[2])

    def against(self, other: "Trial") -> Difference:
        return paired_test(self.counts, other.counts)


class Tuner:
    """Scores options on `dev`, or else on folds of the corpus.

    A fold is a run of consecutive sentences. Shuffling would put one document's names on both sides,
    and reward the settings that only remember.
    """

    def __init__(
        self,
        corpus: Corpus,
        template: Template,
        settings: Settings,
        *,
        folds: int = 5,
        dev: Corpus | None = None,
    ) -> None:
        self.template, self._settings = template.for_columns(len(corpus.columns)), settings
        corpus = with_sentence_breaks(corpus)
        require_chunks(LabelCodec.fit(corpus.required_labels(), corpus.offsets), corpus)
        self._corpus, self._held_out = corpus, corpus if dev is None else dev
        if dev is not None:
            self._splits = [(corpus, dev)]
            return
        check_range("folds", folds, 2, whole=True)
        if folds > len(corpus):
            raise CrfdmError(
                f"{folds} folds need as many sentences, but there are {len(corpus)}; lower --folds"
            )
        bounds = np.arange(folds + 1) * len(corpus) // folds
        self._splits = [
            (corpus[np.r_[:start, end : len(corpus)]], corpus[start:end]) for start, end in pairwise(bounds)
        ]

    def trial(self, options: Values, template: Template | None = None) -> Trial:
        """Train on each split with these options, and score all the held-out labels together."""

        def predict(split: tuple[Corpus, Corpus]) -> Column:
            run = self._run(split[0], options, template or self.template)
            last = deque(trainer(run.settings.algorithm).train(run.problem, run.settings), maxlen=1)
            return run.finished(last[0] if last else run.problem.start).predict(split[1])

        predicted = Column.join(list(ordered_map(predict, self._splits, self._settings.threads)))
        gold = self._held_out
        return Trial(options, align(gold.required_labels(), predicted, gold.offsets).sentence_counts())

    def grid(self, values: Mapping[str, Sequence[Any]]) -> Iterator[Trial]:
        """The defaults, and then every combination of these values."""
        combinations = [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]
        for options in combinations:
            self._checked(options)
        yield from map(self.trial, [{}, *combinations])

    def search(self) -> Iterator[Trial]:
        """The defaults, then other values of one setting after another, on top of the best so far."""
        yield (best := self.trial({}))
        for name, values in self._alternatives().items():
            start = best
            for value in values:
                yield (trial := self.trial({**start.options, name: value}))
                best = max(best, trial, key=lambda tried: tried.f1)

    def without_each_line(self, options: Values) -> Iterator[tuple[int, Trial]]:
        """Each template line's number, and the trial that lacks it."""
        for number in dict.fromkeys(line.number for line in self.template.lines):
            if others := tuple(line for line in self.template.lines if line.number != number):
                yield number, self.trial(options, replace(self.template, lines=others))

    def _alternatives(self) -> dict[str, list[Any]]:
        run = self._run(self._corpus, {}, self.template)
        usual, values = run.settings, dict[str, list[Any]]()
        if usual.dropout is not None and usual.margin is not None:
            values["margin"] = [value for value in (0, 2, 4, 8) if abs(value - usual.margin) >= 1]
            values["dropout"] = [value for value in (0, 0.2, 0.4) if abs(value - usual.dropout) >= 0.1]
        if usual.recall is not None and (run.model.codec.state_type < 0).any():
            values["recall"] = [value for value in (0, 1, 2, 3) if value != usual.recall]
        if usual.c is not None:
            values["c"] = [float(f"{usual.c * factor:.2g}") for factor in (0.1, 10)]
        if usual.l1:
            values["l1"] = [float(f"{usual.l1 * factor:.2g}") for factor in (0.2, 5)]
        if usual.epochs is not None:
            values["epochs"] = [2 * usual.epochs]
        if run.model.codec.scheme is not None:
            values["inner"] = ["bio"]
        return values | {"min_count": [2]}

    def _checked(self, options: Values) -> Settings:
        check_range("min_count", options.get("min_count"), 1, whole=True)
        return replace(
            self._settings, **{k: v for k, v in options.items() if k not in ("inner", "min_count")}
        )

    def _run(self, corpus: Corpus, options: Values, template: Template) -> TrainingRun:
        settings = replace(
            self._checked(options), threads=1 if len(self._splits) > 1 else self._settings.threads
        )
        inner, min_count = options.get("inner", "bioes"), options.get("min_count", 1)
        run = TrainingRun(corpus, template, settings, inner=inner, min_count=min_count)
        run.settings = trainer(settings.algorithm).with_defaults(run.problem, settings)
        return run
