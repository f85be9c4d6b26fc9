"""The model that learns from a teacher's answers while they are being gathered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from crfdm.data.corpus import Corpus
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.model.embedders import with_vector_cache
from crfdm.tagger.training.asking.teachers import Teacher
from crfdm.tagger.training.gathering import gathered, narrowed
from crfdm.tagger.training.optimization.epochs import fit
from crfdm.tagger.training.run import TrainingRun
from crfdm.tagger.training.sources import Sources
from crfdm.tagger.training.training_data import LabelledText, types_of

# Doubts need fewer epochs than good labels do.
_EPOCHS_TO_SELECT = 4
_MOST_ANSWERS_A_LABEL, _LEAST_WEIGHT = 6, 1 / 3


def answer_weight(real_tokens: int, budget: int) -> float:
    """Return what an answer counts for, beside a user's label. Many answers would drown a few labels."""
    if not real_tokens:
        return 1.0
    return min(max(_MOST_ANSWERS_A_LABEL * real_tokens / budget, _LEAST_WEIGHT), 1.0)


@dataclass(frozen=True)
class Student:
    """It also learns from the complete texts `before`, and reads `width` of the pool's columns."""

    teacher: Teacher
    types: frozenset[str]
    before: Sequence[LabelledText]
    sources: Sources
    width: int
    weight: float

    @property
    def has_encoder(self) -> bool:
        return self.sources.embedder is not None and self.sources.embedder.runs_own_threads

    def labelled(self, answers: Corpus) -> LabelledText:
        text = LabelledText(
            "the teacher's labels", answers, self.teacher.scheme, self.weight, checked=self.types
        )
        return narrowed(text, self.width, self.before, self.sources)

    def to_select(self, answers: Corpus) -> TemplateModel | None:
        """Train a quick model to go through the pool. An encoder would be as slow as a teacher."""
        sources = replace(self.sources, embedder=None, earlier=None) if self.has_encoder else self.sources
        return replace(self, sources=sources).trained(answers, _EPOCHS_TO_SELECT)

    def trained(self, answers: Corpus, epochs: int | None = None) -> TemplateModel | None:
        """Return None while there is no entity to learn."""
        sources, texts = self.sources, [text for text in self.before if not text.sought]
        texts += [self.labelled(answers)] if len(answers) else []
        if not any(types_of(text.corpus.required_labels(), text.scheme) for text in texts):
            return None
        data = gathered(texts, sources)
        run = TrainingRun.of(
            data.corpus, sources.template, sources.options, sources.earlier, sources.embedder
        )
        trainer = run.trainer if epochs is None else run.trainer.shortened(epochs)
        weights = fit(trainer, data.posed(run.problem, run.model.codec))
        return with_vector_cache(replace(run.model, weights=weights))
