"""Cross-validate settings and template lines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.base.checks import check_range
from crfdm.base.errors import CrfdmError
from crfdm.base.threads import ordered_map
from crfdm.data.breaking import in_sequences
from crfdm.data.codec import LabelCodec
from crfdm.data.corpus import Column, Corpus
from crfdm.data.folds import at_documents
from crfdm.data.habits import Habits
from crfdm.data.recutting import cut_afresh
from crfdm.evaluation.alignment import align, rates
from crfdm.evaluation.significance import Difference, paired_test
from crfdm.tagger.features.template import Template
from crfdm.tagger.features.template_files import template_for
from crfdm.tagger.learning.epochs import fit
from crfdm.tagger.nesting import flat_views
from crfdm.tagger.options import TrainOptions
from crfdm.tagger.prediction import predict
from crfdm.tagger.run import TrainingRun, require_chunks, template_over

# Options of `train`, by keyword. Those left out stay as they are.
Values = Mapping[str, Any]


class Trial(NamedTuple):
    """Each held-out sentence's correct, predicted and gold chunks, under these values."""

    values: Values
    counts: Indices

    @property
    def f1(self) -> float:
        return float(rates(self.counts.sum(axis=0))[2])

    def against(self, other: "Trial") -> Difference:
        return paired_test(self.counts, other.counts)


class Tuner:
    """Scores values of the options on their dev text, or else on folds of the corpus.

    A fold is a run of whole documents, or else of sentences. Shuffling would put one document's
    names on both sides, and reward the settings that only remember.
    """

    def __init__(self, corpus: Corpus, options: TrainOptions, *, folds: int = 5) -> None:
        self.template = template_over(corpus, template_for(corpus, options.template))
        self._options, dev = replace(options, dev=None), options.dev
        if corpus.further_layers:  # The options that suit the outermost entities serve the other chains too.
            corpus, dev = flat_views(corpus, 1)[0], dev and flat_views(dev, 1)[0]
        corpus = in_sequences(corpus, no_split=options.no_split)
        dev = in_sequences(dev, no_split=True) if dev and options.no_split else dev
        require_chunks(LabelCodec.fit(corpus.required_labels(), corpus.offsets), corpus)
        habits = Habits.learn(corpus).unsplit() if options.no_split else Habits.learn(corpus)
        splits = _folds(corpus, folds) if dev is None else [(corpus, dev)]
        self._corpus, self._splits = corpus, [(seen, cut_afresh(unseen, habits)) for seen, unseen in splits]
        self._held_out = Corpus.join([unseen for _, unseen in self._splits])

    def trial(self, values: Values, template: Template | None = None) -> Trial:
        """Train on each split with these values, and score all the held-out labels together."""

        def predicted(split: tuple[Corpus, Corpus]) -> Column:
            run = self._run(split[0], values, template or self.template)
            return predict(replace(run.model, weights=fit(run.trainer, run.problem)), split[1]).labels

        labels = Column.join(list(ordered_map(predicted, self._splits, self._options.threads)))
        gold = self._held_out
        return Trial(values, align(gold.required_labels(), labels, gold.offsets).sentence_counts())

    def grid(self, choices: Mapping[str, Sequence[Any]]) -> Iterator[Trial]:
        """The defaults, and then every combination of these values."""
        combinations = [dict(zip(choices, chosen, strict=True)) for chosen in product(*choices.values())]
        for values in combinations:
            replace(self._options, **values)  # A value out of range is refused before any training.
        yield from map(self.trial, [{}, *combinations])

    def search(self) -> Iterator[Trial]:
        """The defaults, then other values of one option after another, on top of the best so far."""
        yield (best := self.trial({}))
        for name, choices in self._alternatives().items():
            start = best
            for value in choices:
                yield (trial := self.trial({**start.values, name: value}))
                best = max(best, trial, key=lambda tried: tried.f1)

    def without_each_line(self, values: Values) -> Iterator[tuple[int, Trial]]:
        """Each template line's number, and the trial that lacks it."""
        for number in dict.fromkeys(line.number for line in self.template.lines):
            if others := tuple(line for line in self.template.lines if line.number != number):
                yield number, self.trial(values, replace(self.template, lines=others))

    def _alternatives(self) -> dict[str, list[Any]]:
        run = self._run(self._corpus, {}, self.template)
        usual, values = run.options, dict[str, list[Any]]()
        if usual.dropout is not None and usual.margin is not None:
            values["margin"] = [value for value in (0, 2, 4, 8) if abs(value - usual.margin) >= 1]
            values["dropout"] = [value for value in (0, 0.2, 0.4) if abs(value - usual.dropout) >= 0.1]
        if usual.recall_margin is not None and (run.model.codec.state_type < 0).any():
            values["recall_margin"] = [value for value in (0, 1, 2, 3) if value != usual.recall_margin]
        if usual.c is not None:
            values["c"] = [float(f"{usual.c * factor:.2g}") for factor in (0.1, 10)]
        if usual.l1:
            values["l1"] = [float(f"{usual.l1 * factor:.2g}") for factor in (0.2, 5)]
        if usual.epochs is not None:
            values["epochs"] = [2 * usual.epochs]
        if run.model.codec.scheme is not None:
            values["inner"] = ["bio"]
        return values | {"min_count": [2]}

    def _run(self, corpus: Corpus, values: Values, template: Template) -> TrainingRun:
        threads = 1 if len(self._splits) > 1 else self._options.threads
        return TrainingRun.of(corpus, template, replace(self._options, **values, threads=threads))


def _folds(corpus: Corpus, folds: int) -> list[tuple[Corpus, Corpus]]:
    """For each fold, the rest of the corpus and the fold."""
    check_range("folds", folds, 2, whole=True)
    if folds > len(corpus):
        raise CrfdmError(f"{folds} folds need as many sentences, but there are {len(corpus)}; lower `folds`")
    bounds = at_documents(corpus, np.arange(folds + 1) * len(corpus) // folds)
    return [(corpus[np.r_[:start, end : len(corpus)]], corpus[start:end]) for start, end in pairwise(bounds)]
