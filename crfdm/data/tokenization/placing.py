"""The last step of tokenising: pieces become tokens, each with its place and the word that a model sees."""

import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.data.corpus import AFTER_LINE, Column
from crfdm.data.tokenization.characters import KIND, TAB, TAIL, Codes, Text, codes_of
from crfdm.data.tokenization.key_table import mixed
from crfdm.data.tokenization.pieces import CLASS, END, FLAGS, GAP, JOINED, OPENS, START, Pieces
from crfdm.jit.decorators import Index, inlined, subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops

_FEED, _SPACE, _QUOTE, _LEFT_QUOTE, _APOSTROPHE, _CURLY_APOSTROPHE = map(ord, "\n \"“'’")
_OPENERS = tuple(map(ord, "(["))
_FIRST_SURROGATE, _LAST_SURROGATE, _REPLACEMENT = 0xD800, 0xDFFF, 0xFFFD
_FEWEST_SLOTS, _GROWTH = 2**8, 8
# No text can be made in advance whose words all collide. The ids do not depend on it.
_MULTIPLIER = int.from_bytes(os.urandom(7)) | 1


class Spellings(NamedTuple):
    """A token that is marks[k] is spelt names[bounds[k] : bounds[k + 1]]."""

    marks: Codes
    bounds: Indices
    names: Codes
    curls_quotes: bool  # A straight quote that opens is spelt as a left one is.
    straightens: bool  # Apostrophes inside words are straight.

    @classmethod
    def of(cls, pairs: dict[str, str]) -> "Spellings":
        marks, names = codes_of("".join(pairs)), codes_of("".join(pairs.values()))
        return cls(marks, offsets_of(list(map(len, pairs.values()))), names, '"' in pairs, "’" in pairs)


class Tokens(NamedTuple):
    """Tokens, with their characters counted from the start of their own text."""

    words: Column
    starts: Indices
    ends: Indices
    gaps: NDArray[np.uint8]
    bounds: Indices  # of the texts
    offsets: Indices  # of the sentences


class Room(NamedTuple):
    """Working memory, which holds the tokens afterwards."""

    ids: NDArray[np.int32]
    starts: Indices
    ends: Indices
    gaps: NDArray[np.uint8]
    bounds: Indices
    offsets: Indices
    letters: Codes  # the distinct words, each followed by a line feed
    word_starts: Indices
    slots: NDArray[np.int32]  # a hash table of the words' ids, plus 1
    multiplier: int

    @classmethod
    def of(cls, pieces: int, characters: int, texts: int, spellings: Spellings) -> "Room":
        most = pieces + 1
        starts, ends, offsets, word_starts = np.empty((4, most), np.int64)
        letters = np.empty(characters + most + 2 * len(spellings.names), np.uint32)
        ids, gaps, bounds = np.empty(most, np.int32), np.empty(most, np.uint8), np.empty(texts + 1, np.int64)
        slots = np.empty(2 << most.bit_length(), np.int32)
        return cls(ids, starts, ends, gaps, bounds, offsets, letters, word_starts, slots, _MULTIPLIER)

    def words(self, length: int) -> list[str]:
        return str(self.letters[:length].data, "utf-32-le").split("\n")[:-1]


def placed(text: Text, pieces: Pieces, spellings: Spellings, longest: int) -> Tokens:
    """No sentence gets more than `longest` tokens."""
    room = Room.of(len(pieces), len(text.codes), len(text.firsts) - 1, spellings)
    count, sentences, length = place_tokens(text, pieces, spellings, longest, room)
    words, own = Column(room.words(length), room.ids[:count]), slice(count)
    return Tokens(
        words, room.starts[own], room.ends[own], room.gaps[own], room.bounds, room.offsets[: sentences + 1]
    )


