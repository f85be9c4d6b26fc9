"""How text is usually cut into words, as the chain's weights before it has learnt from any corpus.

Models of formats 1 and 2 kept their tokeniser as such conventions, and become weights in the same way.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.data.tokenization.characters import Text
from crfdm.data.tokenization.context import IN_ADDRESS, MOST_WORD_PIECES, fill_word_keys
from crfdm.data.tokenization.joining import TEMPLATES, WORDS, Chain, feature_key
from crfdm.data.tokenization.key_table import WEIGHTS, Keys, KeyTable
from crfdm.data.tokenization.pieces import CONTEXT, END, START, Pieces, ending_key, pieces_of
from crfdm.data.tokenization.sentences import short_form_key

TITLES = ("Dr.", "Jr.", "Mr.", "Mrs.", "Ms.", "Mt.", "Prof.", "Sr.", "St.", "etc.", "vs.")
# Log-odds of joining. Pieces stay apart by default, a rule joins them, and an exception overrules that.
_DEFAULT, _RULE, _EXCEPTION = -4, 8, 20

# A text with a bar at one place, a template, and the weight of that template's feature there.
Example = tuple[str, str, int]


@dataclass(frozen=True)
class Conventions:
    """What stays in one token. The defaults split finely, so that most entities end where tokens do.

    `joins` are shapes that are not split: `0.0` keeps 3.5, `#a` keeps a hashtag and `0%` keeps 5%.
    `words` stay whole. `clitics` leave the end of a word, and `elisions` its start.
    """

    joins: Sequence[str] = ("#a", "0,0", "0.0", "0:0", "@a", "a&a", "a'a", "a_", "a_a")
    words: Sequence[str] = TITLES
    clitics: Sequence[str] = ("'d", "'ll", "'m", "'re", "'s", "'ve", "n't")
    elisions: Sequence[str] = ("d'", "dell'", "l'", "qu'")
    addresses: bool = True
    initials: bool = True
    repeats: bool = True
    katakana_runs: bool = True

    def table(self) -> KeyTable:
        text = Text.of([clitic for clitic in self.clitics if clitic[0].isalpha()])
        pieces, firsts, _ = _pieces(text, _NOTHING)
        endings = np.array(
            [ending_key(text.traits, *pieces[p, [START, END]].tolist()) for p in firsts], np.uint32
        )
        known = KeyTable.of(endings)
        features = _weights(list(self._examples()), known)
        weights = np.zeros((len(features), WEIGHTS), np.float32)
        weights[:, 1::2] = np.array(list(features.values()))[:, None]
        others = endings, word_keys(self.words, 0, known), title_keys()
        return KeyTable.of(np.array(list(features), np.uint32), weights).with_keys(np.concatenate(others))

    def _examples(self) -> Iterator[Example]:
        yield from (("a|.", "|", _DEFAULT), ("a|.", "word", _EXCEPTION))
        yield from ((pair, "c|c", _RULE) for pair in ("a|A", "a|0", "0|a"))
        for join in self.joins:
            yield from _join_examples(join)
        for clitic in self.clitics:
            parts = re.findall(r"[^\W\d_]+|.", clitic)
            yield f"xx|{clitic}", "|" + "t" * min(len(parts), 3), -_EXCEPTION
            for before in range(1, len(parts)):
                template = "t" * min(before, 2) + "|" + "t" * min(len(parts) - before, 2)
                yield f"{''.join(parts[:before])}|{''.join(parts[before:])}", template, _EXCEPTION
        for elision in self.elisions:
            yield from ((f"{elision[:-1]}|'", "t|t", _EXCEPTION), (f"{elision}|a", "tt|", -_EXCEPTION))
        if self.addresses:
            yield "a|.", "address", 2 * _EXCEPTION
        if self.initials:
            yield from _initial_examples("a-a" in self.joins)
        if self.repeats:
            pairs = (*(f"{mark}|{mark}" for mark in "-.*=_~`'!?"), "!|?", "?|!")
            yield from ((pair, "c|c", _RULE) for pair in pairs)
        if self.katakana_runs:
            yield "カ|カ", "c|c", _RULE


_NOTHING = KeyTable(np.zeros(1, np.uint32), np.zeros((1, WEIGHTS), np.float32))


@cache
def usual_table() -> KeyTable:
    return Conventions().table()


def title_keys() -> Keys:
    """Return the keys that keep a title's stop from ending a sentence."""
    pieces, _, afters = _pieces(Text.of(TITLES), _NOTHING)
    return np.array([short_form_key(pieces, after - 1, False) for after in afters.tolist()], np.uint32)


def word_keys(words: Sequence[str], apart: int, table: KeyTable) -> Keys:
    """Return the keys by which these words are known. A word of one piece needs none."""
    pieces, firsts, afters = _pieces(Text.of(words), table, apart)
    is_kept = (afters - firsts > 1) & (afters - firsts <= MOST_WORD_PIECES)
    keys = np.zeros(len(pieces), np.uint32)
    fill_word_keys(pieces, firsts[is_kept], afters[is_kept], keys)
    return keys[keys != 0]


def _pieces(text: Text, table: KeyTable, apart: int = 0) -> tuple[Pieces, Indices, Indices]:
    """Return the pieces, and where those of each text start and end."""
    pieces = pieces_of(text.traits, apart, table)
    bounds = pieces[:, START].searchsorted(text.firsts)
    return pieces, bounds[:-1], bounds[1:]


def _join_examples(join: str) -> Iterable[Example]:
    if len(join) == 3:
        return (f"{join[0]}|{join[1:]}", "c|cc", _RULE), (f"{join[:2]}|{join[2]}", "cc|c", _RULE)
    pair = f"{join[0]}|{join[1]}"
    # A mark that may lead or trail a word is not thereby one that may stand inside it.
    if join[0] in "a0":
        return (pair, "c|c", _RULE), *((pair + other, "c|cc", -_RULE) for other in "a0")
    return (pair, "c|c", _RULE), *((other + pair, "cc|c", -_RULE) for other in "a0")


def _initial_examples(hyphenated: bool) -> Iterator[Example]:
    """`J.`, `U.S.` and `e.g.` keep their stops."""
    yield from (("A|.", "s|s", _RULE), ("A|..", "s|ss", -_RULE), ("a.a|.", "sss|s", _RULE))
    yield "A.a|.", "sss|s", _RULE
    for first in "Aa":
        for second in "Aa":
            yield f"{first}|.{second}.", "s|sss", _RULE
            yield f"{first}.|{second}.", "ss|ss", _RULE
    if hyphenated:
        yield from (("a.|-a", "cc|cc", _RULE), (".-|a", "cc|c", _RULE))


def _weights(examples: Sequence[Example], known: KeyTable) -> dict[int, int]:
    """Return each feature's weight. Where examples have the same feature, their different weights add up."""
    text, templates = Text.of([one.replace("|", "") for one, _, _ in examples]), Chain(known, WORDS).templates
    pieces, firsts, afters = _pieces(text, known)
    pieces[:, CONTEXT] = IN_ADDRESS | 1
    places = pieces[:, START].searchsorted(text.firsts[:-1] + [one.index("|") for one, _, _ in examples])
    found = {
        (feature_key(pieces[first:after], int(place - first), templates, TEMPLATES.index(template)), weight)
        for (_, template, weight), first, place, after in zip(examples, firsts, places, afters, strict=True)
    }
    weights: dict[int, int] = {}
    for key, weight in found:
        weights[key] = weights.get(key, 0) + weight
    return weights
