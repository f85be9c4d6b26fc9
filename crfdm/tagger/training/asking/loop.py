"""The stage of training that asks a teacher: label a few sentences, train, select the next, and so on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.errors import CrfdmError, holding_warnings, warn
from crfdm.base.progress import Advance, log, progress_bar
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus
from crfdm.evaluation.scores import f1
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.training.asking.answer_cache import answer_cache
from crfdm.tagger.training.asking.answer_checks import AFRESH, check_answers, entity_counts
from crfdm.tagger.training.asking.answer_file import check_answer_file, write_answers
from crfdm.tagger.training.asking.doubts import by_worth
from crfdm.tagger.training.asking.questions import Questions
from crfdm.tagger.training.asking.student import Student, answer_weight
from crfdm.tagger.training.asking.teachers import types_taught
from crfdm.tagger.training.gathering import gathered, pool_width
from crfdm.tagger.training.sources import Sources
from crfdm.tagger.training.training_data import LabelledText, TrainingData

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 5000
_ROUNDS = 12
_MOST_SAMPLED = 20_000
# An F1 on less than this says nothing.
_FEWEST_SENTENCES, _FEWEST_ENTITIES = 10, 5
_LOW_AGREEMENT = 0.6


class Asked(NamedTuple):
    """The texts to learn from, the same for a second pass, the pool's `rest`, and entries for the record."""

    texts: list[LabelledText]
    in_documents: TrainingData | None
    rest: Corpus | None
    record: dict[str, Any]


def asked(before: Sequence[LabelledText], sources: Sources) -> Asked:
    """Spend the budget. `before` has what the other sources of labels gave."""
    teacher, pool, options = sources.teacher, sources.pool, sources.options
    assert teacher is not None and pool is not None
    if sources.rules and not any(text.sought for text in before):
        raise CrfdmError("a share in `constraints` binds a whole text, and `ask` takes a part; leave out one")
    types, type_map = types_taught(teacher, before, sources.type_map), sources.type_map
    if type_map:
        type_map.check()
    mapped = partial(type_map.block, scheme=teacher.scheme) if type_map else None
    real = [text for text in before if text.weight == 1]
    teacher.prepare(next((text for text in real if not text.sought), None))
    with answer_cache(teacher.identity()) as cache:
        if options.answers is not None:
            check_answer_file(options.answers, cache)
        budget = options.ask or teacher.default_budget
        questions = Questions(pool, [text.corpus for text in real], budget, cache, mapped)
        weight = answer_weight(sum(text.corpus.token_count for text in real), questions.budget)
        student = Student(teacher, types, before, sources, pool_width(pool, before, sources), weight)
        loop = _Loop(
            student, questions, questions.drawn(min(_HELD_OUT_SHARE * questions.budget, _MOST_HELD_OUT))
        )
        loop.run()
        answers = questions.answered(questions.answers)
        check_answers(questions, answers, student)
        if options.answers is not None:
            write_answers(options.answers, answers, teacher.scheme, cache)
    record = {"asked_tokens": answers.token_count} | loop.final_agreement()
    texts = [*before, student.labelled(replace(answers, documents=None))] if len(answers) else [*before]
    # An encoder would have to read the documents too, which is what asking is meant to save.
    learns_pass = options.context and not (sources.earlier or student.has_encoder)
    in_documents = (
        gathered([*before, student.labelled(questions.in_documents())], sources) if learns_pass else None
    )
    return Asked(texts, in_documents, questions.rest(options.seed), record)


@dataclass(frozen=True)
class _Loop:
    """The `held_out` sentences are asked about first. Only the saved model learns from them."""

    student: Student
    questions: Questions
    held_out: list[int]

    def run(self) -> None:
        questions, teacher = self.questions, self.student.teacher
        missing = questions.recall(self.held_out)
        if recalled := questions.budget - questions.left:
            log.info("the answers for %s are on disk from an earlier run", counted(recalled, "token"))
        if not (missing or questions.candidates):
            return
        log.info("asking the teacher about %s", counted(questions.left, "token"))
        rounds = ceil(_ROUNDS * questions.left / questions.budget)
        teacher.announce(questions.left, questions.text[questions.drawn(_MOST_SAMPLED)], rounds)
        try:
            with progress_bar("asking", questions.left, "tokens") as advance:
                if missing:
                    questions.ask(teacher, missing, advance)
                self._rounds(advance)
        except KeyboardInterrupt:
            log.warning("the answers so far are kept, and the same command goes on from them")
            raise
        finally:
            teacher.report()

    def _rounds(self, advance: Advance) -> None:
        questions, generator = self.questions, np.random.default_rng(self.student.sources.options.seed)
        step = questions.budget / _ROUNDS
        while candidates := questions.candidates:
            with holding_warnings():  # Training the saved model gives them once.
                model = self.student.to_select(self._learnt())
            self._show(model)
            if model is None:
                order = iter(generator.permutation(candidates).tolist())
            else:
                order = by_worth(model, questions.text, candidates)
            size = step if questions.left > 1.5 * step else questions.left
            questions.ask(self.student.teacher, questions.first_of(order, size), advance)

    def _learnt(self) -> Corpus:
        return replace(self.questions.answered(self.questions.answers.keys() - self.held_out), documents=None)

    def _show(self, model: TemplateModel | None) -> None:
        if (agreement := self._agreement(model)) is not None:
            budget, left = self.questions.budget, self.questions.left
            log.info(
                "asked about %s of %s: agreement %.1f",
                f"{budget - left:,}",
                counted(budget, "token"),
                100 * agreement,
            )

    def _agreement(self, model: TemplateModel | None) -> float | None:
        """Return the model's F1 against the held-out answers, unless they are too few."""
        text, scheme = self.questions.answered(self.held_out), self.student.teacher.scheme
        if model is None or len(text) < _FEWEST_SENTENCES:
            return None
        if scheme and entity_counts(text, scheme).total() < _FEWEST_ENTITIES:
            return None
        return f1(text.required_labels(), predict(model, text).labels, text.offsets)

    def final_agreement(self) -> dict[str, float]:
        with holding_warnings():
            agreement = self._agreement(self.student.trained(self._learnt()))
        if agreement is None:
            log.info("the held-out answers are too few to tell how well the student agrees with the teacher")
            return {}
        held_out = counted(len(self.questions.answers.keys() & self.held_out), "random sentence")
        log.info("the student agrees with the teacher at F1 %.1f, on %s held out", 100 * agreement, held_out)
        if agreement < _LOW_AGREEMENT:
            warn(
                f"the student agrees with the teacher at only F1 {100 * agreement:.1f}; raise `ask`, or see "
                f"with `answers` whether the teacher is consistent; {AFRESH}"
            )
        return {"agreement": agreement}
