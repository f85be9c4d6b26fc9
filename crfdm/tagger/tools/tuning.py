"""Cross-validate the options of training."""

import math
from collections.abc import Mapping
from functools import cached_property
from time import monotonic
from typing import Any, NamedTuple

from crfdm.base.arrays import Indices
from crfdm.base.checks import check_range
from crfdm.base.deadline import ending_by
from crfdm.base.errors import CrfdmError, holding_warnings, warn
from crfdm.base.threads import ordered_map
from crfdm.data.corpus import Column, Corpus, require_tokens
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.splits import Folds
from crfdm.data.tokenization.long_sentences import with_sentence_breaks
from crfdm.data.tokenization.recutting import as_scored, cut_by, is_from_text, rules_for
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.evaluation.alignment import align, rates
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.features.template import Template
from crfdm.tagger.features.template_files import BUILT_IN, template_for
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.model.embedders import with_vector_cache
from crfdm.tagger.tagger import Tagger, chain_of
from crfdm.tagger.training.files import TextReader
from crfdm.tagger.training.nesting import flat_views
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.training.run import require_chunks, template_over
from crfdm.tagger.training.stages import train

# Options of `train`, by keyword. Those left out stay as they are.
Values = Mapping[str, Any]


class Outcome(NamedTuple):
    """Each held-out sentence's correct, predicted and gold chunks, under these values.

    `model` is that of the first split, and took `seconds` to train.
    """

    values: Values
    counts: Indices
    model: TemplateModel
    seconds: float

    @property
    def f1(self) -> float:
        return float(rates(self.counts.sum(axis=0))[2])


class Split(NamedTuple):
    train: Corpus
    test: Corpus


class CrossValidation:
    """Scores values of the options on their dev text, or else on folds of the corpus.

    A fold is a run of whole documents, or else of sentences. Shuffling would put one document's
    names on both sides, and reward the settings that only remember.
    """

    def __init__(self, corpus: Corpus, options: TrainOptions, *, folds: int = 5) -> None:
        self.corpus = corpus
        self.options = options
        self._keywords = vars(options) | {"dev": None}
        if options.template not in (None, *BUILT_IN):  # It may be a pipe, which can be read only once.
            self._keywords["template"] = template_for(corpus, options.template)
        dev = None
        if options.dev is not None:
            dev = require_tokens(TextReader({}).dev(options.dev, corpus), "score")
        self._warned: set[str] = set()
        self.trials_learn_all = dev is not None and not corpus.further_layers
        if corpus.further_layers:  # The options that suit the outermost entities serve the other chains too.
            corpus, dev = flat_views(corpus, 1)[0], dev and flat_views(dev, 1)[0]
        if not (options.no_split or is_from_text(corpus)):
            corpus = with_sentence_breaks(corpus)
        require_chunks(LabelCodec.fit(corpus.required_labels(), corpus.offsets), corpus)
        pairs = _folds(corpus, folds) if dev is None else [(corpus, dev)]
        self.splits = [Split(rest, self._as_scored(fold, rest)) for rest, fold in pairs]

    def _as_scored(self, fold: Corpus, rest: Corpus) -> Corpus:
        """Cut a fold's text as a model of the rest will."""
        return as_scored(fold, self._rules_for(rest)) if is_from_text(fold) else fold

    def _rules_for(self, corpus: Corpus) -> TokenizerRules:
        return rules_for(corpus, self.options.tokenizer, no_split=self.options.no_split)

    @cached_property
    def as_learnt(self) -> Corpus:
        with holding_warnings():  # The trials give them.
            return cut_by(self.corpus, self._rules_for(self.corpus))

    def outcome(self, values: Values, *, splits: int | None = None, deadline: float = math.inf) -> Outcome:
        """Train on the first `splits`, or on all, and score their held-out labels together."""
        chosen = self.splits[:splits]
        threads = 1 if values.get("encoder") or len(chosen) == 1 else self.options.threads
        keywords: dict[str, Any] = {**self._keywords, **values} | ({} if threads == 1 else {"threads": 1})

        def held_out(split: Split) -> tuple[Column, tuple[TemplateModel, float, list[str]] | None]:
            with ending_by(deadline), holding_warnings() as warnings:
                start = monotonic()
                model = chain_of(train(split.train, **keywords))
                details = (model, monotonic() - start, warnings) if split is chosen[0] else None
                return predict(with_vector_cache(model), split.test).labels, details

        labels, ((model, seconds, warnings), *_) = zip(*ordered_map(held_out, chosen, threads), strict=True)
        for message in warnings:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)
        gold = Corpus.join([split.test for split in chosen])
        counts = align(gold.required_labels(), Column.join(labels), gold.offsets).sentence_counts()
        return Outcome(values, counts, model, seconds)

    def finished(self, outcome: Outcome) -> Tagger:
        """Train on the whole corpus with an outcome's values, unless its own model did."""
        if self.trials_learn_all:
            return Tagger(outcome.model)
        with holding_warnings():  # The trial gave them.
            return train(self.corpus, **{**self._keywords, **outcome.values})

    def template_of(self, values: Values) -> Template:
        named = values.get("template", self._keywords["template"])
        return template_over(self.as_learnt, template_for(self.as_learnt, named))


def _folds(corpus: Corpus, folds: int) -> list[tuple[Corpus, Corpus]]:
    """For each fold, the rest of the corpus and the fold."""
    check_range("folds", folds, 2, whole=True)
    if folds > len(corpus):
        raise CrfdmError(f"{folds} folds need as many sentences, but there are {len(corpus)}; lower `folds`")
    return [(corpus[fold.train], corpus[fold.test]) for fold in Folds.contiguous(corpus, folds)]
