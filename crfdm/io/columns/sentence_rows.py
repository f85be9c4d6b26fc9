"""A file with a whole text in each row, which is for a classifier and not for a tagger."""

import unicodedata

import numpy as np

from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import Corpus

_LONGEST_WIDE_WORD, _LONGEST_FOREIGN_WORD = 6, 24
_WORDS_OF_A_TEXT = 3


def check_rows_are_tokens(corpus: Corpus) -> None:
    """Refuse a file whose tokens are mostly texts, unless it groups them into several sequences.

    Such groups may be meant, as are the lines of an address or the sentences of an abstract.
    """
    tokens = corpus.columns[0]
    if 1 < len(corpus) < corpus.token_count:
        return
    words = np.array(list(map(word_count, tokens.values)), np.int64)[tokens.ids]
    # A token may have a space in it, as `10 000` has, so some rows must be longer than that.
    if 2 * (words > 1).sum() > len(words) and (is_text := words >= _WORDS_OF_A_TEXT).any():
        first = int(is_text.argmax())
        raise CrfdmError(
            f"{tokens.values[tokens.ids[first]]!r:.60} is a whole text, but a row is one token here; "
            "to classify texts use crfdm multilabel, and to find entities in them save them as JSON lines",
            *corpus.place(first),
        )


def word_count(cell: str) -> int:
    """Scripts without spaces show a text only by its length."""
    wide = sum(unicodedata.east_asian_width(character) == "W" for character in cell)
    foreign = sum(not character.isascii() for character in cell)
    is_long = wide > _LONGEST_WIDE_WORD or foreign > _LONGEST_FOREIGN_WORD
    return max(len(cell.split()), _WORDS_OF_A_TEXT * is_long)
