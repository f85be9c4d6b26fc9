"""A label that may be wrong, and the ways to show it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crfdm.base.terminal import printable
from crfdm.base.wording import counted
from crfdm.data.spans import Span
from crfdm.evaluation.mistakes import Mistake, mistake_of
from crfdm.evaluation.words import Words
from crfdm.io.json_lines import JsonResult

TWO_WAYS = "labelled in two ways"


@dataclass(frozen=True)
class Finding(JsonResult):
    """A label that `audit` doubts. `str()` shows it in its context.

    Attributes:
        kind: `missed`, `spurious`, `wrong type` or `wrong boundary`, where a model disagrees with the label.
            It is `labelled in two ways` where only other mentions of the same words do, or where
            mentions would be corrected in opposite ways.
            A `missed` entity is one that the corpus lacks, and a `spurious` one is marked but should not be.
        doubt: The evidence against the label. It ranks findings, and is not a probability.
        path, line: Where the first of the words stands, if the corpus came from a file.
        sentence, tokens: The sentence's index in the corpus, and its words.
        given, suggested: The entities that are there, and those to put in their place.
            Each has a `start` and an `end` among the tokens, and a `label`.
        as_given, as_suggested: How many other mentions of these words are labelled in each way.
        characters: The words' start and end in their document's text, or None if it has no text.
        others: The sentence's other entities.
        conflicts: Where mentions of these words would be corrected in opposite ways, the rest of them, each
            as a `Finding`.
    """

    kind: str
    doubt: float
    path: str | None
    line: int | None
    sentence: int
    tokens: list[str] = field(repr=False)
    given: list[Span]
    suggested: list[Span]
    as_given: int
    as_suggested: int
    characters: tuple[int, int] | None
    others: Sequence[Span] = field(default=(), repr=False)
    conflicts: Sequence["Finding"] = field(default=(), repr=False)
    _words: Words | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        mistake, words = as_mistake(self), words_of(self)
        lines = [
            f"{place(self)}: {self.kind} ({evidence(self)})",
            f"  given      {_as_given(self)}",
            f"  suggested  {words.bracketed(mistake.first, mistake.end, self.suggested)}",
        ]
        if touching := [
            one for one in self.others if one.start <= mistake.after and mistake.start <= one.end
        ]:
            lines.append("  beside     " + ", ".join(words.bracketed(*one[:2], [one]) for one in touching))
        lines += [f"  conflict   {place(other)}: {_as_given(other)}" for other in self.conflicts]
        return printable("\n".join(lines))

    def to_dict(self) -> dict[str, Any]:
        """What a line of `crfdm audit --format jsonl` holds, as plain data."""
        mistake, words = as_mistake(self), words_of(self)

        def listed(spans: Sequence[Span]) -> list[dict[str, Any]]:
            return [{**span._asdict(), "text": words.text(span.start, span.end)} for span in spans]

        fields = {name: value for name, value in vars(self).items() if name not in ("tokens", "_words")}
        fields |= {name: listed(getattr(self, name)) for name in ("given", "suggested", "others")}
        conflicts = [other.to_dict() for other in self.conflicts]
        return fields | {"conflicts": conflicts, "context": words.text(mistake.first, mistake.end)}


def as_mistake(finding: Finding) -> Mistake:
    mistake = mistake_of(finding.given, finding.suggested, np.array([0, len(finding.tokens)]))
    return mistake._replace(beside=(finding.others, finding.others))


def words_of(finding: Finding) -> Words:
    return finding._words or Words(finding.tokens, [" "] * len(finding.tokens))


def _as_given(finding: Finding) -> str:
    mistake = as_mistake(finding)
    return words_of(finding).bracketed(mistake.first, mistake.end, finding.given)


def place(finding: Finding) -> str:
    if finding.path is None or finding.line is None:
        return f"sentence {finding.sentence}"
    characters = ", characters {}-{}".format(*finding.characters) if finding.characters else ""
    return f"{finding.path}:{finding.line}{characters}"


def evidence(finding: Finding) -> str:
    doubt = f"doubt {finding.doubt:.1f}"
    if not finding.as_given + finding.as_suggested:
        return doubt
    agreeing = counted(finding.as_suggested, "time")
    return f"{doubt}; elsewhere {agreeing} as suggested, {finding.as_given:,} as given"
