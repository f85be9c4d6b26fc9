"""What the headings of a header say of their columns."""

import re
from collections.abc import Sequence

from crfdm.base.normal_forms import normalized
from crfdm.base.patterns import lazy_pattern

TOKEN = lazy_pattern(r"(?:word|token|form|text|char|character|wort|mot|palabra)s?")
TEXT = lazy_pattern("texts?")
LABEL = lazy_pattern(
    r"(?:(?:ne|ner|pos|chunk|bio|iob|entity|gold)[-_ ]?)?(?:tag|label)s?|ner|[ux]?pos|chunk|entity|class|gold"
    r"|ne-(?:coarse|fine|nested).*"
)
PREDICTED = "predicted"  # the heading of the column that tagging adds
ANY_PREDICTED = lazy_pattern(rf"(?:original_)*{PREDICTED}\d*")
_NUMBERED = r"[-_ .]*(?:#|id|idx|index|no\.?|nr\.?|num|number)?"
SENTENCE = lazy_pattern(rf"(?:sentence|sent|seq|sequence|utterance){_NUMBERED}|sid")
DOCUMENT = lazy_pattern(rf"(?:document|doc|article|file){_NUMBERED}|(?:document|doc|file)[-_ ]?name")
# Such a column says where a token is. pandas leaves its row numbers without a heading.
PLACE = lazy_pattern(
    rf"{SENTENCE.pattern}|{DOCUMENT.pattern}|(?:.*[-_ ])?(?:id|idx|index)|start|end|#|unnamed: \d+|"
)
_OTHER = lazy_pattern(r"(?:.*[-_ ])?id|index|sent.*|doc.*|lemma|feats|head|dep.*|misc|start|end|nel-.*")


def plain(heading: str) -> str:
    """A heading that is wrapped in its cell, or has its accents apart, is the same heading."""
    return normalized(" ".join(heading.split())).strip('"').lower()


def matching(kind: re.Pattern[str], headings: Sequence[str]) -> list[int]:
    return [number for number, heading in enumerate(headings) if kind.fullmatch(plain(heading))]


def last_predicted(headings: Sequence[str]) -> list[int]:
    """The columns of labels that tagging last added, if it did."""
    starts = [column for column, heading in enumerate(headings) if plain(heading) == PREDICTED]
    return [column for column in matching(ANY_PREDICTED, headings) if starts and column >= starts[-1]]


def are_headings(cells: Sequence[str]) -> bool:
    """Whether a row names a token column and a label column, and mostly names columns."""
    tokens, labels, others = (len(matching(kind, cells)) for kind in (TOKEN, LABEL, _OTHER))
    return tokens > 0 and labels > 0 and 2 * (tokens + labels + others) > len(cells)


def number_of(name: str, headings: Sequence[str]) -> int | None:
    """The column with this heading, in any case if none has it exactly."""
    exact = [number for number, heading in enumerate(headings) if heading == name]
    alike = [number for number, heading in enumerate(headings) if plain(heading) == plain(name)]
    return next(iter(exact + alike), None)
