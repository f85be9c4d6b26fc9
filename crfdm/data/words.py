"""Words as a reader sees them, whatever the tokeniser: how they compare, and where they begin and end."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.normal_forms import normalized
from crfdm.base.patterns import lazy_pattern
from crfdm.data.corpus import Column

# Soft hyphens, joiners, direction marks, variation selectors and the like, to go in a character class.
_INVISIBLE = (
    "\xad\u034f\u061c\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e0fff"
)
_INVISIBLES = lazy_pattern(f"[{_INVISIBLE}]+")
_LOOKALIKES = str.maketrans(
    dict.fromkeys("’‘‛ʼ´`′", "'") | dict.fromkeys("“”„‟″", '"') | dict.fromkeys("‐‑‒–—−", "-") | {"ß": "ss"}
)
# Turkish pairs I with ı and İ with i, and other languages I with i, so a key does not tell the four apart.
_SAME_LETTERS = str.maketrans("İıς", "iiσ")
_BLANK_LINE = lazy_pattern(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029")

_HANGUL = "\u1100-\u11ff\uac00-\ud7a3"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"
# Thai, Lao, Myanmar, Khmer, hiragana and Han.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u309f\u3400-\u9fff\uf900-\ufaff"
_UNSPACED += "\U00020000-\U0003ffff"
_LOOSELY_SPACED = lazy_pattern(f"[{_UNSPACED}{_KATAKANA}{_HANGUL}]")
_SYLLABLE = lazy_pattern(f"[{_HANGUL}]")
# Korean writes its case particles and its copula onto the noun.
_PARTICLES = (
    "이 가 은 는 을 를 의 에 엔 에서 에게 에게서 께 께서 한테 로 으로 로서 으로서 로써 으로써 "
    "와 과 랑 하고 도 만 부터 까지 보다 처럼 마다 조차 마저 밖에 뿐 나 라도 라고 라는 란 들 "
    "다 입니다 예요 이에요 였다 이었다 이며"
)
_ENDING = lazy_pattern(f"(?:{'|'.join(_PARTICLES.split())}){{0,3}}(?![{_HANGUL}])")
_LONGEST_ENDING = 32


def as_seen(text: str) -> str:
    """Drop invisible characters, and give one spelling to ligatures, apostrophes, quotes and dashes."""
    if text.isascii():
        return text.replace("`", "'")
    return normalized(_INVISIBLES.sub("", text).translate(_LOOKALIKES), "NFKC").replace("i\u0307", "i")


def key_of(text: str) -> str:
    """Return what a reader sees of a text, without its case and its spaces."""
    seen = as_seen(text)
    if not seen.isascii():  # `lower` would make two characters of İ, and it looks at what follows Σ.
        seen = seen.replace("Σ", "σ").translate(_SAME_LETTERS)
    return "".join(seen.lower().split())


def needs_spaces(character: str) -> bool:
    """Tell whether a character's script reliably puts a space between its words."""
    return not _LOOSELY_SPACED.match(character)


def is_whole(text: str, start: int, end: int) -> bool:
    """Tell whether a run of `Words` cuts no Korean word, other than before its particles."""
    if start and _SYLLABLE.match(text, start) and _SYLLABLE.match(text, start - 1):
        return False
    if not _SYLLABLE.match(text, end - 1):
        return True
    return bool(_ENDING.match(normalized(text[end : end + _LONGEST_ENDING])))


class Words(NamedTuple):
    """The words and punctuation marks of some texts, which `text` joins. Word w is text[starts[w]:ends[w]].

    Where a script does not show its words' edges, each character counts as one, with the marks on it.
    Text n begins at the character firsts[n], and paragraph p at the word paragraphs[p].
    """

    text: str
    firsts: Indices
    words: Column
    starts: Indices
    ends: Indices
    paragraphs: Indices

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Words":
        text, firsts = "\n\n".join(texts), offsets_of([len(one) + 2 for one in texts])
        pieces = _word().split(text)
        places = np.cumsum(np.fromiter(map(len, pieces), np.int64, len(pieces)))
        starts, ends = places[:-1:2], places[1::2]
        breaks = starts.searchsorted([0, *(gap.end() for gap in _BLANK_LINE.finditer(text)), len(text)])
        return cls(text, firsts, Column.of(pieces[1::2]), starts, ends, breaks)


@cache
def _word() -> Any:
    import regex  # Most models have no terms, and need not wait for this.

    letter = rf"[[\p{{L}}\p{{Nd}}\p{{M}}]--[{_UNSPACED}{_KATAKANA}{_HANGUL}{_INVISIBLE}]]"
    unseen = f"[[{_INVISIBLE}]--[\u200b]]"  # A zero-width space is there to part words.
    inside = rf"{unseen}++|(?<=\d)[.,](?=\d)|(?<=[nN])['’](?=[tT]\b)"  # as in 3.5 and don't
    kinds = [
        r"[A-Za-z]++(?= )",  # Most words, sooner.
        rf"{letter}++(?:(?:{inside}){letter}++)*+",
        rf"[{_KATAKANA}][{_KATAKANA}\u3099\u309a]*+",
        r"[\u1100-\u115f][\u1160-\u11ff]*+",  # a Korean syllable, decomposed
        r"[เ-ไເ-ໄ]?[ก-ฮກ-ຮ][\p{M}ะาำະາຳ]*+",  # Some Thai and Lao vowels are letters, not marks.
        rf"[^\s\p{{Cc}}{_INVISIBLE}]\p{{M}}*+",
    ]
    return regex.compile(f"({'|'.join(kinds)})", regex.VERSION1)
