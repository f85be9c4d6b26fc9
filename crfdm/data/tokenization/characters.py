"""What the tokeniser knows of each character, as one number: its kind, its role and its plain form."""

import re
import unicodedata
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.jit.decorators import Index
from crfdm.jit.kernels import kernel

Codes = NDArray[np.uint32]
Traits = NDArray[np.int32]

# Kinds. Those up to INVISIBLE are in no token, and a BORDER stands between two texts. A TAIL is in its token,
# but not in the word that a model sees.
BLANK, TAB, LINE, PARAGRAPH, BORDER, INVISIBLE, TAIL = range(1, 8)
# A MARK clings to what precedes it, a JOINER also joins two emoji, and a FLAG is half of one.
MARK, JOINER, FLAG, OTHER = range(8, 12)
DIGIT, UPPER, LOWER, CASELESS = range(12, 16)
# The letters of scripts that put no space between words. UNSPACED are Thai, Lao, Myanmar and Khmer.
HAN, HIRAGANA, KATAKANA, UNSPACED = range(16, 20)
KIND = 31

# Roles at the end of a sentence. A WIDE_STOP needs neither a space nor a capital after it.
STOP, WIDE_STOP, QUOTE, CLOSER, PAUSE, BULLET = (number << 5 for number in range(1, 7))
ROLE = 7 << 5

# What is asked of one place in a text: that a token starts there, or that no sentence does.
CUT, HELD = 1 << 8, 1 << 9

# The other bits are the character in lower case, with 0 for any digit and one spelling for look-alikes.
FOLD_SHIFT = 10

_ROLES = {
    STOP: ".!?…",
    WIDE_STOP: "。！？｡।॥؟۔։።။។",
    QUOTE: "\"'»«“",
    CLOSER: "”’)]」』）",
    PAUSE: ",;:",
    BULLET: "-–—*•◦▪‣·+>#|",
}
_ROLE_OF = {character: role for role, characters in _ROLES.items() for character in characters}
_LOOK_ALIKES = {"’": "'", "‐": "-", "‑": "-"}
_KINDS = {
    TAB: "\t",
    LINE: "[\n\r\v\f\x85\u2028]",
    PARAGRAPH: "\u2029",
    BLANK: r"[\s\x00-\x1f\x7f\u200b]",
    JOINER: "[\u200c\u200d]",
    MARK: "[\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]",
    FLAG: "[\U0001f1e6-\U0001f1ff]",
}
_SCRIPTS = {
    HAN: "[\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]",
    HIRAGANA: "[\u3040-\u30a0]",
    KATAKANA: "[\u30a1-\u30ff\uff66-\uff9f]",
    UNSPACED: "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]",
}
_CATEGORIES = {"Lu": UPPER, "Lt": UPPER, "Ll": LOWER, "Cf": INVISIBLE}

# Filled as characters are met. Untouched pages take no memory.
TRAITS = np.zeros(0x110000, np.int32)


class Text(NamedTuple):
    """Several texts end to end, with a character between them. Text d begins at firsts[d]."""

    codes: Codes
    traits: Traits
    firsts: Indices  # and then a place past the end

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Text":
        return cls.of_codes(codes_of("\n".join(texts)), offsets_of([len(text) + 1 for text in texts]))

    @classmethod
    def of_codes(cls, codes: Codes, firsts: Indices) -> "Text":
        traits = traits_of(codes)
        if len(firsts) > 2:
            traits[firsts[1:-1] - 1] = BORDER
        return cls(codes, traits, firsts)

    def covered(self, starts: Indices, ends: Indices) -> NDArray[np.bool_]:
        """Flag the characters that are in any of these spans."""
        places = np.concatenate([[0], starts, ends, [len(self.codes)]])
        order = places.argsort(kind="stable")
        depths = np.repeat([0, 1, -1, 0], [1, len(starts), len(ends), 1])[order].cumsum()
        return np.repeat(depths[:-1] > 0, np.diff(places[order]))

    def cut_at(self, places: Indices) -> None:
        """Ask for a token to start at each of these characters, or at the next that can start one."""
        self.traits[places[places < len(self.traits)]] |= CUT


def codes_of(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def traits_of(codes: Codes) -> Traits:
    traits, done = np.empty(len(codes), np.int32), 0
    while (done := look_up_traits(TRAITS, codes, done, traits)) < len(codes):
        _known_traits(int(codes[done]))
    return traits


@kernel
def look_up_traits(table: Traits, codes: Codes, first: Index, traits: Traits) -> int:
    """Fill the traits from `first` on, up to a character that the table lacks, and return where that is."""
    for place in range(first, len(traits)):
        traits[place] = table[codes[place]]
        if not traits[place]:
            return place
    return len(traits)


def kinds_of(text: str) -> Traits:
    return traits_of(codes_of(text)) & KIND


def is_inside_word(text: str, place: int, letters: Container[int] = (UPPER, LOWER, CASELESS)) -> bool:
    """Whether a place lies before a mark, or between two of these kinds of letter, accents apart."""
    if not 0 < place < len(text):
        return False
    kinds = (_known_traits(ord(text[at])) & KIND for at in range(place, -1, -1))
    after = next(kinds)
    return after == MARK or (
        after in letters and next((one for one in kinds if one != MARK), MARK) in letters
    )


def _known_traits(code: int) -> int:
    TRAITS[code] = TRAITS[code] or _traits(chr(code))
    return int(TRAITS[code])


def _traits(character: str) -> int:
    kind = _kind(character)
    folded = "0" if kind == DIGIT else _LOOK_ALIKES.get(character) or character.lower()[0]
    return kind | _ROLE_OF.get(character, 0) | ord(folded) << FOLD_SHIFT


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "L" or character == "〇":
        return _first_match(_SCRIPTS, character) or _CATEGORIES.get(category, CASELESS)
    usual = _CATEGORIES.get(category) or {"M": MARK, "N": DIGIT}.get(category[0], OTHER)
    return _first_match(_KINDS, character) or usual


def _first_match(patterns: dict[int, str], character: str) -> int | None:
    return next((kind for kind, pattern in patterns.items() if re.match(pattern, character)), None)
