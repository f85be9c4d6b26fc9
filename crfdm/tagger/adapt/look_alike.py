"""Labelled text, respelt to look like the unlabelled text.

A model that leans on capitals finds nothing in lower case, and its scores there are just those of a text
without entities. So the spelling itself is compared, and the model learns each sentence both ways.
"""

from dataclasses import dataclass, replace

import numpy as np

from crfdm.base.arrays import Indices, gather_runs
from crfdm.data.corpus import Column, Corpus
from crfdm.data.documents import Document, Documents
from crfdm.data.forms import FORMS, Form
from crfdm.data.schemes import Flags
from crfdm.tagger.learning.problem import Targets
from crfdm.tagger.model import TemplateModel
from crfdm.tagger.run import TrainingRun, encode

_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class LookAlike:
    """`corpus` has a sentence for each of the original's, and `tokens` says where each token came from.

    `rates` has the part of the sentences that was put in each form.
    """

    corpus: Corpus
    tokens: Indices
    is_changed: Flags
    rates: dict[str, float]

    @classmethod
    def unchanged(cls, corpus: Corpus) -> "LookAlike":
        return cls(corpus, np.arange(corpus.token_count), np.zeros(len(corpus), bool), {})

    @classmethod
    def of(cls, corpus: Corpus, pool: Corpus, model: TemplateModel) -> "LookAlike":
        # A sentence's turn. The golden ratio spreads any run of turns evenly over the text.
        alike, turns = cls.unchanged(corpus), np.arange(len(corpus)) * 0.6180339887 % 1
        # Only a token outside all entities may be left out, so that their labels stay whole.
        states, _ = model.codec.encode(corpus.required_labels(), corpus.offsets)
        may_go = (states >= 0) & (model.codec.state_type[np.maximum(states, 0)] < 0)
        may_go |= model.codec.scheme is None
        for form in FORMS:
            if rate := form.rate(form.share_of(alike.corpus), form.share_of(pool), len(pool)):
                alike, turns = alike._respelt(form, rate, turns < rate, may_go), (turns - rate) % 1
        return alike

    def _respelt(self, form: Form, rate: float, sentences: Flags, may_go: Flags) -> "LookAlike":
        text = self.corpus
        old, new = text.columns[0], text.columns[0].respelt(form.spell)
        is_chosen = np.repeat(sentences, np.diff(text.offsets))
        is_void = np.array([not word for word in new.values], bool)[new.ids]
        kept = np.flatnonzero(~(is_chosen & is_void & may_go[self.tokens]))
        words = Column.join([old, new]).take(kept + text.token_count * (is_chosen & ~is_void)[kept])
        corpus = Corpus(
            (words, *(column.take(kept) for column in text.columns[1:])),
            kept.searchsorted(text.offsets),
            text.required_labels().take(kept),
            text.layout,
        )
        if text.documents is not None:
            bounds = kept.searchsorted(text.documents.bounds)
            corpus = replace(corpus, documents=Documents([Document()] * len(text.documents), bounds))
        is_changed = self.is_changed | (sentences & ~form.sentences_in(text))
        return LookAlike(corpus, self.tokens[kept], is_changed, self.rates | {form.name: round(rate, 3)})

    @property
    def origins(self) -> Indices:
        """For each sentence of a run that this text has been added to, its number in the original."""
        return np.append(np.arange(len(self.corpus)), np.flatnonzero(self.is_changed))

    @property
    def places(self) -> Indices:
        """Where each of these sentences stands in such a run."""
        copies = len(self.corpus) + np.cumsum(self.is_changed) - 1
        return np.where(self.is_changed, copies, np.arange(len(self.corpus)))

    def findings(self) -> list[str]:
        return [
            f"{'' if rate > _NEARLY_ALL else f'about {rate:.0%} of '}the unlabelled text is {name}, "
            "so the labelled text is learnt both that way and as it is"
            for name, rate in self.rates.items()
        ]

    def added_to(self, run: TrainingRun) -> TrainingRun:
        """The run with the changed sentences after its own. They keep their targets and weights."""
        changed = np.flatnonzero(self.is_changed)
        copies, (states, choices, weights) = self.corpus[changed], run.problem.targets
        tokens, _ = gather_runs(self.corpus.offsets, changed)
        targets = Targets(states[self.tokens[tokens]], choices, weights[changed])
        problem = run.problem.joined(encode(run.model, copies), targets)
        return replace(run, corpus=Corpus.join([run.corpus, copies]), problem=problem)
