"""What a source of labels is, and what it may consult."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from crfdm.data.corpus import Corpus
from crfdm.data.labels.type_map import TypeMap
from crfdm.data.rules import Rule
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.training.asking.teachers import Teacher
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.training.training_data import LabelledText

# What a sentence that a program or a list labelled counts for, where a real one counts for 1.
WEAK_WEIGHT = 0.25


@dataclass(frozen=True)
class Setup:
    """The options of a run, and the models and rules that they name. `encoding` is that of its text."""

    options: TrainOptions
    earlier: TemplateModel | None
    teacher: Teacher | None
    rules: list[Rule]
    encoding: str
    type_map: TypeMap | None


class LabelSource(ABC):
    """It yields labelled text. Its option declares whether it has a text of its own, or labels the pool."""

    weight: ClassVar[float] = 1.0

    def __init__(self, given: Any, setup: Setup) -> None:  # noqa: B027
        """Open and check the option's value, before any long work."""

    @classmethod
    def is_used(cls, options: TrainOptions) -> bool:
        """Tell whether the option, which has been given, acts as a source in this run."""
        return True

    @abstractmethod
    def labelled(self, text: Corpus, before: Sequence[LabelledText], setup: Setup) -> LabelledText:
        """Return the text with its labels. `before` has what the sources before this one gave."""
