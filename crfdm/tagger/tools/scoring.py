"""From the files and models that `crfdm eval` names to its report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crfdm.base.archives import is_folder, is_member
from crfdm.base.container import is_container
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.progress import progress_bar
from crfdm.base.source import is_live
from crfdm.data.corpus import Corpus
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.data.labels.type_map import TypeMap, TypeNames
from crfdm.evaluation import seen_unseen
from crfdm.evaluation.pairing import paired, read_predicted, read_tagged, warn_if_untouched
from crfdm.evaluation.report import Report
from crfdm.io.reading import read_in_blocks, require_sentences
from crfdm.tagger.decoding.entities import annotated
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.model.conforming import require_token_spans
from crfdm.tagger.model.vocabulary import seen_words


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

    @cached_property
    def chain(self) -> TemplateModel | None:
        return self.load(self.model) if self.model else None

    def report(
        self,
        *,
        strict: bool,
        against: StrPath | None,
        training: Sequence[StrPath],
        by_words: bool,
        mistakes: bool,
        map_types: TypeNames | None = None,
    ) -> Report:
        """Entities count as seen if `training` has them or, with `by_words`, the model has their words."""
        type_map, model = TypeMap.of(map_types), self.chain
        gold, predicted = self._sides(model)
        systems = [predicted, self._other(against, gold)] if against else [predicted]
        sides = paired(gold, systems, retokenize=not strict, renames=bool(type_map))
        known = seen_words(model) if model else None
        seen_test = None
        if training:
            train = CorpusBlocks(block for path in training for block in self._labelled(path, model))
            known = seen_unseen.words_of(train)
            seen_test = seen_unseen.by_training(train, type_map)
        vocabulary = seen_unseen.by_words(known) if known else None
        if by_words and not seen_test:
            seen_test = vocabulary
        return Report(
            sides,
            strict=strict,
            mistakes=mistakes,
            seen_test=seen_test,
            vocabulary=vocabulary,
            type_map=type_map,
        )

    def _labelled(self, path: StrPath, model: TemplateModel | None) -> CorpusBlocks:
        like, tokenizer_rules = (model.layout, model.tokenizer_rules) if model else (None, None)
        reading = {**self.reading, "like": like, "tokenizer_rules": tokenizer_rules, "nested": True}
        return require_sentences(read_in_blocks(path, **reading), path)

    def _sides(self, model: TemplateModel | None) -> tuple[CorpusBlocks, CorpusBlocks]:
        if model and self.predicted:
            raise CrfdmError(
                "with a model, give only the gold file; to compare with predictions, use `against`"
            )
        if model:
            gold = self._labelled(self.gold, model)
            return gold, _tagged(model, gold)
        if not self.predicted:
            return read_tagged(self.gold, self.predicted_columns, self.reading)
        gold = self._labelled(self.gold, None)
        predicted = read_predicted(self.predicted, gold.first.layout, self.predicted_columns)
        warn_if_untouched(gold, predicted, self.gold, self.predicted)
        return gold, predicted

    def _other(self, path: StrPath, gold: CorpusBlocks) -> CorpusBlocks:
        if path == "-" or is_live(path) or is_folder(path) or is_member(path) or not is_container(path):
            return read_predicted(path, gold.first.layout, self.predicted_columns)
        model = self.load(path)
        # Another model may read other columns. A pipe cannot be read again, and a tagged file is no gold one.
        if (self.model or self.predicted) and self.gold != "-" and not is_live(self.gold):
            gold = self._labelled(self.gold, model)
        return _tagged(model, gold)


def _tagged(model: TemplateModel, text: CorpusBlocks) -> CorpusBlocks:
    with progress_bar("tagging", text.token_count, "tokens") as advance:

        def tagged(block: Corpus) -> Corpus:
            require_token_spans(block, model)
            result = annotated(model, block)
            advance(block.token_count)
            return result

        return text.map(tagged)
