"""Unicode's normal forms, for text of any kind.

Python puts a run of combining marks in order by insertion sort, which takes the square of the run's length
and holds the GIL throughout. Long runs are therefore sorted first. The result is the same.
"""

import re
import unicodedata
from functools import partial
from itertools import groupby
from typing import Literal

from crfdm.base.patterns import lazy_pattern

NormalForm = Literal["NFC", "NFD", "NFKC", "NFKD"]

_LONG = 32
# No mark is a letter to `re`. The two halfwidth voicing signs of katakana are, and decompose to marks.
_LONG_RUN = lazy_pattern(rf"(?:[^\w\s]|[\uff9e\uff9f]){{{_LONG},}}+")


def normalized(text: str, form: NormalForm = "NFC") -> str:
    """As `unicodedata.normalize`, in time that is nearly linear."""
    if len(text) >= _LONG and not unicodedata.is_normalized(form, text):
        text = _LONG_RUN.sub(partial(_in_canonical_order, "NFKD" if "K" in form else "NFD"), text)
    return unicodedata.normalize(form, text)


def _in_canonical_order(form: NormalForm, run: re.Match[str]) -> str:
    decomposed = "".join(unicodedata.normalize(form, character) for character in run[0])
    groups = groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)
