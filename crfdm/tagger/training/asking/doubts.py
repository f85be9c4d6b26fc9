"""Which sentences to label next: those whose doubtful words are many, common and not yet chosen.

    doubt(t) = (1 - max_y p(y_t = y)) / (tokens of that word in its sentence)
    worth(t) = doubt(t) · sqrt(1 + Σ doubt over the pool's tokens of the same word)
    gain(s)  = Σ_{t in s} worth(t) · REPEAT^(chosen sentences with that word) / length(s)^LENGTH_POWER

The root favours words whose label would settle many other tokens over one-off oddities. Length is
the labeller's cost; a power of 1 would fill the batch with fragments.
"""

import heapq
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from crfdm.base.normal_forms import normalized
from crfdm.data.corpus import Corpus
from crfdm.inference import chain
from crfdm.tagger.model.chain import TemplateModel

_REPEAT = 0.5
_LENGTH_POWER = 0.5


def by_worth(model: TemplateModel, corpus: Corpus, candidates: Iterable[int]) -> Iterator[int]:
    """Yield these sentences, each time the one that adds most to those before it."""
    tokens = corpus.columns[0]
    words = tokens.respelt(str.lower).ids
    doubt = _once_a_sentence(_doubts(model, corpus), words, corpus.offsets)
    worth = doubt * np.sqrt(1 + np.bincount(words, doubt))[words]
    discount = np.ones(len(tokens.values))
    offsets = corpus.offsets.tolist()

    def gain(sentence: int) -> float:
        start, end = offsets[sentence : sentence + 2]
        return float(worth[start:end] @ discount[words[start:end]]) / (end - start) ** _LENGTH_POWER

    # Gains only fall, so a sentence that is still on top once its gain is brought up to date is the best.
    queue = [(-gain(sentence), sentence) for sentence in candidates]
    heapq.heapify(queue)
    while queue:
        _, sentence = heapq.heappop(queue)
        entry = (-gain(sentence), sentence)
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            yield sentence
            discount[words[offsets[sentence] : offsets[sentence + 1]]] *= _REPEAT


def _doubts(model: TemplateModel, corpus: Corpus) -> NDArray[np.float64]:
    blocks = (chain.marginals(scores, count_edges=False).unary for scores in model.scores_in_blocks(corpus))
    return np.maximum(1 - np.concatenate([block.max(axis=1) for block in blocks], dtype=float), 0)


def _once_a_sentence(
    doubt: NDArray[np.float64], words: NDArray[np.int32], offsets: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Share a word's doubt among its repeats in a sentence, or rows of one emoji would win."""
    sentences = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    _, group, repeats = np.unique(sentences << 32 | words, return_inverse=True, return_counts=True)
    return doubt / repeats[group]


def distinct(corpus: Corpus, exclude: Iterable[Corpus] = ()) -> list[int]:
    """Return the first sentence with each text that is not excluded. Tokenisation makes no difference."""
    firsts: dict[str, int] = {}
    for sentence, words in enumerate(corpus.tokens):
        firsts.setdefault(normalized("".join(words)), sentence)
    for words in [[], *(words for text in exclude for words in text.tokens)]:
        firsts.pop(normalized("".join(words)), None)
    return list(firsts.values())
