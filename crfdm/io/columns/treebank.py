"""What sets CoNLL-U apart from other column files: lines that are not words, and `key=value` fields.

The `conllu` library parses ids, once for each distinct value. It cuts a pair's value at a second `=`, so
pairs are split here.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import AFTER_NOTHING, AFTER_SPACE, Column


def word_flags(ids: Column) -> NDArray[np.int8]:
    """For each row: 1 for a word, 0 for a range `2-3` or an empty node `5.1`, and -1 for a bad id."""
    from conllu.exceptions import ParseException
    from conllu.parser import parse_id_value

    def flag(value: str) -> int:
        try:
            parsed = parse_id_value(value)
        except (ParseException, ValueError):
            return -1
        return -1 if parsed is None else isinstance(parsed, int)

    return np.array([flag(value) for value in ids.values], np.int8)[ids.ids]


def word_gaps(ids: Column, forms: Column, misc: Column | None = None) -> NDArray[np.uint8]:
    """Return the gap before each word. The words of a range touch only if together they spell its form."""
    is_word, is_closed = word_flags(ids) > 0, np.zeros(len(ids.ids), bool)
    if misc is not None:
        is_closed = misc.where(lambda pairs: "SpaceAfter=No" in pairs.split("|"))
    numbers, words = np.cumsum(is_word), forms.take(np.flatnonzero(is_word)).strings()
    touches_next = is_closed[is_word]
    for row in np.flatnonzero(ids.where(lambda value: "-" in value)).tolist():
        low, _, high = ids.values[ids.ids[row]].partition("-")
        first = int(numbers[row])
        after = min(first + int(high) - int(low) + 1, len(words)) if (low + high).isdecimal() else first
        if first < after:
            touches_next[first : after - 1] = "".join(words[first:after]) == forms.values[forms.ids[row]]
            touches_next[after - 1] |= is_closed[row]
    return np.where(np.roll(touches_next, 1), AFTER_NOTHING, AFTER_SPACE).astype(np.uint8)


def keyed_values(field: Column, key: str) -> Column:
    """The value of one key in a field such as `SpaceAfter=No|name=O`, or `_` where it is absent."""
    pairs = (dict(part.partition("=")[::2] for part in value.split("|")) for value in field.values)
    found = Column.of(by_key.get(key) or "_" for by_key in pairs)
    return Column(found.values, found.ids[field.ids])


def with_key(field: Column, key: str, values: Column, *, sort: bool = False) -> Column:
    """The field with `key` set to each token's value, or left out where that is `_`.

    FEATS must `sort` its pairs, whatever their case. Otherwise they stay as they were written.
    """
    count = max(len(values.values), 1)
    pairs, ids = np.unique(field.ids.astype(np.int64) * count + values.ids, return_inverse=True)
    combined = ((field.values[pair // count], values.values[pair % count]) for pair in pairs.tolist())
    return Column([_set_key(old, key, value, sort) for old, value in combined], ids.astype(np.int32))


def extra_keys(names: Sequence[str], count: int) -> list[str]:
    """MISC keys for `count` further columns: those given, and then Extra1, Extra2 and so on."""
    return [*names, *(f"Extra{number + 1}" for number in range(len(names), count))][:count]


def _set_key(pairs: str, key: str, value: str, sort: bool) -> str:
    if "|" in value:
        raise CrfdmError(f"{value!r} cannot be the value of {key}= in CoNLL-U, where | separates pairs")
    parts = [] if pairs == "_" else pairs.split("|")
    keys = [part.partition("=")[0] for part in parts]
    parts = [part for old, part in zip(keys, parts, strict=True) if old != key]
    if value != "_":
        parts.insert([*keys, key].index(key), f"{key}={value}")
    return "|".join(sorted(parts, key=str.lower) if sort else parts) or "_"
