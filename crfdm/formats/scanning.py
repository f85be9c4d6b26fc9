"""Kernels on the bytes of a column file: split rows into fields, intern them, splice in new text.

Positions are unsigned wherever they index, which spares numba's test for a negative index.
"""

# Comparing with each value in turn compiles faster than `in`.
# ruff: noqa: SIM109

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from crfdm.compiled.options import kernel
from crfdm.formats.corpus import Column, offsets_of

Bytes = NDArray[np.uint8]
Positions = NDArray[np.int32]

TAB, LF, CR, SPACE, HASH, DASH, EQUALS = b"\t\n\r #-="
DOCSTART = b"-DOCSTART-"
_DOCSTART = np.frombuffer(DOCSTART, np.uint8)

# Ids follow first appearance, so the seed changes no result. It keeps a file from forcing collisions.
_HASH_SEED = secrets.randbits(62) | 1


class Syntax(NamedTuple):
    """What a row looks like."""

    width: int
    tabs_only: bool = False  # a space inside a field belongs to it
    markup: bool = True  # comments and -DOCSTART- lines are not rows
    extra_fields: bool = False  # a row may be wider than `width`


class Rows(NamedTuple):
    """Row r has field k of those wanted at data[starts[k, r]:ends[k, r]], and stops at stops[r].

    `lines` count from 0. Sentence s is rows offsets[s] to offsets[s + 1].
    """

    starts: Positions
    ends: Positions
    stops: Positions
    lines: Positions
    offsets: NDArray[np.int64]


class Misfit(NamedTuple):
    """A row of the wrong width."""

    line: int
    start: int
    width: int


def split_rows(data: bytes, start: int, syntax: Syntax, wanted: Sequence[int]) -> tuple[Rows, Misfit | None]:
    """Find the rows from `start` on, up to the first misfit. `data` ends with a line end."""
    if data[-1:] not in (b"\n", b"\r") or not 0 <= start <= len(data) < 2**31:
        raise ValueError("split_rows needs whole lines, and a start among them")
    # Each field takes at least two bytes. Pages that no row reaches are never touched.
    room = len(data) // (2 * syntax.width) + 2
    slots = np.full(syntax.width, -1, np.int32)
    slots[list(wanted)] = range(len(wanted))
    starts, ends = np.empty((2, len(wanted), room), np.int32)
    stops, lines = np.empty((2, room), np.int32)
    offsets = np.zeros(room, np.int64)
    count, sentences, *misfit = _split(
        _codes(data), start, *syntax[1:], slots, starts, ends, stops, lines, offsets
    )
    rows = Rows(
        starts[:, :count], ends[:, :count], stops[:count], lines[:count], offsets[: sentences + 1].copy()
    )
    return rows, Misfit(*misfit) if misfit[0] >= 0 else None


