"""The first step of tokenising, which needs no guess: text becomes pieces, each with the gap before it.

A piece is a run of letters, a run of digits, or any other character. Marks stay with their character, and
a capital after a small letter starts a new piece. Every token is one or more whole pieces.
"""

import numpy as np
from numpy.typing import NDArray

from crfdm.data.corpus import AFTER_LINE, AFTER_SPACE
from crfdm.data.tokenization.characters import (
    BORDER,
    CASELESS,
    CUT,
    DIGIT,
    FLAG,
    FOLD_SHIFT,
    HELD,
    INVISIBLE,
    JOINER,
    KIND,
    LINE,
    LOWER,
    MARK,
    OTHER,
    PARAGRAPH,
    ROLE,
    TAB,
    TAIL,
    UPPER,
    Traits,
)
from crfdm.data.tokenization.key_table import ENDING, KeyTable, has_key, mixed
from crfdm.jit.decorators import Index, inlined, subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops

Pieces = NDArray[np.int32]

# A piece's row. Its class is its mark of punctuation, or else its kind of character, negated. Its shape
# adds case and length to that, and its text is a hash. `joining.py` fills CONTEXT.
START, END, CLASS, SHAPE, TEXT, FLAGS, CONTEXT = range(7)
# The flags have the gap, the first character's ROLE, CUT and HELD, and these.
GAP = 7
AFTER_PARAGRAPH, AFTER_TEXT = AFTER_LINE + 1, AFTER_LINE + 2
AFTER_COLUMN, IS_ENDING, JOINED, OPENS = (1 << bit for bit in range(10, 14))

LONGEST_ENDING = 4
LENGTHS = 8  # A shape, negated, is its length plus a multiple of this.
_LONGEST_SHAPE = 6
_COLUMN_BLANKS = 3
_HYPHEN, _SOFT_HYPHEN, _RETURN, _FEED = map(ord, "-\xad\r\n")
_AMPERSAND = tuple(map(ord, "&amp;"))


