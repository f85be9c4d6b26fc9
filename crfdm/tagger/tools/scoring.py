"""From the files and models that `crfdm eval` names to its report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crfdm.base.container import is_container
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import is_live
from crfdm.data.corpus import Corpus
from crfdm.evaluation.pairing import paired, read_predicted, read_tagged, warn_if_untouched
from crfdm.evaluation.report import Report
from crfdm.io.reading import read, require_sentences
from crfdm.tagger.entities import annotated
from crfdm.tagger.model import TemplateModel
from crfdm.tagger.tools.inspection import known_words


@dataclass(frozen=True)
class FileScoring:
    """The predictions come from a `model`, from the `predicted` file, or else from the gold file itself.

    `reading` has options of `read`, and `load` opens a model.
    """

    gold: StrPath
    predicted: StrPath | None
    model: StrPath | None
    predicted_columns: Sequence[int]
    reading: Mapping[str, Any]
    load: Callable[[StrPath], TemplateModel]

    def report(
        self, *, strict: bool, against: StrPath | None, training: Sequence[StrPath], by_words: bool
    ) -> Report:
        """Entities count as seen if `training` has them or, with `by_words`, the model has their words."""
        model = self.load(self.model) if self.model else None
        gold, predicted = self._sides(model)
        sides = paired(
            gold, [predicted, self._other(against, gold)] if against else [predicted], recut=not strict
        )
        report = Report(*sides, strict=strict)
        if training:
            report.part_by_training(Corpus.join([self._labelled(path, model) for path in training]))
        elif model and by_words and (known := known_words(model, sides[0])) is not None:
            report.part_by_words(known)
        return report

    def _labelled(self, path: StrPath, model: TemplateModel | None) -> Corpus:
        like, habits = (model.layout, model.habits) if model else (None, None)
        return require_sentences(
            read(path, like=like, habits=habits, **{**self.reading, "nested": True}), path
        )

    def _sides(self, model: TemplateModel | None) -> tuple[Corpus, Corpus]:
        if model and self.predicted:
            raise CrfdmError(
                "with a model, give only the gold file; to compare with predictions, use `against`"
            )
        if model:
            gold = self._labelled(self.gold, model)
            return gold, annotated(model, gold)
        if not self.predicted:
            return read_tagged(self.gold, self.predicted_columns, self.reading)
        gold = self._labelled(self.gold, None)
        predicted = read_predicted(self.predicted, gold.layout, self.predicted_columns)
        warn_if_untouched(gold, predicted, self.gold, self.predicted)
        return gold, predicted

    def _other(self, path: StrPath, gold: Corpus) -> Corpus:
        if path == "-" or is_live(path) or Path(path).is_dir() or not is_container(path):
            return read_predicted(path, gold.layout, self.predicted_columns)
        model = self.load(path)
        # Another model may read other columns. A pipe cannot be read again, and a tagged file is no gold one.
        if (self.model or self.predicted) and self.gold != "-" and not is_live(self.gold):
            gold = self._labelled(self.gold, model)
        return annotated(model, gold)
