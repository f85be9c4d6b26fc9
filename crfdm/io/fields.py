"""What one field of a column file can hold. Everything that writes rows asks here."""

import re

import numpy as np

from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import Column, Corpus

_UNFIT = {
    "\t": re.compile(r"[\t\r\n\0]|^ | $|^$"),
    " ": re.compile(r"[ \t\r\n\0]|^$"),
}


def check_fields(corpus: Corpus, column: Column, separator: str) -> None:
    """Refuse a value, of the corpus's tokens, that would not be read back as one field."""
    joined = "".join(column.values)
    if joined.isprintable() and " " not in joined and all(column.values):
        return
    for value_id, value in enumerate(column.values):
        if problem := _problem(value, separator):
            tokens = np.flatnonzero(column.ids == value_id)
            if len(tokens):
                raise CrfdmError(f"{value!r:.60} cannot be {problem}", *corpus.place(int(tokens[0])))


def _problem(value: str, separator: str) -> str | None:
    try:
        value.encode()
    except UnicodeError:
        return "written in utf-8; choose another `encoding`"
    if _UNFIT["\t"].search(value):
        return (
            "a field, for it is empty, holds a tab, a line break or a NUL, or has a space at an end; "
            "correct it, or write JSON lines"
        )
    if _UNFIT[separator].search(value):
        return "a field where spaces separate the columns; separate them with tabs, or write JSON lines"
    return None
