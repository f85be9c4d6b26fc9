"""From tokens back to a text, for corpora that keep none: the gaps that people usually type."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.patterns import lazy_pattern
from crfdm.data.corpus import AFTER_LINE, AFTER_NOTHING, AFTER_SPACE, Column, Corpus
from crfdm.data.tokenization.characters import HAN, MARK, OTHER, Text, codes_of, kinds_of

_LEANS_LEFT = lazy_pattern(r"[.,;:!?%…)\]}”»]+|''|-R[RSC]B-|['’][^\W\d]{1,3}|(-[^\W\d]{1,5}){1,2}")
_LEANS_RIGHT = lazy_pattern(r"[(\[{“‘«$£€#@¿¡]|``?|-L[RSC]B-|[^\W\d]{1,7}['’]")
_LEANS_BOTH_WAYS = lazy_pattern("[-‐/_'’]")
_NEGATIONS = ("n't", "N'T", "n’t")
_SEPARATORS = codes_of("\0 \n")


def has_known_gaps(corpus: Corpus) -> bool:
    """Gaps that are all spaces say nothing, as in a treebank that never has `SpaceAfter=No`."""
    return corpus.spacing is not None and bool((corpus.spacing.gaps != AFTER_SPACE).any())


def gaps_of(corpus: Corpus, apart: int = 0) -> NDArray[np.uint8]:
    """Return the gap before each token, as known or else as is usual.

    No space stands beside a letter of an unspaced script, or between two characters whose kinds are `apart`.
    """
    if has_known_gaps(corpus):
        assert corpus.spacing is not None
        return corpus.spacing.gaps
    words, ids = corpus.columns[0]
    edges = "".join([word[0] + word[-1] if word else "  " for word in words])
    firsts, lasts = kinds_of(edges).reshape(-1, 2).T
    left, right = np.zeros((2, len(words)), bool)
    for number in np.flatnonzero((firsts == OTHER) | (lasts == OTHER)).tolist():
        both = _LEANS_BOTH_WAYS.fullmatch(word := words[number]) or _is_wide_mark(word)
        left[number], right[number] = (
            bool(both or one.fullmatch(word)) for one in (_LEANS_LEFT, _LEANS_RIGHT)
        )
    left[[words.index(word) for word in _NEGATIONS if word in words]] = True
    left, right = (left | (firsts >= HAN) | (firsts == MARK))[ids], (right | (lasts >= HAN))[ids]
    left, right = left | _quotes(corpus, closing=True), right | _quotes(corpus, closing=False)
    touches = left | np.roll(right, 1) | ((apart >> firsts)[ids] & np.roll((apart >> lasts)[ids], 1) & 1 != 0)
    gaps = np.where(touches, AFTER_NOTHING, AFTER_SPACE).astype(np.uint8)
    gaps[corpus.offsets[corpus.offsets < len(gaps)]] = AFTER_LINE
    return gaps


def spelt_out(words: Column, gaps: NDArray[np.uint8]) -> tuple[Text, Indices]:
    """Return the text of some tokens with these gaps, and where each token starts in it."""
    lengths = np.fromiter(map(len, words.values), np.int64, len(words.values))
    letters, firsts = codes_of("\0" + "".join(words.values)), offsets_of(lengths)[words.ids] + 1
    has_gap = gaps != AFTER_NOTHING
    places = offsets_of(lengths[words.ids] + has_gap)
    starts = places[:-1] + has_gap
    codes = letters[np.arange(places[-1]) + np.repeat(firsts - starts, np.diff(places))]
    codes[places[:-1][has_gap]] = _SEPARATORS[gaps[has_gap]]
    return Text.of_codes(codes, np.array([0, len(codes) + 1])), starts


def _is_wide_mark(word: str) -> bool:
    return (
        len(word) == 1 and unicodedata.east_asian_width(word) in "WF" and unicodedata.category(word)[0] == "P"
    )


def _quotes(corpus: Corpus, *, closing: bool) -> NDArray[np.bool_]:
    """Flag the straight quotes that open, or those that close. They take turns within a sentence."""
    words = corpus.columns[0]
    is_quote = words.ids == (words.values.index('"') if '"' in words.values else -1)
    places = np.flatnonzero(is_quote)
    sentences = corpus.offsets.searchsorted(places, "right")
    is_quote[places] = (np.arange(len(places)) - sentences.searchsorted(sentences)) % 2 == closing
    return is_quote