def intern_spans(data: bytes, starts: Positions, ends: Positions) -> Column:
    """The column of data[starts[t]:ends[t]], which hold no line feed, in order of first appearance."""
    _check_spans(data, starts, ends)
    count = len(starts)
    table = np.zeros(1 << (count * 3 // 2).bit_length(), np.int32)
    ids, bounds = np.empty(count, np.int32), np.zeros(count + 1, np.int32)
    pool = np.empty(len(data) + count, np.uint8)
    used = _intern(_codes(data), _plain(starts), _plain(ends), _HASH_SEED, table, pool, bounds, ids)
    return Column(pool[:used].tobytes().decode(errors="surrogateescape").split("\n")[:-1], ids)


def splice(data: bytes, starts: Positions, ends: Positions, pieces: list[bytes], ids: Positions) -> bytes:
    """`data` with pieces[ids[e]] in place of each data[starts[e]:ends[e]]."""
    _check_spans(data, starts, ends)
    if len(ids) != len(starts) or (len(ids) and not 0 <= ids.min() <= ids.max() < len(pieces)):
        raise ValueError("each span needs the id of one piece")
    bounds = offsets_of([len(piece) for piece in pieces])
    out = np.empty(len(data) + int(np.diff(bounds).take(ids).sum()), np.uint8)
    used = _splice(
        _codes(data), _plain(starts), _plain(ends), _codes(b"".join(pieces)), bounds, _plain(ids), out
    )
    return out[:used].tobytes()


def _codes(data: bytes) -> Bytes:
    return np.frombuffer(data, np.uint8)


def _plain(positions: NDArray[np.integer]) -> Positions:
    return np.require(positions, np.int32, "CW")


def _check_spans(data: bytes, starts: Positions, ends: Positions) -> None:
    if len(starts) and not (
        starts[0] >= 0
        and ends[-1] <= len(data)
        and (starts <= ends).all()
        and (ends[:-1] <= starts[1:]).all()
    ):
        raise ValueError("spans must lie in the data, in order and apart")


@kernel
def _split(
    data: Bytes,
    position: int,
    tabs_only: bool,
    markup: bool,
    extra_fields: bool,
    slots: Positions,
    starts: Positions,
    ends: Positions,
    stops: Positions,
    lines: Positions,
    offsets: NDArray[np.int64],
) -> tuple[int, int, int, int, int]:
    """Return the numbers of rows and sentences, then a `Misfit`'s fields, whose line is -1 for none.

    The line end that closes `data` stops every inner loop.
    """
    size, width = len(data), len(slots)
    row = sentences = line = 0
    while position < size:
        at_top = row == offsets[sentences]
        # Joining files with `cat` leaves a byte order mark at the top of a sentence.
        if at_top and markup and data[position] == 0xEF and position + 3 < size:
            marked = data[position + 1] == 0xBB and data[position + 2] == 0xBF
            position += 3 * (marked and data[position + 3] != TAB and data[position + 3] != SPACE)
        code = data[uint64(position)]
        while code == SPACE or code == TAB:
            position += 1
            code = data[uint64(position)]
        first = stop = position
        fields = 0
        while code != LF and code != CR:
            begin = position
            while True:
                while code > SPACE or not (code == SPACE or code == TAB or code == LF or code == CR):
                    position += 1
                    code = data[uint64(position)]
                stop = position
                separated = not tabs_only
                while code == SPACE or code == TAB:
                    separated |= code == TAB
                    position += 1
                    code = data[uint64(position)]
                if separated or code == LF or code == CR:
                    break
            slot = slots[uint64(fields)] if fields < width else -1
            if slot >= 0:
                starts[uint64(slot), uint64(row)] = begin
                ends[uint64(slot), uint64(row)] = stop
            fields += 1

        boundary, comment = fields == 0, False
        lead = data[uint64(first)]
        if markup and lead == DASH:
            matched = 0
            while matched < len(_DOCSTART) and data[first + matched] == _DOCSTART[matched]:
                matched += 1
            boundary = matched == len(_DOCSTART) and data[first + matched] <= SPACE
        elif markup and lead == HASH and at_top:
            # `# key = value` is a comment whatever its width. Otherwise its shape decides, but
            # `#launch` short of one field is more likely a row that lost its label.
            spaced = data[first + 1] == SPACE and first + 1 < stop
            gaps = 0
            assigns = keyed = False
            for index in range(first + 1, stop):
                if data[index] == EQUALS:
                    assigns = True
                    keyed |= gaps == 2 and data[index - 1] == SPACE
                gaps += data[index] == SPACE
            short_row = fields == width - 1 and data[first + 1] > HASH and not assigns
            comment = (spaced and (keyed or fields == 1)) or (fields != width and not short_row)

        if boundary:
            sentences += not at_top
            offsets[sentences] = row
        elif not comment:
            if fields < width or (fields > width and not extra_fields):
                return row, sentences, line, first, fields
            stops[uint64(row)] = stop
            lines[uint64(row)] = line
            row += 1
        position += 1
        if code == CR and position < size and data[position] == LF:
            position += 1
        line += 1
    sentences += row > offsets[sentences]
    offsets[sentences] = row
    return row, sentences, -1, 0, 0


@kernel
def _intern(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    seed: int,
    table: Positions,
    pool: Bytes,
    bounds: Positions,
    ids: Positions,
) -> int:
    """Number the distinct spans, and return how much of `pool` holds them, each closed by a line feed.

    Value v is pool[bounds[v]:bounds[v + 1] - 1]. `table` is open-addressed, and holds v + 1 or 0.
    """
    mask = len(table) - 1
    distinct = 0
    for token in range(len(starts)):
        start = np.int64(starts[token])
        length = ends[token] - start
        digest = uint64(seed)
        for index in range(length):
            digest = (digest ^ data[uint64(start + index)]) * uint64(0x9E3779B97F4A7C15)
        cell = np.int64(digest >> uint64(32))
        while True:
            cell &= mask
            value = table[uint64(cell)] - 1
            if value < 0:
                value = distinct
                distinct += 1
                table[cell] = distinct
                kept = np.int64(bounds[value])
                for index in range(length):
                    pool[uint64(kept + index)] = data[uint64(start + index)]
                pool[kept + length] = LF
                bounds[distinct] = kept + length + 1
                break
            kept = np.int64(bounds[uint64(value)])
            if bounds[uint64(value + 1)] - kept == length + 1:
                index = 0
                while index < length and pool[uint64(kept + index)] == data[uint64(start + index)]:
                    index += 1
                if index == length:
                    break
            cell += 1
        ids[token] = value
    return bounds[distinct]


@kernel
def _splice(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    pool: Bytes,
    bounds: NDArray[np.int64],
    ids: Positions,
    out: Bytes,
) -> int:
    """Return how much of `out` is filled. Piece p is pool[bounds[p]:bounds[p + 1]]."""
    taken = filled = 0
    for edit in range(len(starts)):
        for index in range(taken, starts[edit]):
            out[uint64(filled)] = data[uint64(index)]
            filled += 1
        for index in range(bounds[uint64(ids[edit])], bounds[uint64(ids[edit] + 1)]):
            out[uint64(filled)] = pool[uint64(index)]
            filled += 1
        taken = ends[edit]
    for index in range(taken, len(data)):
        out[uint64(filled)] = data[uint64(index)]
        filled += 1
    return filled
