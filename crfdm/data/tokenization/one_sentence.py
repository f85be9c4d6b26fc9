"""Tokenise one short text after another, with the usual kernels, in working memory that is made once."""

from typing import NamedTuple

import numpy as np

from crfdm.data.tokenization.joining import join_pieces
from crfdm.data.tokenization.key_table import WEIGHTS
from crfdm.data.tokenization.pieces import CONTEXT, find_pieces
from crfdm.data.tokenization.placing import Room, place_tokens
from crfdm.data.tokenization.sentences import end_sentences
from crfdm.data.tokenization.tokenizer import Tokenizer

_PIECES_A_TOKEN, _CHARACTERS_A_TOKEN = 2, 32


class Sentence(NamedTuple):
    """Tokens as the corpus would spell them, the gap before each, and where each starts and ends."""

    words: list[str]
    gaps: list[int]
    starts: list[int]
    ends: list[int]


class SentenceTokenizer:
    """It serves one thread, and texts that are one sentence of at most `longest` tokens."""

    def __init__(self, tokenizer: Tokenizer, longest: int) -> None:
        self._tokenizer, self._longest, pieces = tokenizer, longest, _PIECES_A_TOKEN * longest
        self._pieces = np.empty((pieces, CONTEXT + 1), np.int32)
        self._scores = np.empty((pieces, WEIGHTS), np.float32)
        self._room = Room.of(pieces, _CHARACTERS_A_TOKEN * longest, 1, tokenizer.spellings)

    def sentence(self, line: str) -> Sentence | None:
        if len(line) > _CHARACTERS_A_TOKEN * self._longest:
            return None
        tokenizer, room = self._tokenizer, self._room
        text = tokenizer.text_of([line])
        count = find_pieces(text.traits, tokenizer.rules.apart, tokenizer.chain.table, self._pieces)
        if count > len(self._pieces):
            return None
        pieces = self._pieces[:count]
        join_pieces(pieces, tokenizer.chain, self._scores)
        end_sentences(pieces, tokenizer.ends)
        room.slots.fill(0)
        count, sentences, length = place_tokens(text, pieces, tokenizer.spellings, self._longest, room)
        if sentences != 1:
            return None
        words = room.words(length)
        words = words if len(words) == count else list(map(words.__getitem__, room.ids[:count].tolist()))
        return Sentence(
            words, room.gaps[:count].tolist(), room.starts[:count].tolist(), room.ends[:count].tolist()
        )
