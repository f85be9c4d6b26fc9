"""What a piece is part of, beyond its neighbours: an e-mail or web address, or a known word."""

import numpy as np

from crfdm.base.arrays import Indices
from crfdm.data.tokenization.characters import DIGIT, LOWER
from crfdm.data.tokenization.key_table import WORD, WORD_START, Keys, KeyTable, has_key, mixed
from crfdm.data.tokenization.pieces import CLASS, CONTEXT, FLAGS, GAP, SHAPE, TEXT, Pieces
from crfdm.jit.decorators import Index, inlined, subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops

# A piece's CONTEXT describes the place before it. The lowest bits have the pieces of the known word that the
# place lies inside, up to this many.
WORD_LENGTH = 3
ENDS_WORD, STARTS_WORD, IN_ADDRESS = 4, 8, 16
MOST_WORD_PIECES = 24

_AT, _DOT, _COLON, _SLASH = map(ord, "@.:/")
_WWW = (ord("w") * (1_000_003**2 + 1_000_003 + 1)) & 0x7FFFFFFF
_IN_MAILBOX = tuple(map(ord, ".+-_'%"))
_IN_DOMAIN = tuple(map(ord, ".-"))
_ENDS_LINK = tuple(map(ord, "/=#_"))
_NOT_IN_LINK = tuple(map(ord, '"<>'))


@inlined
def _is_word(run: Pieces, p: int) -> bool:
    return bool(run[p, CLASS] == -LOWER or run[p, CLASS] == -DIGIT)


@subkernel
def _link_end(run: Pieces, first: int) -> int:
    """Return the piece after the web address that starts at `first`, or `first` if none does."""
    if first + 2 >= len(run) or run[first, CLASS] != -LOWER:
        return first
    has_scheme = run[first + 1, CLASS] == _COLON and run[first + 2, CLASS] == _SLASH
    if not (has_scheme or (run[first, TEXT] == _WWW and run[first + 1, CLASS] == _DOT)):
        return first
    end = first
    for p in range(first + 2, len(run)):
        if run[p, FLAGS] & GAP:
            break
        if _is_word(run, p) or run[p, CLASS] in _ENDS_LINK:
            end = p + 1
        elif not 0 <= run[p, CLASS] < 128 or run[p, CLASS] in _NOT_IN_LINK:
            break
    return end


@subkernel
def _mark_mail(run: Pieces, at: int) -> None:
    first = end = at
    for p in range(at - 1, -1, -1):
        if run[p + 1, FLAGS] & GAP:
            break
        if _is_word(run, p):
            first = p
        elif run[p, CLASS] not in _IN_MAILBOX:
            break
    has_dot = False
    for p in range(at + 1, len(run)):
        if run[p, FLAGS] & GAP:
            break
        if _is_word(run, p):
            end = p + 1 if has_dot else end
        elif p > at + 1 and run[p, CLASS] in _IN_DOMAIN and run[p - 1, CLASS] != _DOT:
            has_dot |= run[p, CLASS] == _DOT
        else:
            break
    if first < at < end:
        for p in range(first + 1, end):
            run[p, CONTEXT] |= IN_ADDRESS


@inlined
def _grown(key: Index, piece: Pieces) -> int:
    return mixed(mixed(key, piece[TEXT]), piece[SHAPE])


@subkernel
def _known_word_end(run: Pieces, first: int, table: KeyTable) -> int:
    key, end = _grown(np.int64(WORD), run[first]), first + 1
    for p in range(first + 1, min(len(run), first + MOST_WORD_PIECES)):
        if not has_key(table, mixed(key, WORD_START)):
            break
        key = _grown(key, run[p])
        if has_key(table, key):
            end = p + 1
    return end


@subkernel
def mark_context(run: Pieces, table: KeyTable) -> None:
    """Fill CONTEXT for a run of pieces. Words are the longest matches from the left."""
    link_end = word_end = 0
    for p in range(len(run)):
        if p < link_end:
            run[p, CONTEXT] |= IN_ADDRESS
        else:
            link_end = _link_end(run, p)
        if run[p, CLASS] == _AT:
            _mark_mail(run, p)
        if p >= word_end:
            word_end = _known_word_end(run, p, table)
            if word_end > p + 1:
                run[p, CONTEXT] |= STARTS_WORD
                for inner in range(p + 1, word_end):
                    run[inner, CONTEXT] |= min(word_end - p - 1, WORD_LENGTH)
                if word_end < len(run):
                    run[word_end, CONTEXT] |= ENDS_WORD


@kernel
def fill_word_keys(pieces: Pieces, firsts: Indices, afters: Indices, keys: Keys) -> None:
    """Give each piece of some words the key of its word up to there. A word's last has that of the whole."""
    rolled_loops()
    for w in range(len(firsts)):
        key: Index = np.int64(WORD)
        for p in range(firsts[w], afters[w]):
            key = _grown(key, pieces[p])
            keys[p] = key if p == afters[w] - 1 else mixed(key, WORD_START)
