"""The pool as questions, and the account of those that have been asked."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.base.progress import Advance
from crfdm.data.assembling import with_own_text
from crfdm.data.corpus import Column, Corpus
from crfdm.data.documents import Document, Documents
from crfdm.data.labels.schemes import UNKNOWN, Flags
from crfdm.data.passages import passage_bounds
from crfdm.tagger.training.asking.answer_cache import AnswerCache, digest
from crfdm.tagger.training.asking.doubts import distinct
from crfdm.tagger.training.asking.teachers import Teacher

# The second pass and self-training each see at most this much of the pool, to bound time and memory.
_MOST_UNLABELLED = 250_000


def as_questions(text: Corpus) -> Corpus:
    """Make each sentence a document with its own text, and no labels or spans. None may be empty."""
    documents, offsets = with_own_text(text).required_documents(), text.offsets
    starts, ends = documents.places()
    lows, highs = starts[offsets[:-1]], ends[offsets[1:] - 1]
    places = zip(documents.homes(offsets[:-1]).tolist(), lows.tolist(), highs.tolist(), strict=True)
    items = [Document((documents[home].text or "")[low:high], is_loose=True) for home, low, high in places]
    shifts = np.repeat(lows, np.diff(offsets))
    return replace(text.with_layers([]), documents=Documents(items, offsets, starts - shifts, ends - shifts))


class Questions:
    """The pool's different sentences, of which at most `budget` tokens are asked about.

    An answer on disk counts towards the budget. So does one whose sentence is now among the `labelled`,
    though the user's labels replace it. The teacher's own types are kept on disk, and `mapped` renames them.
    """

    def __init__(
        self,
        pool: Corpus,
        labelled: Sequence[Corpus],
        budget: int | None,
        cache: AnswerCache,
        mapped: Callable[[Corpus], Corpus] | None,
    ) -> None:
        self._pool, self._places = pool, np.array(distinct(pool), np.int64)
        self._passages = passage_bounds(pool)
        self.text = as_questions(pool[self._places])
        self.budget = self.left = min(budget or self.text.token_count, self.text.token_count)
        self.answers: dict[int, Sequence[str]] = {}
        self.failures, self._mapped = 0, mapped
        self._lengths: list[int] = np.diff(self.text.offsets).tolist()
        self._unlabelled = set(distinct(self.text, labelled))
        self._open = set(self._unlabelled)
        columns = (column.split(self.text.offsets) for column in self.text.columns)
        texts = (document.text for document in self.text.required_documents())
        self._keys, self._cache = list(map(digest, zip(texts, *columns, strict=True))), cache

    @property
    def candidates(self) -> list[int]:
        """The sentences that can still be asked about."""
        return sorted(sentence for sentence in self._open if self._lengths[sentence] <= self.left)

    def tokens_in(self, sentences: Iterable[int]) -> int:
        return sum(self._lengths[sentence] for sentence in sentences)

    def drawn(self, tokens: float) -> list[int]:
        """Draw sentences at random. Their digests set the order, so that a later run draws the same ones."""
        return self.first_of(sorted(self._open, key=self._keys.__getitem__), tokens)

    def first_of(self, sentences: Iterable[int], tokens: float) -> list[int]:
        """Take sentences until they have this many tokens, passing over those that the budget cannot hold."""
        taken, total = [], 0
        for sentence in sentences:
            if total >= min(tokens, self.left):
                break
            if total + self._lengths[sentence] <= self.left:
                taken.append(sentence)
                total += self._lengths[sentence]
        return taken

    def recall(self, first: list[int]) -> list[int]:
        """Take the answers on disk, but leave room for the `first` sentences. Return those that have none.

        If the budget cannot hold all the answers, no other sentence stays open.
        """
        numbers = {key: number for number, key in enumerate(self._keys)}
        kept = {numbers[key]: labels for key, labels in self._cache.answers().items() if key in numbers}
        own, missing = set(first), [sentence for sentence in first if sentence not in kept]
        room = self.left - self.tokens_in(first)
        for sentence, labels in kept.items():
            if sentence not in own and (room := room - self._lengths[sentence]) < 0:
                self._open.clear()
                continue
            self._spend([sentence])
            if sentence in self._unlabelled:
                self.answers[sentence] = labels
        return missing

    def ask(self, teacher: Teacher, sentences: list[int], advance: Advance) -> None:
        """A question that fails costs as much as any other, and is left for a later run."""
        self._spend(sentences)
        with closing(teacher.answers(self.text[sentences])) as answers:
            for number, labels in answers:
                sentence = sentences[number]
                advance(self._lengths[sentence])
                if labels is not None:
                    if len(labels) != self._lengths[sentence]:
                        raise ValueError("an answer needs a label for each token")
                    self._cache.add(self._keys[sentence], labels)
                    self.answers[sentence] = labels
        self.failures += sum(sentence not in self.answers for sentence in sentences)

    def forget(self) -> None:
        """Take this run's answers off the disk."""
        self._cache.forget(self._keys[sentence] for sentence in self.answers)

    def answered(self, sentences: Iterable[int]) -> Corpus:
        """Return those of the sentences that have an answer, in the pool's order."""
        chosen = sorted(self.answers.keys() & sentences)
        labels = Column.of(chain.from_iterable(self.answers[sentence] for sentence in chosen))
        text = self.text[chosen].with_layers([labels])
        return self._mapped(text) if self._mapped else text

    def in_documents(self) -> Corpus:
        """Return the answered sentences amid the others of their passages, whose labels are unknown."""
        pool, answered = self._pool, self._is_answered()
        shares = np.add.reduceat(answered, self._passages[:-1], dtype=int) / np.diff(self._passages)
        richest = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
        known = self.answered(self.answers).required_labels()
        ids = np.full(pool.token_count, len(known.values), np.int32)
        ids[answered.repeat(np.diff(pool.offsets))] = known.ids
        text = pool.with_layers([Column([*known.values, UNKNOWN], ids).respelt(str)])
        return text[np.flatnonzero(answered | self._in_passages(richest))]

    def rest(self, seed: int) -> Corpus | None:
        """Return the sentences that have no answer. Of a large pool, only some passages are taken."""
        order = np.random.default_rng(seed).permutation(len(self._passages) - 1)
        chosen = np.flatnonzero(self._in_passages(order) & ~self._is_answered())
        return rest if (rest := self._pool[chosen]).token_count else None

    def _in_passages(self, order: Indices) -> Flags:
        """Flag the sentences of these passages, as far as they are needed."""
        sizes = np.diff(self._pool.offsets[self._passages])
        taken = order[sizes[order].cumsum() <= _MOST_UNLABELLED]
        return np.isin(np.arange(len(sizes)), taken).repeat(np.diff(self._passages))

    def _is_answered(self) -> Flags:
        return np.isin(np.arange(len(self._pool)), self._places[list(self.answers)])

    def _spend(self, sentences: list[int]) -> None:
        self.left -= self.tokens_in(sentences)
        self._open.difference_update(sentences)
