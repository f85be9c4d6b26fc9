"""All that `crfdm eval` finds, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from unicodedata import normalize

from crfdm.base.terminal import printable
from crfdm.base.text_tables import format_table
from crfdm.data.corpus import Corpus, place_of
from crfdm.data.documents import Span
from crfdm.data.schemes import Flags
from crfdm.evaluation.alignment import Alignment, align_layers
from crfdm.evaluation.mistakes import KINDS, Mistake, by_familiarity, find_mistakes
from crfdm.evaluation.scores import HEADER, TypeScores, scores_of
from crfdm.evaluation.significance import paired_test


class Report:
    """Scores of `predicted` on `gold`, and against `other` if it is given."""

    def __init__(
        self,
        gold: Corpus,
        predicted: Corpus,
        other: Corpus | None = None,
        *,
        strict: bool = False,
    ) -> None:
        def aligned(system: Corpus) -> Alignment:
            return align_layers(gold.layers, system.layers, gold.offsets, strict=strict)

        self.gold, self.alignment = gold, aligned(predicted)
        self.scores = scores_of(self.alignment)
        self.familiarity: dict[str, TypeScores] = {}
        self._familiarity_names: tuple[str, ...] = ()
        self.difference = None
        if other is not None:
            self.difference = paired_test(self.alignment.sentence_counts(), aligned(other).sentence_counts())

    @cached_property
    def words(self) -> list[str]:
        return self.gold.columns[0].strings()

    @cached_property
    def mistakes(self) -> list[Mistake]:
        return find_mistakes(self.alignment)

    def part_by_training(self, train: Corpus) -> None:
        """Score apart the chunks whose exact words are a chunk of this corpus."""
        words, spans = (
            train.columns[0].strings(),
            align_layers(train.layers, train.layers, train.offsets).gold,
        )
        seen = {_spelling(words[start:end]) for start, end in zip(spans.starts, spans.ends, strict=True)}
        self.familiarity = by_familiarity(self.alignment, lambda a, b: _spelling(self.words[a:b]) in seen)
        self._familiarity_names = ("seen in training", "unseen in training")

    def part_by_words(self, known: Flags) -> None:
        """Score apart the chunks whose tokens are all known."""
        self.familiarity = by_familiarity(self.alignment, lambda start, end: bool(known[start:end].all()))
        self._familiarity_names = ("seen: the model knows every word", "unseen: a word is new to it")

    def familiarity_rows(self) -> list[list[str]]:
        rows = zip(self._familiarity_names, self.familiarity.values(), strict=True)
        return [HEADER, *([name, *row.cells()] for name, row in rows)]

    def comparison(self) -> str:
        """The paired test in words, or nothing without one."""
        if self.difference is None:
            return ""
        gain, (low, high), p_value = self.difference
        verdict = "unlikely to be chance" if self.difference.is_clear else "could be chance"
        return (
            f"Against the other's F1 of {100 * abs(self.scores.f1 - gain):.2f}: {100 * gain:+.2f}"
            f" (95% interval {100 * low:+.2f} to {100 * high:+.2f}), p = {p_value:.4f}, {verdict}"
        )

    def tally(self) -> str:
        counts = Counter(mistake.kind for mistake in self.mistakes)
        return "Mistakes: " + (
            ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if counts[kind]) or "none"
        )

    def paragraphs(self, *, errors: bool) -> Iterator[str]:
        """The report for a terminal. The scores come last, where they stay in sight."""
        if errors:
            for mistake in self.mistakes:
                yield printable(
                    f"{place_of(self.gold, mistake.start)}: {mistake.kind}\n"
                    f"  gold       {mistake.bracketed(mistake.gold, self.words)}\n"
                    f"  predicted  {mistake.bracketed(mistake.predicted, self.words)}"
                )
            yield self.tally()
        yield str(self.scores)
        if self.familiarity:
            yield format_table(self.familiarity_rows())
        if self.difference:
            yield self.comparison()

    def to_json(self, *, errors: bool) -> dict[str, Any]:
        fields = self.scores.to_json() | {name: row._asdict() for name, row in self.familiarity.items()}
        if self.difference:
            gain, interval, p_value = self.difference
            other = abs(self.scores.f1 - gain)
            fields["against"] = {"f1": other, "difference": gain, "interval": interval, "p_value": p_value}
        if errors:
            fields["errors"] = [self._mistake_json(mistake) for mistake in self.mistakes]
        return fields

    def _mistake_json(self, mistake: Mistake) -> dict[str, Any]:
        def listed(spans: list[Span]) -> list[dict[str, str]]:
            return [{"text": " ".join(self.words[start:end]), "label": kind} for start, end, kind in spans]

        return {
            "kind": mistake.kind,
            "line": self.gold.place(mistake.start)[1],
            "gold": listed(mistake.gold),
            "predicted": listed(mistake.predicted),
            "context": " ".join(self.words[mistake.first : mistake.end]),
        }


def _spelling(words: list[str]) -> str:
    return normalize("NFC", " ".join(words))
