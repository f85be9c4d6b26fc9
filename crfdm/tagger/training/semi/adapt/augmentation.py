"""Labelled text, respelt to look like the unlabelled text.

A model that leans on capitals finds nothing in lower case, and its scores there are just those of a text
without entities. So the spelling itself is compared, and the model learns each sentence both ways.
"""

from dataclasses import dataclass, replace

import numpy as np

from crfdm.base.arrays import Indices, gather_runs
from crfdm.data.corpus import Column, Corpus
from crfdm.data.documents import Document, Documents
from crfdm.data.forms import CASES, FORMS, Form
from crfdm.data.labels.schemes import Flags
from crfdm.tagger.features.template import Template
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.training.optimization.problem import Targets
from crfdm.tagger.training.run import TrainingRun, encode

_NEARLY_ALL = 0.95
# A sentence's first token shows how it is cased. With these lines a capital can stay telling where there are
# any, while the word and its ending count for more where there are none. A repeated line counts again.
_CASE_LINES = Template.parse(
    [
        "Ucase-h:%class[@1,0] %shape[0,0]",
        "Ucase-h:%class[@1,0] %shape[0,0]",
        "Ucase-l:%class[@1,0] %lower[0,0]",
        "Ucase-s:%class[@1,0] %Suffix[0,0,3]",
    ]
).lines
_DROPOUT_WITHOUT_CASE = 0.25


@dataclass(frozen=True)
class Augmentation:
    """`corpus` has a sentence for each of the original's, and `tokens` says where each token came from.

    `rates` has the share of the sentences that was put in each form.
    """

    corpus: Corpus
    tokens: Indices
    is_changed: Flags
    rates: dict[str, float]

    @classmethod
    def unchanged(cls, corpus: Corpus) -> "Augmentation":
        return cls(corpus, np.arange(corpus.token_count), np.zeros(len(corpus), bool), {})

    @classmethod
    def of(cls, corpus: Corpus, pool: Corpus, model: TemplateModel) -> "Augmentation":
        # A sentence's turn. The golden ratio spreads any run of turns evenly over the text.
        result, turns = cls.unchanged(corpus), np.arange(len(corpus)) * 0.6180339887 % 1
        # Only a token outside all entities may be left out, so that their labels stay whole.
        states, _ = model.codec.encode(corpus.required_labels(), corpus.offsets)
        may_go = (states >= 0) & (model.codec.state_type[np.maximum(states, 0)] < 0)
        may_go |= model.codec.scheme is None
        for form in FORMS:
            if rate := form.rate(form.share_of(result.corpus), form.share_of(pool), len(pool)):
                result, turns = result._respelt(form, rate, turns < rate, may_go), (turns - rate) % 1
        return result

    def _respelt(self, form: Form, rate: float, sentences: Flags, may_go: Flags) -> "Augmentation":
        text = self.corpus
        old, new = text.columns[0], text.columns[0].respelt(form.spell)
        is_chosen = np.repeat(sentences, np.diff(text.offsets))
        is_void = ~new.where(bool)
        kept = np.flatnonzero(~(is_chosen & is_void & may_go[self.tokens]))
        words = Column.join([old, new]).take(kept + text.token_count * (is_chosen & ~is_void)[kept])
        corpus = Corpus(
            (words, *(column.take(kept) for column in text.columns[1:])),
            kept.searchsorted(text.offsets),
            text.required_labels().take(kept),
            text.layout,
            spacing=text.spacing and text.spacing.take(kept),
        )
        if text.documents is not None:
            bounds = kept.searchsorted(text.documents.bounds)
            corpus = replace(corpus, documents=Documents([Document()] * len(text.documents), bounds))
        is_changed = self.is_changed | (sentences & ~form.sentences_in(text))
        return Augmentation(corpus, self.tokens[kept], is_changed, self.rates | {form.name: round(rate, 3)})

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

    def _hides_case_from(self, template: Template) -> bool:
        sees_shapes = any(macro.name == "shape" for line in template.lines for macro in line.macros)
        return sees_shapes and any(self.rates.get(form.name, 0) > 0.5 for form in CASES)

    def with_room_in(self, run: TrainingRun) -> TrainingRun:
        """The run with weights for the attributes that `added_to` will bring. Its problem is unchanged."""
        if not self.rates:
            return run
        featurizer, template = run.model.featurizer, run.model.featurizer.template
        has_case_lines = _CASE_LINES[0].text in (line.text for line in template.lines)
        if self._hides_case_from(template) and not has_case_lines:
            featurizer = replace(featurizer, template=replace(template, lines=template.lines + _CASE_LINES))
        run = replace(run, model=replace(run.model, featurizer=featurizer))
        return run.with_attributes_of(Corpus.join([run.corpus, self.corpus[np.flatnonzero(self.is_changed)]]))

    def added_to(self, run: TrainingRun) -> TrainingRun:
        """The run with the changed sentences after its own. They keep their targets and weights."""
        changed, problem, trainer = np.flatnonzero(self.is_changed), run.problem, run.trainer
        copies, (states, choices, weights) = self.corpus[changed], problem.targets
        if self._hides_case_from(run.model.featurizer.template):
            batch = run.model.featurizer.encode(run.corpus)._replace(dense=problem.batch.dense)
            problem = replace(problem, batch=batch)
            # Without capitals, a model leans on known names and misses the rest.
            trainer = trainer.with_dropout(_DROPOUT_WITHOUT_CASE).with_more_recall(2)
        tokens, _ = gather_runs(self.corpus.offsets, changed)
        targets = Targets(states[self.tokens[tokens]], choices, weights[changed])
        problem = problem.joined(encode(run.model, copies), targets)
        return replace(run, corpus=Corpus.join([run.corpus, copies]), problem=problem, trainer=trainer)
