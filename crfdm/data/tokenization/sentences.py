"""The third step of tokenising: where sentences end. In doubt none does, since that could cut an entity."""

from typing import NamedTuple

from crfdm.data.corpus import AFTER_LINE
from crfdm.data.tokenization.characters import (
    BULLET,
    CLOSER,
    DIGIT,
    HELD,
    LOWER,
    PAUSE,
    QUOTE,
    ROLE,
    STOP,
    UPPER,
    WIDE_STOP,
)
from crfdm.data.tokenization.key_table import SHORT_FORM, KeyTable, has_key, mixed
from crfdm.data.tokenization.pieces import (
    AFTER_COLUMN,
    AFTER_PARAGRAPH,
    AFTER_TEXT,
    CLASS,
    CONTEXT,
    END,
    FLAGS,
    GAP,
    JOINED,
    LENGTHS,
    OPENS,
    SHAPE,
    START,
    TEXT,
    Pieces,
    first_kind,
)
from crfdm.jit.decorators import Index, inlined, subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops

# Programs wrap prose at a width between these, in characters. Narrower columns are told by their stops.
_FULL_LINE, _UNWRAPPED_LINE = 50, 135
_LINES_TO_A_STOP = 3
_INITIAL = -(2 * UPPER * LENGTHS + 1)
_DOT, _BRACKET, _COLON, _QUOTING = map(ord, ".):>")


class SentenceEnds(NamedTuple):
    """A gap below `least_gap` ends no sentence by itself, and a paragraph of `unsplit_tokens` stays whole.

    With `abbreviates`, a stop that is joined to its word is an abbreviation's.
    """

    table: KeyTable
    least_gap: int
    unsplit_tokens: int
    abbreviates: bool


@kernel
def short_form_key(pieces: Pieces, stop: int, by_shape: bool) -> int:
    """Return the key of a stop and the piece before it, or of a stop and that piece's shape."""
    key = mixed(mixed(SHORT_FORM, pieces[stop, CLASS]), pieces[stop - 1, SHAPE])
    return mixed(key, 0 if by_shape else pieces[stop - 1, TEXT])


@inlined
def _role(pieces: Pieces, p: Index) -> int:
    return int(pieces[p, FLAGS] & ROLE)


@inlined
def _gap(pieces: Pieces, p: Index) -> int:
    return int(pieces[p, FLAGS] & GAP) if p < len(pieces) else AFTER_PARAGRAPH


@inlined
def _is_small_number(piece: Pieces) -> bool:
    return bool(first_kind(piece) == DIGIT and piece[END] - piece[START] <= 2)


@subkernel
def _is_stop(pieces: Pieces, p: int, ends: SentenceEnds) -> bool:
    role = _role(pieces, p)
    if p == 0 or role not in (STOP, WIDE_STOP):
        return False
    if role == STOP:
        is_attached = ends.abbreviates and pieces[p, FLAGS] & JOINED and _role(pieces, p - 1) != STOP
        is_numbering = _gap(pieces, p - 1) >= AFTER_LINE and _is_small_number(pieces[p - 1])
        if is_attached or is_numbering or pieces[p - 1, SHAPE] == _INITIAL:
            return False
    by_text, by_shape = short_form_key(pieces, p, False), short_form_key(pieces, p, True)
    return not (has_key(ends.table, by_text) or has_key(ends.table, by_shape))


@subkernel
def _line_end(pieces: Pieces, first: int) -> int:
    after = first + 1
    while _gap(pieces, after) < AFTER_LINE:
        after += 1
    return after


@subkernel
def _is_item(line: Pieces) -> bool:
    """Whether a line is one of a list, a form or a table."""
    for p in range(1, len(line)):
        if line[p, FLAGS] & AFTER_COLUMN and _role(line, p - 1) != STOP:
            return True
    if _role(line, 0) == BULLET:
        return bool(line[0, CLASS] == _QUOTING or _gap(line, 1) != 0 or _role(line, 1) == BULLET)
    if len(line) < 3 or _gap(line, 1) or not _gap(line, 2):
        return False
    if _is_small_number(line[0]):
        return line[1, CLASS] in (_DOT, _BRACKET)
    return bool(first_kind(line[0]) == UPPER and line[1, CLASS] == _COLON)


@subkernel
def _is_wrapped(pieces: Pieces, earlier: Index, first: int, ends: SentenceEnds) -> bool:
    """Whether the line from piece `first` goes on with the prose of the line from `earlier`."""
    after = _line_end(pieces, first)
    if _is_item(pieces[first:after]):
        return False
    width = pieces[first - 1, END] - pieces[earlier, START]
    if first_kind(pieces[first]) == LOWER and first - earlier > 1:
        return True
    if width >= _FULL_LINE:
        return bool(width < _UNWRAPPED_LINE)
    next_width = pieces[after - 1, END] - pieces[first, START]
    if next_width >= max(_FULL_LINE, 2 * width) and first_kind(pieces[first]) != LOWER:
        return False  # A heading.
    lines = 0
    for p in range(first + 1, len(pieces)):
        lines += _gap(pieces, p) >= AFTER_LINE
        if lines == _LINES_TO_A_STOP:
            break
        is_last = (
            _role(pieces, p) == WIDE_STOP or _gap(pieces, p + 1) or _role(pieces, p + 1) in (QUOTE, CLOSER)
        )
        if is_last and _is_stop(pieces, p, ends):
            return True
    return False


@subkernel
def _split_paragraph(pieces: Pieces, ends: SentenceEnds) -> None:
    stop, line, is_quoted = 0, 0, False
    for p in range(1, len(pieces)):
        role, gap = _role(pieces, p), _gap(pieces, p)
        kind, cause = first_kind(pieces[p]), -1
        if gap >= AFTER_LINE:
            if ends.least_gap == AFTER_LINE and not _is_wrapped(pieces, line, p, ends):
                cause = 0
            line, is_quoted = p, ends.least_gap == AFTER_LINE and pieces[p, CLASS] == _QUOTING
        elif (
            is_quoted and pieces[p, CLASS] != _QUOTING
        ):  # The marks that quote a mail are no part of its text.
            cause, is_quoted = 0, False
        closes = role == CLOSER or (role == QUOTE and (not gap or p == len(pieces) - 1))
        if stop and not closes and role not in (STOP, WIDE_STOP):
            may_open = gap and kind != LOWER and role != PAUSE and (kind != DIGIT or gap >= AFTER_LINE)
            if cause < 0 and (may_open or _role(pieces, stop) == WIDE_STOP):
                cause = p - stop
        if cause >= 0 and not pieces[p, FLAGS] & (HELD | JOINED):
            pieces[p, FLAGS] |= OPENS
            pieces[p, CONTEXT] = cause
        if not closes:
            stop = p if _is_stop(pieces, p, ends) else 0


@kernel
def end_sentences(pieces: Pieces, ends: SentenceEnds) -> None:
    """Flag each piece that opens a sentence. Its CONTEXT says how far back the stop is, or is 0."""
    rolled_loops()
    first, tokens = 0, 0
    for p in range(1, len(pieces) + 1):
        tokens += not pieces[p - 1, FLAGS] & JOINED
        gap = _gap(pieces, p) if p < len(pieces) else AFTER_TEXT
        if gap == AFTER_TEXT or (gap >= max(ends.least_gap, AFTER_PARAGRAPH) and not pieces[p, FLAGS] & HELD):
            pieces[first, FLAGS] |= OPENS
            pieces[first, CONTEXT] = 0
            if tokens > ends.unsplit_tokens:
                _split_paragraph(pieces[first:p], ends)
            first, tokens = p, 0
