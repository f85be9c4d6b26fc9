"""Text that stays text in a spreadsheet."""

import re

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
# A formula as such, a function's call, another program's, or a reference to another sheet or file.
_ACTIVE = re.compile(r"\A\s*=|[^\W\d][\d.]{0,9}+\s*+\(|\||![$\w]|'#")


def spreadsheet_safe(text: str, *, sparingly: bool = False) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    `sparingly` leaves what could do no harm, such as `+44 20 7946 0000` and `@ada`.
    """
    if sparingly and not _ACTIVE.search(text):
        return text
    runs = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if runs and not _NUMBER.fullmatch(text) else text
