"""What a teacher is: one of our models, a transformer or a language model, which labels sentences."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crfdm.data.corpus import Corpus
from crfdm.data.labels.schemes import Scheme
from crfdm.tagger.training.training_data import LabelledText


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

    def announce(self, tokens: int, sample: Corpus) -> None:  # noqa: B027
        """Say what asking about this many tokens will send. `sample` has typical questions."""

    @abstractmethod
    def answers(self, questions: Corpus) -> Iterator[Answer]:
        """Yield the answers as they come, in any order. A question with none counts as failed.

        Sentence s of the questions is their document s, which has its text and its tokens' places.
        """

    def report(self) -> None:  # noqa: B027
        """Say what has been used. This is the last call, also after an error or an interruption."""
