"""Tokens as their text spells and spaces them, so that an excerpt is the user's own text."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from crfdm.data.corpus import AFTER_NOTHING, Corpus
from crfdm.data.spans import Span
from crfdm.io.marked_text import Mark, interleaved

_LINE_BREAK = re.compile(r"[\r\n]+")


class Words(NamedTuple):
    """`gaps` has what stands before each word. Where a file has only tokens, that is a space."""

    words: list[str]
    gaps: list[str]

    @classmethod
    def of(cls, corpus: Corpus) -> "Words":
        documents, spacing = corpus.documents, corpus.spacing
        if documents is None or not documents.has_text:
            touching = (spacing.gaps == AFTER_NOTHING).tolist() if spacing else [False] * corpus.token_count
            return cls(corpus.columns[0].strings(), ["" if touches else " " for touches in touching])
        starts, ends = (side.tolist() for side in documents.places())
        gaps = [
            (document.text or "")[ends[token - 1] : starts[token]] if token > low else ""
            for document, low, high in zip(documents, documents.bounds, documents.bounds[1:], strict=False)
            for token in range(low, high)
        ]
        return cls(documents.surface(), gaps)

    def cut(self, start: int, end: int) -> "Words":
        return Words(self.words[start:end], self.gaps[start:end])

    def extend(self, more: "Words") -> None:
        self.words.extend(more.words)
        self.gaps.extend(more.gaps)

    def _parts(self, start: int, end: int) -> Iterator[str]:
        for token in range(start, end):
            yield self.gaps[token] if token > start else ""
            yield self.words[token]

    def text(self, start: int, end: int) -> str:
        return "".join(self._parts(start, end))

    def marks(self, start: int, end: int, spans: Sequence[Span], faint: Sequence[Span] = ()) -> list[Mark]:
        """Place spans of tokens among the characters of `text(start, end)`, as far as they are in it."""
        edges = list(accumulate(map(len, self._parts(start, end))))
        starts, ends = edges[::2], edges[1::2]
        return [
            Mark(starts[max(first, start) - start], ends[min(after, end) - start - 1], label, "", is_faint)
            for is_faint, own in ((True, faint), (False, spans))
            for first, after, label in own
            if first < end and start < after
        ]

    def bracketed(self, start: int, end: int, spans: Sequence[Span]) -> str:
        """Return these tokens on one line, as in `to [San Remo]LOC`."""
        text, marks = self.text(start, end), self.marks(start, end, spans)
        return _LINE_BREAK.sub(" ", interleaved(text, marks, str, lambda mark, own: f"[{own}]{mark.label}"))