@subkernel
def _spell(text: Text, start: Index, end: Index, spellings: Spellings, opens: bool, word: Codes) -> int:
    """Write a token as the corpus would spell it, and return its length."""
    length = 0
    for place in range(start, end):
        code = text.codes[place]
        if text.traits[place] & KIND > TAIL:
            if _FIRST_SURROGATE <= code <= _LAST_SURROGATE:
                code = _REPLACEMENT
            elif code == _CURLY_APOSTROPHE and spellings.straightens:
                code = _APOSTROPHE
            word[length] = _SPACE if code == _FEED else code
            length += 1
        elif text.traits[place] & KIND <= TAB and word[length - 1] != _SPACE:
            word[length] = _SPACE
            length += 1
    if length == 1:
        if word[0] == _QUOTE and opens and spellings.curls_quotes:
            word[0] = _LEFT_QUOTE
        for k in range(len(spellings.marks)):
            if spellings.marks[k] == word[0]:
                length = spellings.bounds[k + 1] - spellings.bounds[k]
                for place in range(length):
                    word[place] = spellings.names[spellings.bounds[k] + place]
                break
    return length


@inlined
def _home(room: Room, word: Index, length: Index, mask: Index) -> int:
    key = np.int64(0)
    for place in range(room.word_starts[word], room.word_starts[word] + length):
        key = (key + room.letters[place]) * room.multiplier
    return int(mixed(key >> 32, key) & mask)


@subkernel
def _spread(room: Room, count: Index, mask: int) -> None:
    """Put the words into the first mask + 1 slots. Using no more than they need keeps those in the cache."""
    for slot in range(mask + 1):
        room.slots[slot] = 0
    for word in range(count):
        slot = _home(room, word, room.word_starts[word + 1] - room.word_starts[word] - 1, mask)
        while room.slots[slot]:
            slot = (slot + 1) & mask
        room.slots[slot] = word + 1


@subkernel
def _interned(room: Room, count: Index, length: int, mask: int) -> int:
    """Return the id of the word that is written after the `count` known ones. A new one gets `count`."""
    start, slot = room.word_starts[count], _home(room, count, length, mask)
    room.letters[start + length] = _FEED
    while room.slots[slot]:
        known, same = room.word_starts[room.slots[slot] - 1], 0
        while same <= length and room.letters[known + same] == room.letters[start + same]:
            same += 1
        if same > length:
            return int(room.slots[slot] - 1)
        slot = (slot + 1) & mask
    room.slots[slot], room.word_starts[count + 1] = count + 1, start + length + 1
    return int(count)


@kernel
def place_tokens(
    text: Text, pieces: Pieces, spellings: Spellings, longest: int, room: Room
) -> tuple[int, int, int]:
    """Return the numbers of tokens, of sentences and of the words' letters."""
    rolled_loops()
    t = sentences = words = home = first = np.int64(0)
    mask = 0
    room.bounds[0] = room.word_starts[0] = 0
    while first < len(pieces):
        after = first + 1
        while after < len(pieces) and pieces[after, FLAGS] & JOINED:
            after += 1
        start, end, gap = pieces[first, START], pieces[after - 1, END], pieces[first, FLAGS] & GAP
        while text.firsts[home + 1] <= start:
            home += 1
            room.bounds[home] = t
        if pieces[first, FLAGS] & OPENS or t - room.offsets[sentences - 1] == longest:
            room.offsets[sentences] = t
            sentences += 1
        is_followed = after < len(pieces) and not pieces[after, FLAGS] & GAP
        opens = bool(is_followed and (gap != 0 or pieces[first - 1, CLASS] in _OPENERS))
        length = _spell(text, start, end, spellings, opens, room.letters[room.word_starts[words] :])
        if 2 * words >= mask:
            mask = min(max(_GROWTH * (mask + 1), _FEWEST_SLOTS), len(room.slots)) - 1
            _spread(room, words, mask)
        room.ids[t] = _interned(room, words, length, mask)
        words += room.ids[t] == words
        room.starts[t], room.ends[t] = start - text.firsts[home], end - text.firsts[home]
        room.gaps[t] = min(gap, AFTER_LINE)
        t, first = t + 1, after
    for later in range(home + 1, len(room.bounds)):
        room.bounds[later] = t
    room.offsets[sentences] = t
    return int(t), int(sentences), int(room.word_starts[words])
