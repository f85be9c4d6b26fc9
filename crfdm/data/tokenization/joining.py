"""The second step of tokenising: a small chain decides which pieces that touch are one token.

Let y[p] be 1 if piece p is joined to the one before it. A run of pieces with no gap in it scores

    Σ_p Σ_f weights[f(p), 2·y[p-1] + y[p]]

over the features f of each place, which see three pieces on either side. The best y is found by Viterbi.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices
from crfdm.data.corpus import AFTER_SPACE
from crfdm.data.tokenization.characters import CUT
from crfdm.data.tokenization.context import ENDS_WORD, IN_ADDRESS, STARTS_WORD, WORD_LENGTH, mark_context
from crfdm.data.tokenization.key_table import FEATURES, WEIGHTS, KeyTable, mixed, slot_of
from crfdm.data.tokenization.pieces import CLASS, CONTEXT, FLAGS, GAP, IS_ENDING, JOINED, SHAPE, TEXT, Pieces
from crfdm.jit.decorators import Index, inlined, subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops

# Where the chain decides: at no place, only before a known ending, or at every place. Elsewhere pieces are
# all joined under BLANKS, and all apart under ATOMS. PHRASES may also join across a space, as in Vietnamese.
BLANKS, ATOMS, WORDS, PHRASES = range(4)

# A feature reads the class, shape or text of some pieces on either side of the bar. Saved models depend on
# the order, so a new one goes at the end.
# fmt: off
TEMPLATES = (
    "|", "c|", "|c", "|cc", "c|c", "cc|c", "c|cc", "cc|cc",
    "s|s", "ss|s", "s|ss", "sss|s", "ss|ss", "s|sss",
    "t|", "|t", "t.|", "|.t", "t|t", "tt|", "|tt", "tt|t", "t|tt", "ttt|", "|ttt", "tt|tt",
    "t|cc", "cc|t",
    "address", "word", "word length", "word edges",
)
# fmt: on
_CONTEXTS = {
    "address": IN_ADDRESS,
    "word": -1,
    "word length": WORD_LENGTH,
    "word edges": ENDS_WORD | STARTS_WORD,
}
_REACH = 3
_SPACED = 1000  # A place with a space has features of its own.
_VIEWS = {".": 0, "c": CLASS, "s": SHAPE, "t": TEXT}
FORBIDDEN = -1e4


def _template_row(template: str) -> list[int]:
    left, _, right = ("|" if template in _CONTEXTS else template).partition("|")
    return [
        *map(_VIEWS.__getitem__, left.rjust(_REACH, ".") + right.ljust(_REACH, ".")),
        _CONTEXTS.get(template, 0),
    ]


class Chain(NamedTuple):
    """`templates` have a column of pieces for each place in reach, and then bits of CONTEXT."""

    table: KeyTable
    unit: int
    templates: Indices = np.array(list(map(_template_row, TEMPLATES)), np.int64)


@kernel
def feature_key(run: Pieces, p: int, templates: Indices, number: int) -> int:
    """Return the key of one feature of the place before piece p, or 0 if the place does not have it."""
    rolled_loops()
    key, bits = FEATURES + number + _SPACED * (run[p, FLAGS] & GAP), templates[number, 2 * _REACH]
    if bits:
        found = min(run[p, CONTEXT] & WORD_LENGTH, 1) if bits < 0 else run[p, CONTEXT] & bits
        return mixed(key, found) if found else 0
    key = mixed(key, 0)
    for k in range(2 * _REACH):
        if templates[number, k]:
            other = p - _REACH + k
            key = mixed(key, run[other, templates[number, k]] if 0 <= other < len(run) else 0)
    return int(key)


@inlined
def is_open(piece: Pieces, unit: Index) -> bool:
    """Whether the chain decides the place before a piece."""
    may_join = unit >= WORDS or (unit == ATOMS and piece[FLAGS] & IS_ENDING != 0)
    return bool(may_join and not piece[FLAGS] & CUT)


@subkernel
def next_run(pieces: Pieces, first: Index, unit: int) -> tuple[Index, bool]:
    """Return the end of the run that starts at `first`, and whether the chain has anything to decide."""
    after, any_open = first + 1, False
    while after < len(pieces) and pieces[after, FLAGS] & GAP <= (unit == PHRASES) * AFTER_SPACE:
        any_open |= is_open(pieces[after], unit)
        after += 1
    return after, any_open


@subkernel
def score_run(run: Pieces, chain: Chain, scores: NDArray[np.float32]) -> None:
    """Fill a row of scores for the place before each piece but the first."""
    for p in range(1, len(run)):
        is_free = is_open(run[p], chain.unit)
        for w in range(WEIGHTS):
            scores[p, w] = 0 if is_free or w % 2 == 0 else FORBIDDEN
        for number in range(len(chain.templates) if is_free else 0):
            slot = slot_of(chain.table, feature_key(run, p, chain.templates, number))
            for w in range(WEIGHTS if chain.table.keys[slot] else 0):
                scores[p, w] += chain.table.weights[slot, w]


@subkernel
def _join_best(run: Pieces, scores: NDArray[np.float32]) -> None:
    """Run Viterbi. A used row of scores holds the best earlier choice for each of its own two."""
    apart, together = 0.0, FORBIDDEN
    for p in range(1, len(run)):
        cuts = apart + scores[p, 0], together + scores[p, 2]
        joins = apart + scores[p, 1], together + scores[p, 3]
        scores[p, 0], scores[p, 1] = cuts[1] > cuts[0], joins[1] > joins[0]
        apart, together = max(cuts[0], cuts[1]), max(joins[0], joins[1])
    choice = np.int64(together > apart)
    for p in range(len(run) - 1, 0, -1):
        run[p, FLAGS] |= JOINED * choice
        choice = np.int64(scores[p, choice])


@kernel
def join_pieces(pieces: Pieces, chain: Chain, scores: NDArray[np.float32]) -> None:
    """Flag each piece that goes on with the token before it. `scores` is room for a row a piece."""
    rolled_loops()
    first: Index = np.int64(0)
    while first < len(pieces):
        after, any_open = next_run(pieces, first, chain.unit)
        run = pieces[first:after]
        if any_open:
            mark_context(run, chain.table)
            score_run(run, chain, scores)
            _join_best(run, scores)
        elif chain.unit == BLANKS:
            for p in range(1, len(run)):
                run[p, FLAGS] |= 0 if run[p, FLAGS] & CUT else JOINED
        first = after
