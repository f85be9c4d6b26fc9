"""The last stage of training: tag a sample of the training text, and warn if that goes badly.

A model fits its own training text almost perfectly. If it does not, the fault is in the settings or the
labels, and no amount of further text will mend it.
"""

from typing import NamedTuple

import numpy as np

from crfdm.base.errors import warn
from crfdm.data.corpus import Corpus
from crfdm.data.labels.layers import scheme_of, spans_in
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.features.template_files import BUILT_IN
from crfdm.tagger.model.chain import TemplateModel
from crfdm.tagger.training.options import TrainOptions

# Tagging a token costs about as much as a few epochs do, so the sample is a small share.
_SHARE, _FEWEST_TOKENS, _MOST_TOKENS, _RUNS = 0.02, 400, 3000, 8
_LEAST_RECALL, _FEWEST_MISSES = 0.8, 10
# The options that hold a model back, and the way in which each has to move.
_REMEDIES = {"epochs": "raise", "c": "raise", "l1": "lower", "dropout": "lower"}


class Recall(NamedTuple):
    found: int
    marked: int

    @property
    def is_poor(self) -> bool:
        return self.found < _LEAST_RECALL * self.marked and self.marked - self.found >= _FEWEST_MISSES


def warn_if_poor_fit(model: TemplateModel, corpus: Corpus, options: TrainOptions) -> None:
    """`options` are the user's own, with no defaults filled in. Unknown labels count for nothing."""
    if model.embedder is not None:  # An encoder has seen this text already.
        from crfdm.tagger.model.embedders import with_vector_cache

        model = with_vector_cache(model)
    recall = _recall(model, _sample(corpus))
    if not recall.is_poor:
        return
    things = "labels" if model.codec.scheme is None else "entities"
    warn(
        f"the model finds only {recall.found:,} of {recall.marked:,} {things} in a sample of its own "
        f"training text: {_likely_cause(options)}",
        corpus.place(0)[0],
    )


def _sample(corpus: Corpus) -> Corpus:
    """A few runs of sentences, spread evenly through the corpus."""
    tokens = corpus.token_count
    size = min(max(int(_SHARE * tokens), _FEWEST_TOKENS), _MOST_TOKENS) // _RUNS
    starts = corpus.offsets[:-1]
    firsts = starts[corpus.offsets.searchsorted(np.arange(_RUNS) * tokens // _RUNS, "right") - 1]
    chosen = np.flatnonzero(starts - firsts[firsts.searchsorted(starts, "right").clip(1) - 1] < size)
    lengths = np.diff(corpus.offsets)[chosen]
    return corpus[chosen[np.cumsum(lengths) - lengths < _MOST_TOKENS]]


def _recall(model: TemplateModel, text: Corpus) -> Recall:
    labels, codec = predict(model, text).labels, model.codec
    if codec.scheme is None:
        gold, guessed = (codec.encode(own, text.offsets)[0] for own in (text.required_labels(), labels))
        is_known = gold >= 0
        return Recall(int((is_known & (gold == guessed)).sum()), int(is_known.sum()))
    [marked] = spans_in(text, scheme_of(text.layers, text.offsets))
    [found] = spans_in(text.with_layers([labels]), codec.scheme)
    return Recall(len(set(marked) & set(found)), len(marked))


def _likely_cause(options: TrainOptions) -> str:
    remedies = [f"{way} `{name}`" for name, way in _REMEDIES.items() if getattr(options, name) is not None]
    if options.min_count > 1:
        remedies.append("lower `min_count`")
    if remedies:
        return f"the settings may hold it back; {', or '.join(remedies)}"
    if options.init is not None:
        return "the earlier model may outweigh this text; train a new model on both texts"
    if options.template not in (None, *BUILT_IN):
        return "the template may show it too little of the text; compare with the default template"
    return "the same words may be labelled in different ways; `crfdm audit` lists labels to check"
