"""What a teacher is: one of our models, a transformer or a language model, which labels sentences."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from typing import NamedTuple

from crfdm.base.errors import CrfdmError
from crfdm.base.wording import some_listed
from crfdm.data.corpus import Corpus
from crfdm.data.labels.schemes import Scheme
from crfdm.data.labels.type_map import TypeMap
from crfdm.tagger.training.training_data import LabelledText, types_of


class Answer(NamedTuple):
    """A label for each token of one of the questions, with `?` where the teacher is in doubt.

    `labels` is None if the request failed. That says nothing of the sentence, and is never kept.
    """

    sentence: int
    labels: Sequence[str] | None


class Teacher(ABC):
    """It writes its labels in `scheme`, which is None for plain classes, and looks for all of `types`.

    Unless the user says how many tokens to ask about, it gets `default_budget`. None means the whole pool.
    """

    scheme: Scheme | None
    types: frozenset[str]
    default_budget: int | None = None

    def prepare(self, examples: LabelledText | None) -> None:  # noqa: B027
        """See the user's own labelled text, if there is any. This comes before every other call."""

    @abstractmethod
    def identity(self) -> str:
        """Return all that decides the answers. Those on disk serve only a teacher with the same identity."""

    def announce(self, tokens: int, sample: Corpus, rounds: int = 1) -> None:  # noqa: B027
        """Say what asking about so many tokens in so many rounds will send. `sample` is typical of them."""

    @abstractmethod
    def answers(self, questions: Corpus) -> Generator[Answer, None, None]:
        """Yield the answers as they come, in any order. A question with none counts as failed.

        Sentence s of the questions is their document s, which has its text and its tokens' places.
        """

    def report(self) -> None:  # noqa: B027
        """Say what has been used. This is the last call, also after an error or an interruption."""


def types_taught(teacher: Teacher, texts: Sequence[LabelledText], type_map: TypeMap | None) -> frozenset[str]:
    """Return the teacher's types under the map. Some must be those of the first text with its own labels."""
    types = teacher.types
    if type_map:
        types = frozenset(type_map.numbering([*types], are_classes=teacher.scheme is None)[0])
    first = next((text for text in texts if not text.is_matched), None)
    ours = types_of(first.corpus.required_labels(), first.scheme) if first else frozenset()
    if ours and ours.isdisjoint(types):
        raise CrfdmError(
            f"the teacher has none of the training text's labels: it has {some_listed(sorted(types))}, and "
            f"the text has {some_listed(sorted(ours))}; give it the same types, or give `map_types`"
        )
    return types
