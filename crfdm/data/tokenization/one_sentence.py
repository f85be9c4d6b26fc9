"""Tokenise one short text after another, with the usual kernels, in working memory that is made once."""

from codecs import utf_32_le_decode, utf_32_le_encode

import numpy as np
from numpy.typing import NDArray

from crfdm.data.tokenization.characters import TRAITS, Text, look_up_traits
from crfdm.data.tokenization.joining import join_pieces
from crfdm.data.tokenization.key_table import WEIGHTS
from crfdm.data.tokenization.pieces import CONTEXT, find_pieces
from crfdm.data.tokenization.placing import Room, place_tokens
from crfdm.data.tokenization.sentences import end_sentences
from crfdm.data.tokenization.tokenizer import Tokenizer

_PIECES_A_TOKEN, _CHARACTERS_A_TOKEN = 2, 32


def id_room(longest: int) -> int:
    return _PIECES_A_TOKEN * longest + 1


class SentenceTokenizer:
    """It serves one thread, and texts that are one sentence of at most `longest` tokens."""

    def __init__(self, tokenizer: Tokenizer, longest: int, ids: NDArray[np.int32] | None) -> None:
        """The tokens' `ids` are written where the caller wants them, which has `id_room`."""
        self._tokenizer, self._longest, pieces = tokenizer, longest, _PIECES_A_TOKEN * longest
        self._most = characters = _CHARACTERS_A_TOKEN * longest
        self._pieces = np.empty((pieces, CONTEXT + 1), np.int32)
        self._scores = np.empty((pieces, WEIGHTS), np.float32)
        room = Room.of(pieces, characters, 1, tokenizer.spellings)
        self.room = room if ids is None else room._replace(ids=ids)
        firsts = np.array([0, characters + 1], np.int64)
        self._text = Text(np.empty(characters, np.uint32), np.empty(characters, np.int32), firsts)
        # Python reads and writes a memoryview several times as fast as an array.
        self._bytes, self._letters = self._text.codes.data.cast("B"), room.letters.data
        self._apart, self._table = tokenizer.rules.apart, tokenizer.chain.table

    def words(self, line: str) -> tuple[int, str]:
        """Put the tokens in `room`. Return how many, or else 0, and the distinct words as lines."""
        tokenizer, text, length = self._tokenizer, self._text, len(line)
        if length > self._most:
            return 0, ""
        self._bytes[: 4 * length] = utf_32_le_encode(line, "surrogatepass")[0]
        traits = text.traits[:length]
        if look_up_traits(TRAITS, text.codes, 0, traits) < length or not tokenizer.keeps_traits:
            traits[:] = tokenizer.text_of([line]).traits
        count = find_pieces(traits, self._apart, self._table, self._pieces)
        if count > len(self._pieces):
            return 0, ""
        pieces = self._pieces[:count]
        join_pieces(pieces, tokenizer.chain, self._scores)
        end_sentences(pieces, tokenizer.ends)
        count, sentences, length = place_tokens(text, pieces, tokenizer.spellings, self._longest, self.room)
        return (count, utf_32_le_decode(self._letters[:length])[0]) if sentences == 1 else (0, "")
