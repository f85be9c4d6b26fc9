"""All that `crfdm eval` finds, as text and as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.base.progress import progress_bar
from crfdm.base.terminal import printable
from crfdm.base.text_tables import format_table
from crfdm.data.corpus import Corpus
from crfdm.data.labels.type_map import TypeMap
from crfdm.data.spans import Span, SpanArray
from crfdm.evaluation.alignment import Alignment, align_blocks, rates
from crfdm.evaluation.comparison import Comparison, mistakes_of_only
from crfdm.evaluation.mentions import shifted
from crfdm.evaluation.mistakes import KINDS, Mistake, find_mistakes
from crfdm.evaluation.pairing import Sides
from crfdm.evaluation.scores import HEADER, ScoreSums, TypeScores
from crfdm.evaluation.seen_unseen import MissedWords, SeenTest
from crfdm.evaluation.significance import SentenceCounts, difference_of, distinct_rows
from crfdm.evaluation.words import Words

_CHANGES_SHOWN = 10


def _rated(counts: Indices) -> TypeScores:
    precision, recall, f1 = rates(counts).tolist()
    return TypeScores(precision, recall, f1, support=int(counts[2]), predicted=int(counts[1]))


def _others(alignment: Alignment, side: SpanArray, own: list[Span], first: int, end: int) -> Iterator[Span]:
    """Yield the parts of a side's further chunks that lie in these tokens of one sentence."""
    sentence_start = alignment.offsets[alignment.offsets.searchsorted(first, "right") - 1]
    for start, after, kind in side[np.arange(*side.starts.searchsorted([sentence_start, end]))]:
        if after > first and (start, after, alignment.types[kind]) not in own:
            yield Span(max(start, first), min(after, end), alignment.types[kind])


