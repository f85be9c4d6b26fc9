"""A label that may be wrong, and the ways to show it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crfdm.base.terminal import printable
from crfdm.base.wording import counted
from crfdm.data.spans import Span
from crfdm.evaluation.mistakes import Mistake, mistake_of
from crfdm.io.json_lines import JsonResult

TWO_WAYS = "labelled in two ways"


@dataclass(frozen=True)
class Finding(JsonResult):
    """A label that `audit` doubts. `str()` shows it in its context.

    Attributes:
        kind: `missed`, `spurious`, `wrong type` or `wrong boundary`, where a model disagrees with the label.
            It is `labelled in two ways` where only other mentions of the same words do.
            A `missed` entity is one that the corpus lacks, and a `spurious` one is marked but should not be.
        doubt: The evidence against the label. It ranks findings, and is not a probability.
        path, line: Where the first of the words stands, if the corpus came from a file.
        sentence, tokens: The sentence's index in the corpus, and its words.
        given, suggested: The entities that are there, and those to put in their place.
            Each has a `start` and an `end` among the tokens, and a `label`.
        as_given, as_suggested: How many other mentions of these words are labelled in each way.
        characters: The words' start and end in their document's text, or None if it has no text.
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

    def __str__(self) -> str:
        mistake = as_mistake(self)
        return printable(
            f"{place(self)}: {self.kind} ({evidence(self)})\n"
            f"  given      {mistake.bracketed(self.given, self.tokens)}\n"
            f"  suggested  {mistake.bracketed(self.suggested, self.tokens)}"
        )

    def to_dict(self) -> dict[str, Any]:
        """What a line of `crfdm audit --format jsonl` holds, as plain data."""

        def listed(spans: list[Span]) -> list[dict[str, Any]]:
            return [
                {**span._asdict(), "text": " ".join(self.tokens[span.start : span.end])} for span in spans
            ]

        mistake = as_mistake(self)
        fields = {name: value for name, value in vars(self).items() if name != "tokens"}
        context = " ".join(self.tokens[mistake.first : mistake.end])
        return fields | {"given": listed(self.given), "suggested": listed(self.suggested), "context": context}


def as_mistake(finding: Finding) -> Mistake:
    return mistake_of(finding.given, finding.suggested, np.array([0, len(finding.tokens)]))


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
