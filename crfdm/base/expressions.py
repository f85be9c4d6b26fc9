"""Users' regular expressions, run in bounded time and memory."""

import re
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from crfdm.base import limits
from crfdm.base.errors import CrfdmError


def is_expression(text: str) -> bool:
    """Whether a text stands between slashes, as `/INV-[0-9]+/` does."""
    return len(text) > 2 and text[0] == text[-1] == "/"


def compiled(term: str, path: str | None = None, line: int | None = None) -> Any:
    """Compile an expression in the syntax of `re` with `regex`, which backtracks less and can be stopped."""
    import regex  # Most models have no expression, and need not wait for this.

    try:
        if _unrolled_size(_parser.parse(term[1:-1])) <= len(term) + limits.RULE_REPEATS:
            return regex.compile(term[1:-1], regex.VERSION0)
    except (re.error, regex.error, ValueError, OverflowError, RecursionError) as error:
        raise CrfdmError(f"{term!r:.60} is not a regular expression: {error}", path, line) from error
    raise CrfdmError(
        f"the repeats of {term!r:.60} pass the limit of {limits.RULE_REPEATS:,}; lower their counts",
        path,
        line,
    )


def _unrolled_size(node: Any) -> int:
    """Count the nodes that `regex` compiles: a repeat's body once for each required match, and once more."""
    if isinstance(node, _parser.SubPattern):
        return sum(
            (value[0] + 1) * _unrolled_size(value[2])
            if code.name.endswith("_REPEAT")
            else _unrolled_size(value) or 1
            for code, value in node
        )
    return sum(map(_unrolled_size, node)) if isinstance(node, tuple | list) else 0


def matches(pattern: Any, text: str) -> list[Any]:
    """Find all the matches of a compiled expression, unless that takes too long."""
    seconds = limits.RULE_SECONDS + limits.RULE_SECONDS_A_CHARACTER * len(text)
    try:
        return list(pattern.finditer(text, timeout=seconds))
    except TimeoutError:
        raise CrfdmError(
            f"the rule /{pattern.pattern:.80}/ was stopped after {seconds:.0f} seconds on a text of "
            f"{len(text):,} characters; rewrite it so that what a repeat holds can match in only one way"
        ) from None