def pieces_of(traits: Traits, apart: int, table: KeyTable) -> Pieces:
    """Cut a text. Each character is a piece if its kind's bit is in `apart`, and so is a known ending.

    The traits of what a reader passes over are changed.
    """
    pieces = np.empty((len(traits) // 3 + 64, CONTEXT + 1), np.int32)
    count = find_pieces(traits, apart, table, pieces)
    if count > len(pieces):
        pieces = np.empty((count, CONTEXT + 1), np.int32)
        find_pieces(traits, apart, table, pieces)
    return pieces[:count]


@inlined
def kind_at(traits: Traits, place: Index) -> int:
    return int(traits[place] & KIND) if 0 <= place < len(traits) else BORDER


@inlined
def _folded(traits: Traits, place: Index) -> int:
    return int(traits[place] >> FOLD_SHIFT) if place < len(traits) else 0


@inlined
def _ends_line(traits: Traits, place: Index) -> bool:
    is_half = _folded(traits, place) == _RETURN and _folded(traits, place + 1) == _FEED
    return kind_at(traits, place) == LINE and not is_half


@subkernel
def _hide(traits: Traits, start: int, end: int, kind: Index) -> None:
    """Give these characters another kind, unless a token must start among them or just after."""
    for place in range(start, end + (kind == INVISIBLE)):
        if traits[place] & CUT:
            return
    for place in range(start, end):
        traits[place] = traits[place] & ~KIND | kind


@subkernel
def _pass_over_markup(traits: Traits) -> None:
    """Hide a hyphen that breaks a word at the end of a line, and the tail of `&amp;`."""
    for place in range(len(traits)):
        code = traits[place] >> FOLD_SHIFT
        if code == _AMPERSAND[0]:
            length = 1
            while length < len(_AMPERSAND) and _folded(traits, place + length) == _AMPERSAND[length]:
                length += 1
            if length == len(_AMPERSAND):
                _hide(traits, place + 1, place + length, TAIL)
        elif code in (_HYPHEN, _SOFT_HYPHEN) and kind_at(traits, place - 1) == LOWER:
            end, lines = place + 1, 0
            while kind_at(traits, end) <= LINE:
                lines += _ends_line(traits, end)
                end += 1
            if lines == 1 and kind_at(traits, end) == LOWER:
                _hide(traits, place, end, INVISIBLE)


@subkernel
def _piece_end(traits: Traits, start: Index, apart: int) -> Index:
    last, end = kind_at(traits, start), start + 1
    in_run = DIGIT <= last <= CASELESS and not apart >> last & 1
    is_emoji = False
    for place in range(start + 1, len(traits)):
        kind = traits[place] & KIND
        if traits[place] & CUT:
            break
        if in_run and (kind == last or (kind == LOWER and last == UPPER)):
            last = kind
        elif kind == INVISIBLE:
            continue
        elif MARK <= kind <= JOINER and not apart >> MARK & 1:
            is_emoji = kind == JOINER and last == OTHER
        elif (is_emoji and kind == OTHER) or (kind == FLAG and last == FLAG):
            last, is_emoji = OTHER, False
        elif kind != TAIL:
            break
        end = place + 1
    return end


@kernel
def ending_key(traits: Traits, start: Index, end: Index) -> int:
    """Return the key of a word's last letters, with any punctuation that follows them."""
    rolled_loops()
    key = mixed(ENDING, _folded(traits, end) if kind_at(traits, end) == OTHER else 0)
    for place in range(end - 1, start - 1, -1):
        key = mixed(key, _folded(traits, place))
    return key


@subkernel
def _ending_start(traits: Traits, start: Index, end: Index, table: KeyTable) -> Index:
    """Return where the longest known ending of a run of letters starts, or else the run's end."""
    found, key = end, ending_key(traits, end, end)
    for place in range(end - 1, max(start, end - 1 - LONGEST_ENDING), -1):
        key = mixed(key, traits[place] >> FOLD_SHIFT)
        if has_key(table, key) and traits[place] & KIND >= UPPER and traits[place - 1] & KIND >= MARK:
            found = place
    return found


@subkernel
def _describe(traits: Traits, start: Index, end: Index, flags: int, piece: Pieces) -> None:
    kind, text = kind_at(traits, start), np.int64(0)
    length = small = 0
    for place in range(start, end):
        own = traits[place] & KIND
        if own > TAIL:
            text = (text * 1_000_003 + (traits[place] >> FOLD_SHIFT)) & 0x7FFFFFFF
            length += own >= DIGIT
            small |= own == LOWER
    piece[START], piece[END], piece[TEXT] = start, end, text
    piece[FLAGS], piece[CONTEXT] = flags | traits[start] & ROLE, 0
    if kind < DIGIT:
        piece[CLASS] = piece[SHAPE] = _folded(traits, start)
    else:
        piece[CLASS] = -LOWER if UPPER <= kind <= CASELESS else -kind
        piece[SHAPE] = -((2 * kind + small) * LENGTHS + min(length, _LONGEST_SHAPE))


@inlined
def first_kind(piece: Pieces) -> int:
    """Return the kind of a piece's first character."""
    return OTHER if piece[SHAPE] >= 0 else int(-piece[SHAPE] // (2 * LENGTHS))


@kernel
def find_pieces(traits: Traits, apart: int, table: KeyTable, pieces: Pieces) -> int:
    """Return the number of pieces, and fill in those that there is room for."""
    rolled_loops()
    _pass_over_markup(traits)
    place: Index = np.int64(0)
    count = blanks = lines = asked = 0
    opens_text = True
    while place < len(traits):
        kind = traits[place] & KIND
        asked |= traits[place] & CUT
        if kind <= INVISIBLE or (kind == JOINER and not apart >> MARK & 1):
            blanks += (kind < INVISIBLE) + _COLUMN_BLANKS * (kind == TAB)
            lines += 2 if kind == PARAGRAPH else _ends_line(traits, place)
            opens_text |= kind == BORDER
            place += 1
            continue
        gap = AFTER_TEXT if opens_text else min(AFTER_SPACE + lines, AFTER_PARAGRAPH) * (blanks > 0)
        flags = gap | asked | traits[place] & HELD | AFTER_COLUMN * (blanks >= _COLUMN_BLANKS and not lines)
        end = _piece_end(traits, place, apart)
        ending = _ending_start(traits, place, end, table) if UPPER <= kind <= CASELESS else end
        if count < len(pieces):
            _describe(traits, place, ending, flags, pieces[count])
        count += 1
        if ending < end:
            if count < len(pieces):
                _describe(traits, ending, end, IS_ENDING | traits[ending] & HELD, pieces[count])
            count += 1
        place, blanks, lines, asked, opens_text = end, 0, 0, 0, False
    return int(count)
