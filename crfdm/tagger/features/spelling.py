"""What a word looks like, in any script.

A word's shape has each character's kind, with runs cut short: `McDonald's` is `XxXx'x`. The kinds are X upper
case, x lower case, d digit, C Chinese character, N Chinese numeral, H hiragana, K katakana, G hangul, L any
other letter, and S symbol or emoji. Punctuation stands for itself, and marks for nothing.

A word's class has its kinds, each once and in order, with `p` for punctuation: `B-52s` is `Xdpx`.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from crfdm.jit.decorators import Index, inlined, subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import lowest_bit, rolled_loops
from crfdm.tagger.features.strings import ByteSpans, Strings

# In place of a shape's longest run, this asks for the class.
CLASS = -1

_SCRIPTS = {"CJK": "C", "HIRAGANA": "H", "KATAKANA": "K", "HALFWIDTH": "K", "HANGUL": "G", "IDEOGRAPHIC": "C"}
# Listed, since `str.isnumeric` changes with Python's version of Unicode, and a model's features must not.
_NUMERALS = "零一二两兩三四五六七八九十廿百千万萬亿億兆"
_UNKNOWN, _NOTHING, _ITSELF = range(3)
_ASCII = bytes(range(128))
_FIRST_LETTER, _PUNCTUATION, _LOWER_CASE_BIT = ord("A"), ord("p"), 32

# Each character's letter, or one of the three above. It is filled as characters are met.
KINDS = np.zeros(0x110000, np.uint8)


def learn_kinds(words: Iterable[str]) -> None:
    """Make `KINDS` know these words' characters."""
    beyond_ascii = "\n".join(words).encode("utf-8", "surrogateescape").translate(None, _ASCII)
    for character in set((_ASCII + beyond_ascii).decode("utf-8", "ignore")):
        KINDS[ord(character)] = KINDS[ord(character)] or _kind(character)


def shapes_of(words: Sequence[str]) -> list[str]:
    learn_kinds(words)
    content, bounds = Strings.of(words)
    spans = ByteSpans(np.append(content, content), bounds[:-1].copy(), bounds[1:] - 1)
    _shape_all(spans, KINDS, len(content))
    places = zip(spans.starts.tolist(), spans.ends.tolist(), strict=True)
    return [str(spans.content[start:end].data, "utf-8", "surrogateescape") for start, end in places]


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if category in ("Lu", "Lt", "Ll"):
        return ord("x" if category == "Ll" else "X")
    if category[0] == "L":
        script = re.split("[ -]", unicodedata.name(character, ""))[0]
        return ord("N" if character in _NUMERALS else _SCRIPTS.get(script, "L"))
    return ord("S") if category == "So" else {"N": ord("d"), "M": _NOTHING}.get(category[0], _ITSELF)


@inlined
def _decoded(content: NDArray[np.uint8], place: Index, end: Index) -> tuple[int, int]:
    """Return the character of UTF-8 at a place, and its length. A stray byte gives its own value, negated."""
    first = np.int64(content[place])
    if first < 0x80:
        return int(first), 1
    length = 2 + (first >= 0xE0) + (first >= 0xF0)
    code, is_valid = first & (0x7F >> length), first >= 0xC2 and first < 0xF5 and place + length <= end
    for later in range(place + 1, min(place + length, end)):
        code, is_valid = code << 6 | content[later] & 0x3F, is_valid and content[later] & 0xC0 == 0x80
    least = 0x80 if length == 2 else 0x800 if length == 3 else 0x10000
    is_valid = is_valid and least <= code < 0x110000 and not 0xD800 <= code < 0xE000
    return (int(code), int(length)) if is_valid else (int(-first), 1)


@subkernel
def respell(
    spans: ByteSpans, k: Index, longest_run: int, case: int, kinds: NDArray[np.uint8], size: Index
) -> int:
    """Make string k its shape or its class, in lower case if `case` is set.

    That is written at `size`, and is no longer than the word. Return its end, or -1 for an unknown character.
    """
    content, place, end = spans.content, spans.starts[k], spans.ends[k]
    spans.starts[k], case_bit = size, _LOWER_CASE_BIT * case
    previous = run = seen = 0
    while place < end:
        code, length = _decoded(content, place, end)
        kind = int(kinds[code]) if code >= 0 else _ITSELF
        if kind == _UNKNOWN:
            return -1
        if kind != _NOTHING:
            seen |= 1 << (_PUNCTUATION if kind == _ITSELF else kind) - _FIRST_LETTER
            own = code if kind == _ITSELF else kind
            run, previous = run * (own == previous) + 1, own
            for byte in range((length if kind == _ITSELF else 1) * (run <= longest_run)):
                content[size] = content[place + byte] if kind == _ITSELF else kind | case_bit
                size += 1
        place += length
    while seen and longest_run == CLASS:
        content[size] = lowest_bit(seen) + _FIRST_LETTER | case_bit
        size, seen = size + 1, seen & seen - 1
    spans.ends[k] = size
    return int(size)


@kernel
def _shape_all(spans: ByteSpans, kinds: NDArray[np.uint8], size: int) -> None:
    rolled_loops()
    for k in range(len(spans.starts)):
        size = respell(spans, k, 1, 0, kinds, size)
