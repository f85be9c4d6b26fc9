"""How much of a score comes from remembering: entities and words that training saw, and the others."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.base.normal_forms import normalized
from crfdm.data.corpus import Corpus
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.data.labels.schemes import Flags
from crfdm.data.labels.type_map import TypeMap
from crfdm.data.spans import SpanArray
from crfdm.evaluation.alignment import Alignment, align_blocks


class SeenTest(NamedTuple):
    """`seen` gives a flag for each chunk of each side in a text, and `names` says what yes and no mean."""

    names: tuple[str, str]
    seen: Callable[[Corpus, Iterable[SpanArray]], list[Flags]]

    def counts(self, text: Corpus, alignment: Alignment) -> Indices:
        """Count the correct, predicted and gold chunks: a row of the seen, and one of the unseen."""
        flags = self.seen(text, (alignment.matched, alignment.spurious, alignment.missed))
        matched, spurious, missed = (np.array([seen.sum(), (~seen).sum()]) for seen in flags)
        return np.column_stack([matched, matched + spurious, matched + missed])


class MissedWords:
    """Each type's gold chunks, counted by whether a vocabulary has their words, and by whether found."""

    def __init__(self, vocabulary: SeenTest) -> None:
        self._vocabulary = vocabulary
        self._counts = defaultdict[str, Indices](lambda: np.zeros((2, 2), np.int64))

    def add(self, text: Corpus, alignment: Alignment) -> None:
        counts = np.zeros((len(alignment.types), 2, 2), np.int64)
        sides = alignment.missed, alignment.matched
        for is_found, seen in enumerate(self._vocabulary.seen(text, sides)):
            np.add.at(counts[:, :, is_found], (sides[is_found].kinds, seen.astype(int)), 1)
        for kind, own in zip(alignment.types, counts, strict=True):
            self._counts[kind] += own

    def blamed_on_unseen(self, predicted_types: Iterable[str]) -> int:
        """Count the misses that hold an unseen word, or give 0 unless such words are the main cause.

        They are if those chunks are missed more often than others, and make up most of the misses. A type
        that is never predicted would be missed whatever its words, so it is no evidence against them.
        """
        nothing = np.zeros((2, 2), np.int64)
        every = sum(self._counts.values(), nothing)
        findable = sum((self._counts[kind] for kind in predicted_types), nothing)
        unseen_rate, seen_rate = findable[:, 0] / np.maximum(findable.sum(axis=1), 1)
        return int(every[0, 0]) if unseen_rate > seen_rate and 2 * findable[0, 0] > every[:, 0].sum() else 0


def by_words(known: Callable[[Corpus], Flags]) -> SeenTest:
    """A chunk is seen if its tokens are all known."""

    def seen(text: Corpus, sides: Iterable[SpanArray]) -> list[Flags]:
        is_new = ~known(text)
        return [~side.touch(is_new) for side in sides]

    return SeenTest(("seen: the model knows every word", "unseen: a word is new to it"), seen)


def by_training(train: CorpusBlocks, type_map: TypeMap | None = None) -> SeenTest:
    """A chunk is seen if its exact words are a chunk of this text."""
    known = set[str]()
    for block, alignment in zip(train, align_blocks(train, train, type_map=type_map), strict=True):
        known.update(map(normalized, alignment.gold.phrases(block.columns[0].strings())))

    def seen(text: Corpus, sides: Iterable[SpanArray]) -> list[Flags]:
        words = text.columns[0].strings()
        return [
            np.array([normalized(phrase) in known for phrase in side.phrases(words)], bool) for side in sides
        ]

    return SeenTest(("seen in training", "unseen in training"), seen)


def words_of(train: CorpusBlocks) -> Callable[[Corpus], Flags]:
    """Return a test of which tokens are words of this text, in any case."""
    known = {word.lower() for block in train for word in block.columns[0].values}
    return lambda text: text.columns[0].where(lambda word: word.lower() in known)
