"""What a word looks like, in any script."""

import re
import unicodedata
from functools import cache, partial

from crfdm.base.memory import WordMemo

_SCRIPTS = {"CJK": "C", "HIRAGANA": "H", "KATAKANA": "K", "HALFWIDTH": "K", "HANGUL": "G", "IDEOGRAPHIC": "C"}
# Listed, since `str.isnumeric` changes with Python's version of Unicode, and a model's features must not.
_NUMERALS = "零一二两兩三四五六七八九十廿百千万萬亿億兆"


class _Kinds(dict[int, str]):
    """A table for `str.translate`, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category in ("Lu", "Lt"):
            kind = "X"
        elif category == "Ll":
            kind = "x"
        elif category[0] == "N":
            kind = "d"
        elif category[0] == "L":
            script = re.split("[ -]", unicodedata.name(character, ""))[0]
            kind = "N" if character in _NUMERALS else _SCRIPTS.get(script, "L")
        else:
            kind = {"Mn": "", "Mc": "", "Me": "", "So": "S"}.get(category, character)
        self[code] = kind
        return kind


_KINDS = _Kinds()
_NOT_A_KIND = re.compile("[^A-Za-z]")


def shape(word: str, longest_run: int = 1) -> str:
    """Each character's kind, with runs cut short: `McDonald's` is `XxXx'x`.

    X upper case, x lower case, d digit, C Chinese character, N Chinese numeral, H hiragana,
    K katakana, G hangul, L any other letter, S symbol or emoji. Punctuation stands for itself.
    """
    return _shapes(longest_run)[word.translate(_KINDS)]


def character_class(word: str) -> str:
    """The kinds of character that a word holds, each once, with `p` for punctuation: `B-52s` is `Xdpx`."""
    return _CLASSES[word.translate(_KINDS)]


def _cut_runs(kinds: str, longest_run: int) -> str:
    kept, previous, run = [], "", 0
    for kind in kinds:
        run = run + 1 if kind == previous else 1
        previous = kind
        if run <= longest_run:
            kept.append(kind)
    return "".join(kept)


# Words are many, but their strings of kinds are few.
@cache
def _shapes(longest_run: int) -> WordMemo[str]:
    return WordMemo(partial(_cut_runs, longest_run=longest_run))


_CLASSES = WordMemo(lambda kinds: "".join(sorted(set(_NOT_A_KIND.sub("p", kinds)))))
