"""What held-out labelled text says that the unlabelled text needs.

A CRF that is short of data, or out of its domain, finds too few entities. But a text may also truly
hold few. So the bias towards entities goes no further than would be safe if the second were true,
which is tested on the held-out text with its entity-bearing sentences weighted down to match.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.evaluation.alignment import align, rates
from crfdm.formats.corpus import Corpus
from crfdm.inference.potentials import Batch, Weights
from crfdm.learning.trainers import trainer
from crfdm.progress import progress_bar
from crfdm.sequence.adaptation.decoding import Floats, ScoredText
from crfdm.sequence.adaptation.words import in_agreement, word_ids
from crfdm.sequence.run import TrainingRun

_FOLDS = 4
_ENOUGH_HELD_OUT_TOKENS = 50_000
_SAMPLED_TOKENS = 100_000
_BIASES = np.array([0, 0.2, 0.4, 0.6, 0.8, 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 5])
# Gains in held-out F1 below these are within what training again would change anyway.
_LEAST_BIAS_GAIN = 0.01
_LEAST_AGREEMENT_GAIN = 0.005
# The bias stops where, on thinned text, this part of its greatest gain is left.
_GAIN_KEPT = 0.25


class _Fold(NamedTuple):
    """Labelled text, and a model that has not seen it."""

    corpus: Corpus
    batch: Batch
    weights: Weights


@dataclass(frozen=True)
class Evidence:
    """Shares are of tokens inside entities, and F1 is from 0 to 1."""

    source: str
    f1: float  # of the held-out text
    best_f1: float  # with the best bias
    agreement_gain: float  # over that, with agreement between a word's occurrences
    has_outside: bool  # with no outside label, every token is inside and shares say nothing
    ratio: float  # the share found in the unlabelled text over that in the held-out text
    found_share: float  # by the supervised model, in the unlabelled text
    wanted_share: float
    reference: NDArray[np.float32]  # the held-out tokens' type marginals, under the best bias

    @property
    def deficit(self) -> float:
        """The part of the wanted share that the supervised model misses."""
        return 1 - self.found_share / self.wanted_share if self.wanted_share > self.found_share else 0.0

    @property
    def agreement_helps(self) -> bool:
        return self.agreement_gain >= _LEAST_AGREEMENT_GAIN


class _Curve(NamedTuple):
    """For each bias and sentence: its correct, predicted and gold entities, and its tokens found inside."""

    counts: NDArray[np.int64]  # (biases, sentences, 3)
    inside: NDArray[np.float64]  # (biases, sentences)
    lengths: NDArray[np.int64]

    @classmethod
    def of(cls, scores: ScoredText, corpus: Corpus, biases: Floats) -> "_Curve":
        counts, inside = [], []
        for bias in biases:
            states = scores.states(bias * scores.inside)
            predicted = scores.codec.decode(states, corpus.offsets)
            counts.append(align(corpus.required_labels(), predicted, corpus.offsets).sentence_counts())
            inside.append(np.diff(np.append(0, np.cumsum(scores.inside[states]))[corpus.offsets]))
        return cls(np.array(counts), np.array(inside, float), np.diff(corpus.offsets))

    def _weights(self, kept: float) -> Floats:
        return np.where(self.counts[0, :, 2] > 0, kept, 1.0)

    def f1(self, kept: float = 1.0) -> Floats:
        """F1 at each bias, if this part of the sentences that have entities were kept."""
        return rates(np.einsum("bsc,s->bc", self.counts, self._weights(kept)))[:, 2]

    def share(self, kept: float = 1.0) -> Floats:
        return self.inside @ self._weights(kept) / (self.lengths @ self._weights(kept))


def _folds(run: TrainingRun, supervised: Weights) -> Iterator[_Fold]:
    """The dev set, or else runs of training sentences. Runs, not random ones, keep documents whole."""
    if run.dev is not None:
        yield _Fold(run.dev, run.encode(run.dev), supervised)
        return
    sentences = np.arange(len(run.corpus))
    algorithm = trainer(run.settings.algorithm)
    settings = algorithm.with_defaults(run.problem, run.settings)
    folds = max(_FOLDS, run.corpus.token_count // _ENOUGH_HELD_OUT_TOKENS)
    tokens = 0
    for left in np.array_split(sentences, folds):
        corpus = run.corpus[left]
        if 0 < corpus.token_count < run.corpus.token_count and tokens < 0.8 * _ENOUGH_HELD_OUT_TOKENS:
            tokens += corpus.token_count
            *_, weights = algorithm.train(run.problem.take(np.delete(sentences, left)), settings)
            yield _Fold(corpus, run.problem.batch.take(left), weights)


def sample_of(batch: Batch) -> Batch:
    """Enough of a text to measure shares on, spread evenly over it."""
    stride = len(batch.dense) // _SAMPLED_TOKENS + 1
    sentences = np.flatnonzero(np.diff(batch.offsets))
    return batch if stride == 1 else batch.take(sentences[::stride])


def _smoothed_peak(f1: Floats) -> float:
    """The mean of the biases, weighted towards the best: steadier than the single best on a small set."""
    weights = np.exp((f1 - f1.max()) / 0.01)
    return float(weights @ _BIASES / weights.sum())


def _safe_bias(f1: Floats) -> float:
    """The greatest bias up to which part of the gain is left."""
    peak, floor = int(f1.argmax()), f1[0] + _GAIN_KEPT * (f1.max() - f1[0])
    for index in range(peak + 1, len(f1)):
        if f1[index] < floor:
            return float(np.interp(floor, f1[[index, index - 1]], _BIASES[[index, index - 1]]))
    return float(_BIASES[-1])


def gather_evidence(run: TrainingRun, supervised: Weights, pool: Batch) -> Evidence | None:
    """None if no labelled text can be held out."""
    grammar, codec, sample = run.problem.grammar, run.model.codec, sample_of(pool)
    corpora, texts, pools = [], [], []
    with progress_bar("scoring held-out text", None, "folds") as advance:
        for corpus, batch, weights in _folds(run, supervised):
            corpora.append(corpus)
            texts.append(ScoredText.of(batch, weights, grammar, codec))
            pools.append(ScoredText.of(sample, weights, grammar, codec))
            advance(1)
    if not corpora:
        return None
    corpus, held_out = Corpus.join(corpora), ScoredText([p for text in texts for p in text.parts], codec)
    inside = held_out.inside.astype(float)
    curve = _Curve.of(held_out, corpus, _BIASES)
    best = _smoothed_peak(curve.f1()) if not inside.all() else 0.0

    # How many of the held-out text's entity-bearing sentences would have to go, to find as few as here?
    probe = int(np.searchsorted(_BIASES, best / 2))
    in_pool = float(np.mean([scores.share(_BIASES[probe] * inside) for scores in pools]))
    parts = np.linspace(0.05, 1, 20)
    shares = np.maximum.accumulate([curve.share(part)[probe] for part in parts])
    kept = float(np.interp(in_pool, shares, parts)) if in_pool < shares[-1] else 1.0
    thinned = curve.f1(kept)

    scores = ScoredText.of(sample, supervised, grammar, codec)
    found = np.maximum.accumulate([scores.share(bias * inside) for bias in _BIASES])
    like_held_out = np.interp(np.interp(best, _BIASES, curve.share()), found, _BIASES)
    bias = min(max(float(like_held_out), best / 2), _safe_bias(thinned))
    if thinned.max() - thinned[0] < _LEAST_BIAS_GAIN:
        bias = 0.0

    agreeing = [
        in_agreement(text, word_ids(part.columns[0]), best * inside)
        for text, part in zip(texts, corpora, strict=True)
    ]
    agreed = _Curve.of(ScoredText([p for text in agreeing for p in text.parts], codec), corpus, _BIASES)
    gather_evidence.debug = (best, like_held_out, _safe_bias(thinned), kept, bias, 100 * thinned)
    return Evidence(
        source="held-out training text" if run.dev is None else "the dev set",
        f1=float(curve.f1()[0]),
        best_f1=float(curve.f1().max()),
        agreement_gain=float(agreed.f1(kept).max() - thinned.max()),
        has_outside=not inside.all(),
        ratio=in_pool / max(float(curve.share()[probe]), 1e-9),
        found_share=float(found[0]),
        wanted_share=float(np.interp(bias, _BIASES, found)),
        reference=held_out.type_marginals(best * inside),
    )
