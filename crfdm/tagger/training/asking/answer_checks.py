"""Whether a teacher's answers are fit to learn from, and if not, why."""

from collections import Counter
from itertools import chain

import numpy as np

from crfdm.base.errors import CrfdmError, warn
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.layers import spans_in
from crfdm.data.labels.schemes import UNKNOWN, Scheme
from crfdm.data.tokenization.recutting import is_from_text
from crfdm.tagger.training.asking.questions import Questions
from crfdm.tagger.training.asking.student import Student
from crfdm.tagger.training.training_data import types_of

_TELLING_SHARE_UNPLACED = 0.2
# A type is neglected if the user's labels promise this many entities, and the teacher marks under this share.
_FEWEST_EXPECTED, _NEGLECTED_SHARE = 20, 0.1

AFRESH = "after mending a teacher, set CRFDM_CACHE to a new folder, so that it is asked afresh"


def check_answers(questions: Questions, answers: Corpus, student: Student) -> None:
    failed = counted(questions.failures, "sentence")
    if not len(answers) and questions.failures:
        raise CrfdmError(f"the teacher gave no answer for any of {failed}")
    if not len(answers) and questions.left == questions.budget < questions.text.token_count:
        raise CrfdmError(f"no new sentence is as short as {counted(questions.budget, 'token')}; raise `ask`")
    if questions.failures:
        warn(f"the teacher gave no answer for {failed}, which training leaves out; another run asks again")
    if len(answers) and (scheme := student.teacher.scheme):
        marked = entity_counts(answers, scheme)
        _check_placing(answers, marked.total(), student)
        if not types_of(answers.required_labels(), scheme):
            raise _nothing_marked(questions, scheme)
        _check_types(marked, answers.token_count, student)


def entity_counts(text: Corpus, scheme: Scheme) -> Counter[str]:
    return Counter(span.label for span in spans_in(text, scheme)[0])


def _check_placing(answers: Corpus, placed: int, student: Student) -> None:
    """A run of unknown labels stands for an entity that was not placed. So answers on disk count too."""
    labels = answers.required_labels()
    unknown = labels.where(lambda label: label == UNKNOWN)
    is_first = unknown & (~np.roll(unknown, 1) | np.isin(np.arange(len(unknown)), answers.offsets))
    if (lost := int(is_first.sum())) <= _TELLING_SHARE_UNPLACED * (lost + placed):
        return
    example = Counter(answers.columns[0].take(np.flatnonzero(is_first)).strings()).most_common(1)[0][0]
    message = (
        f"{lost:,} of the {counted(lost + placed, 'name')} that the teacher marked could not be placed on "
        f"whole tokens, as at {example!r:.60}, and are not learnt; {_remedy_for_placing(student)}"
    )
    if not types_of(labels, student.teacher.scheme):
        raise CrfdmError(message)
    warn(message)


def _remedy_for_placing(student: Student) -> str:
    sources = student.sources
    if sources.options.tokenizer == "characters":
        return "check that the teacher lists each name as the text spells it, and as often as it occurs"
    texts = [sources.pool, *(text.corpus for text in student.before)]
    if sources.earlier is None and all(text and is_from_text(text) for text in texts):
        return "if they lie inside words, give `tokenizer='characters'`"
    return "if they lie inside words, train a new model on plain text or spans, with `tokenizer='characters'`"


def _nothing_marked(questions: Questions, scheme: Scheme) -> CrfdmError:
    """Such answers may come from a broken server. Kept, they would spoil the run after its repair."""
    if types_of(Column.of(chain.from_iterable(questions.answers.values())), scheme):
        return CrfdmError("`map_types` drops all that the teacher marked; keep a type, or raise `ask`")
    questions.forget()
    return CrfdmError(
        f"the teacher marked nothing in {counted(len(questions.answers), 'sentence')}, so there is nothing "
        "to learn from it, and its answers are not kept; check that the teacher works and suits this text, "
        "or raise `ask` if entities are rare"
    )


def _check_types(marked: Counter[str], tokens: int, student: Student) -> None:
    """Answers that pass over a type teach the student to miss it, whatever the user's labels say."""
    own = next((text for text in student.before if text.weight == 1 and not text.sought), None)
    if own is None or own.scheme is None:
        return
    for kind, count in entity_counts(own.corpus, own.scheme).items():
        expected = count * tokens / own.corpus.token_count
        if kind in student.types and max(_FEWEST_EXPECTED, marked[kind] / _NEGLECTED_SHARE) < expected:
            warn(
                f"the teacher marked {marked[kind]:,} of type {kind}, where your labels suggest about "
                f"{expected:,.0f}, so the model may miss more than one without a teacher; {AFRESH}"
            )
