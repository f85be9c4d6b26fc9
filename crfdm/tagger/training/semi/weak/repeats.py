"""Names that are marked in one place and not in others: the mark of labels that stopped halfway."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.base.errors import warn
from crfdm.data.corpus import Corpus
from crfdm.data.labels.layers import longest_first, parted, spans_of
from crfdm.data.labels.schemes import Scheme, known_tokens, read_chunks, used_labels
from crfdm.data.spans import Span

if TYPE_CHECKING:
    from crfdm.data.terms import TypedTerm

# Complete corpora have rates from 0.8 up, since some names are also common words.
_PATCHY_RATE = 0.7
_ALARMING_RATE = 0.5
_FEWEST_REPEATS = 30
_TOKENS_CHECKED = 40_000
# A name that is marked more rarely than chance would allow, at this level, is mostly a common word.
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Repeats:
    """`marked` counts each name's types, and `unmarked` has its other mentions, labelled with the name."""

    marked: dict[str, Counter[str]]
    unmarked: list[Span]

    @classmethod
    def of(cls, corpus: Corpus, scheme: Scheme) -> "Repeats":
        labels, words = corpus.required_labels(), corpus.columns[0]
        chunks, strings = read_chunks(labels, corpus.offsets, scheme), words.strings()
        marked, lengths = defaultdict[str, Counter[str]](Counter), defaultdict[str, set[int]](set)
        for start, end, kind in spans_of(chunks):
            marked[" ".join(strings[start:end])][kind] += 1
            lengths[strings[start]].add(end - start)
        is_open = (chunks.kind < 0) & known_tokens(labels, scheme)
        starts = np.flatnonzero(is_open & words.where(lambda word: word in lengths))
        edges = np.union1d(corpus.offsets, np.flatnonzero(~is_open))
        stops = edges[edges.searchsorted(starts, "right")]
        unmarked = (
            Span(start, start + length, name)
            for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
            for length in lengths[strings[start]]
            if start + length <= stop and (name := " ".join(strings[start : start + length])) in marked
        )
        return cls(marked, parted(longest_first(unmarked))[0])

    def _type(self, name: str) -> str:
        return self.marked[name].most_common(1)[0][0]

    def names(self) -> "list[TypedTerm]":
        """The names that are marked in most of their mentions, each with its commonest type."""
        missed = Counter(span.label for span in self.unmarked)
        return [
            (name, self._type(name)) for name, kinds in self.marked.items() if kinds.total() > missed[name]
        ]

    def _others(self) -> tuple[Indices, Indices]:
        """For a marked mention of each name: how many of the name's others are marked, and of how many."""
        missed = Counter(span.label for span in self.unmarked)
        marked = np.array([kinds.total() - 1 for kinds in self.marked.values()], np.int64)
        return marked, marked + np.array([missed[name] for name in self.marked], np.int64)

    @property
    def rate(self) -> float:
        """The mean share of a marked name's other mentions that are marked too, or 1 if too few tell."""
        marked, mentions = self._others()
        if len(self.unmarked) < _FEWEST_REPEATS:
            return 1.0
        recurs = mentions > 0
        return float(np.average(marked[recurs] / mentions[recurs], weights=marked[recurs] + 1))

    def missed(self) -> list[Span]:
        """Where marking is patchy, the other mentions of the marked names, with their commonest type."""
        from scipy.special import bdtr

        if (rate := self.rate) >= _PATCHY_RATE:
            return []
        is_name = dict(zip(self.marked, (bdtr(*self._others(), rate) > _SIGNIFICANCE).tolist(), strict=True))
        return [Span(start, end, self._type(name)) for start, end, name in self.unmarked if is_name[name]]


def warn_if_incomplete(corpus: Corpus, scheme: Scheme | None) -> None:
    if scheme is None or scheme.outside is None:
        return
    if 2 * used_labels(corpus.required_labels()).get(scheme.outside, 0) < corpus.token_count:
        return  # Most of the text is marked, as in chunking.
    rate = Repeats.of(corpus[: int(corpus.offsets.searchsorted(_TOKENS_CHECKED))], scheme).rate
    if rate < _ALARMING_RATE:
        warn(
            f"a name that is marked once is marked in only {rate:.0%} of its other mentions, so the model "
            f'will miss most names; if {scheme.outside} only means "not marked", give `incomplete`',
            corpus.place(0)[0],
        )