class Report:
    """Scores of the first system in `sides`, and against the second if there is one.

    Only sums are kept of the text, with the `mistakes` if they are asked for, and those that only one
    system makes. They count their tokens in `words`, which holds their contexts and nothing else.
    `seen_test` sorts the chunks into seen and unseen ones.
    `unseen_misses` counts the missed chunks with a word outside the `vocabulary`, and is 0 unless such words
    are the main cause of misses.
    """

    def __init__(
        self,
        sides: Sides,
        *,
        strict: bool,
        mistakes: bool,
        seen_test: SeenTest | None,
        vocabulary: SeenTest | None,
        type_map: TypeMap | None = None,
    ) -> None:
        self.mistakes: list[Mistake] = []
        self.words = Words([], [])
        self.sums = ScoreSums()
        self._places: dict[int, tuple[str | None, int | None]] = {}
        both, other_sums, fixed, broken = SentenceCounts(), ScoreSums(), list[Mistake](), list[Mistake]()
        seen_counts = np.zeros((2, 3), np.int64)
        misses = MissedWords(vocabulary) if vocabulary else None
        gold, *systems = sides.texts
        aligned = partial(
            align_blocks, gold, strict=strict, by_characters=sides.by_characters, type_map=type_map
        )
        with progress_bar("scoring", gold.token_count, "tokens") as advance:
            for block, ours, *theirs in zip(gold, *map(aligned, systems), strict=True):
                self.sums.add(ours)
                for other in theirs:
                    other_sums.add(other)
                    both.update(distinct_rows(np.hstack([ours.sentence_counts(), other.sentence_counts()])))
                    fixed += self._kept(block, other, mistakes_of_only(other, ours))
                    broken += self._kept(block, ours, mistakes_of_only(ours, other))
                if seen_test:
                    seen_counts += seen_test.counts(block, ours)
                if misses:
                    misses.add(block, ours)
                if mistakes:
                    self.mistakes += self._kept(block, ours, find_mistakes(ours))
                advance(block.token_count)
        if type_map:
            type_map.check()
        self.scores = self.sums.scores()
        self.against: Comparison | None = None
        if both:
            self.against = Comparison(self.scores, other_sums.scores(), difference_of(both), fixed, broken)
        self.unseen_misses = misses.blamed_on_unseen(self.sums.found) if misses else 0
        self._seen_names = seen_test.names if seen_test else ()
        seen, unseen = (_rated(row) for row in seen_counts)
        self.seen_unseen = {"seen": seen, "unseen": unseen} if seen_test else {}

    def _kept(self, block: Corpus, alignment: Alignment, mistakes: Iterable[Mistake]) -> Iterator[Mistake]:
        words = Words.of(block)
        for mistake in mistakes:
            kind, gold, predicted, first, end, _ = mistake
            by = len(self.words.words) - first
            self._places[mistake.start + by] = block.place(mistake.start)
            self.words.extend(words.cut(first, end))
            beside = (
                shifted(_others(alignment, alignment.gold, gold, first, end), by),
                shifted(_others(alignment, alignment.predicted, predicted, first, end), by),
            )
            yield Mistake(kind, [*shifted(gold, by)], [*shifted(predicted, by)], first + by, end + by, beside)

    def source(self, mistake: Mistake) -> tuple[str | None, int | None]:
        """Return a mistake's file and line, as far as they are known."""
        return self._places[mistake.start]

    def place(self, mistake: Mistake) -> str:
        return ":".join(str(field) for field in self.source(mistake) if field is not None)

    def seen_unseen_rows(self) -> list[list[str]]:
        rows = zip(self._seen_names, self.seen_unseen.values(), strict=True)
        return [HEADER, *([name, *row.cells()] for name, row in rows)]

    def tally(self) -> str:
        counts = Counter(mistake.kind for mistake in self.mistakes)
        return "Mistakes: " + (
            ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if counts[kind]) or "none"
        )

    def paragraphs(self, *, errors: bool) -> Iterator[str]:
        """The report for a terminal. The scores come last, where they stay in sight."""
        if errors:
            yield from (self._shown(mistake, mistake.kind, "predicted") for mistake in self.mistakes)
            yield self.tally()
        if self.against:
            most = None if errors else _CHANGES_SHOWN
            yield from self._changes("fixed", self.against.fixed, "the other", most)
            yield from self._changes("broken", self.against.broken, "predicted", most)
        yield str(self.scores)
        if self.seen_unseen:
            yield format_table(self.seen_unseen_rows())
        if self.against:
            yield format_table(self.against.rows())
            yield self.against.verdict()

    def _changes(self, change: str, mistakes: list[Mistake], maker: str, most: int | None) -> Iterator[str]:
        shown = mistakes[:most]
        yield from (self._shown(mistake, f"{change} ({mistake.kind})", maker) for mistake in shown)
        if len(shown) < len(mistakes):
            yield f"{len(mistakes) - len(shown):,} more {change}, which are listed with all the errors."

    def _shown(self, mistake: Mistake, heading: str, maker: str) -> str:
        return printable(
            f"{self.place(mistake)}: {heading}\n"
            f"  gold       {self.words.bracketed(mistake.first, mistake.end, mistake.gold)}\n"
            f"  {maker}  {self.words.bracketed(mistake.first, mistake.end, mistake.predicted)}"
        )

    def to_dict(self, *, errors: bool) -> dict[str, Any]:
        fields = self.scores.to_dict() | {name: row._asdict() for name, row in self.seen_unseen.items()}
        if self.against:
            fields["against"] = self.against.to_dict() | {
                "fixed": list(map(self._mistake_dict, self.against.fixed)),
                "broken": list(map(self._mistake_dict, self.against.broken)),
            }
        if errors:
            fields["errors"] = list(map(self._mistake_dict, self.mistakes))
        return fields

    def _mistake_dict(self, mistake: Mistake) -> dict[str, Any]:
        def listed(spans: list[Span]) -> list[dict[str, str]]:
            return [{"text": self.words.text(start, end), "label": kind} for start, end, kind in spans]

        path, line = self.source(mistake)
        return {
            "kind": mistake.kind,
            "path": path,
            "line": line,
            "gold": listed(mistake.gold),
            "predicted": listed(mistake.predicted),
            "context": self.words.text(mistake.first, mistake.end),
        }
