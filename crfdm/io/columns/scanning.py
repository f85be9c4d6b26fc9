"""Kernels on the bytes of a column file: split rows into fields, intern them, splice in new text.

They move eight bytes at a time, through a view whose element i is bytes i to i + 7 as one little-endian
word. Most fields fit in a word, so no branch depends on their length. Positions are unsigned wherever
they index, which spares numba's test for a negative index.
"""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.data.corpus import Column
from crfdm.jit.kernels import kernel

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]
Positions = NDArray[np.int32]

TAB, LF, CR, SPACE, HASH, DASH, EQUALS = b"\t\n\r #-="
_CAPITAL_A, _CAPITAL_Z, _SMALL_A, _SMALL_Z, _ZERO, _NINE = b"AZaz09"
_DOCSTART, _DOCSTART_END = (uint64(int.from_bytes(part, "little")) for part in (b"-DOCSTAR", b"OCSTART-"))
_BOM = uint64(0xBFBBEF)
_SLACK = 16
_GOLDEN = uint64(0x9E3779B97F4A7C15)
_ONES = uint64(0x0101010101010101)
_HIGH_BITS = uint64(0x8080808080808080)
_ABOVE_SPACE = uint64(0x2121212121212121)

# Ids follow first appearance, so the seed changes no result. It keeps a file from forcing collisions.
_HASH_SEED = int.from_bytes(os.urandom(8)) >> 2 | 1


class Text:
    """Whole lines, with the slack after them that lets a kernel read a word from any position."""

    def __init__(self, data: bytes) -> None:
        if len(data) >= 2**30:
            raise ValueError("positions must fit 32 bits")
        self.size = len(data)
        self.padded = data + b"\n" * _SLACK
        self.codes = np.frombuffer(self.padded, np.uint8)
        self.words = _words(self.padded)


class Syntax(NamedTuple):
    """What a row looks like."""

    width: int
    tabs_only: bool = False  # a space inside a field belongs to it
    markup: bool = True  # comments and -DOCSTART- lines are not rows
    extra_fields: bool = False  # a row may be wider than `width`
    capital_tags: bool = False  # a row's last field starts with a capital, or has no letter or digit


class RowSpans(NamedTuple):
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


def split_rows(
    text: Text, start: int, syntax: Syntax, wanted: Sequence[int]
) -> tuple[RowSpans, Misfit | None]:
    """Find the rows from `start` on, up to the first misfit, and the `wanted` fields in them."""
    if start < 0 or syntax.width < 1:
        raise ValueError("rows start inside the text and have a field")
    # Each field takes at least two bytes. Pages that no row reaches are never touched.
    room = (text.size + 1) // (2 * syntax.width) + 2
    slots = np.full(syntax.width, -1, np.int32)
    slots[list(wanted)] = range(len(wanted))
    starts, ends = np.empty((2, len(wanted), room), np.int32)
    stops, lines, offsets = np.empty((3, room), np.int32)
    count, sentences, *misfit = _split(
        text.codes, text.words, start, *syntax[1:], slots, starts, ends, stops, lines, offsets
    )
    bounds = offsets[: sentences + 1].astype(np.int64)
    rows = RowSpans(starts[:, :count], ends[:, :count], stops[:count], lines[:count], bounds)
    return rows, Misfit(*misfit) if misfit[0] >= 0 else None


def intern_spans(text: Text, starts: Positions, ends: Positions) -> Column:
    """The column of text[starts[t]:ends[t]], which hold no line feed, in order of first appearance."""
    pool, ids = _interned(text, starts, ends)
    return Column(pool.tobytes().decode(errors="surrogateescape").split("\n")[:-1], ids)


def intern_slices(text: str, starts: Indices, ends: Indices) -> Column:
    """As `intern_spans`, for any characters of a string."""
    _, ids = _interned(Text(text.encode("utf-32-le", "surrogatepass")), 4 * starts, 4 * ends)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(ids), prepend=-1))
    return Column(
        list(map(text.__getitem__, map(slice, starts[firsts].tolist(), ends[firsts].tolist()))), ids
    )


def _interned(text: Text, starts: NDArray[Any], ends: NDArray[Any]) -> tuple[Bytes, Positions]:
    _check_spans(text, starts, ends)
    count = len(starts)
    table = np.zeros(1 << (count * 3 // 2).bit_length(), np.int32)
    ids, bounds = np.empty(count, np.int32), np.empty(count + 1, np.int32)
    pool = np.empty(text.size + count + _SLACK, np.uint8)
    used = _intern(text.words, _plain(starts), _plain(ends), _HASH_SEED, table, _words(pool), bounds, ids)
    return pool[:used], ids


def splice(text: Text, starts: Positions, ends: Positions, pieces: list[bytes], ids: Positions) -> bytes:
    """The text with pieces[ids[e]] in place of each text[starts[e]:ends[e]]."""
    _check_spans(text, starts, ends)
    if len(ids) != len(starts) or (len(ids) and not 0 <= ids.min() <= ids.max() < len(pieces)):
        raise ValueError("each span needs the id of one piece")
    bounds = offsets_of([len(piece) for piece in pieces])
    pool = Text(b"".join(pieces))
    longest = int(np.diff(bounds).max(initial=0))
    added = longest * len(ids) if longest <= 64 else int(np.diff(bounds).take(ids).sum())
    out = np.empty(text.size + added + _SLACK, np.uint8)
    edits = _plain(starts), _plain(ends), _plain(ids)
    return out[: _splice(text.words, text.size, *edits, pool.words, bounds, _words(out))].tobytes()


def _words(data: bytes | Bytes) -> Words:
    return np.ndarray(len(data) - 7, "<u8", data, strides=(1,))


def _plain(positions: NDArray[np.integer]) -> Positions:
    return np.require(positions, np.int32, ("C", "W"))


def _check_spans(text: Text, starts: Positions, ends: Positions) -> None:
    inside = not len(starts) or (starts[0] >= 0 and ends[-1] <= text.size)
    if not (
        inside and starts.shape == ends.shape and (starts <= ends).all() and (ends[:-1] <= starts[1:]).all()
    ):
        raise ValueError("spans must lie in the text, in order and apart")


@kernel
def _split(
    data: Bytes,
    words: Words,
    position: int,
    tabs_only: bool,
    markup: bool,
    extra_fields: bool,
    capital_tags: bool,
    slots: Positions,
    starts: Positions,
    ends: Positions,
    stops: Positions,
    lines: Positions,
    offsets: Positions,
) -> tuple[int, int, int, int, int]:
    """Return the numbers of rows and sentences, then a `Misfit`'s fields, whose line is -1 for none.

    The line feeds in the slack stop every inner loop.
    """
    size, width = len(data) - _SLACK, len(slots)
    row = sentences = line = offsets[0] = 0
    while position < size:
        at_top = row == offsets[sentences]
        # Joining files with `cat` leaves a byte order mark at the top of a sentence.
        if at_top and markup and words[uint64(position)] & uint64(0xFFFFFF) == _BOM:
            after = data[uint64(position + 3)]
            position += 3 * ((after != TAB) & (after != SPACE))
        opening, code = position, data[uint64(position)]
        while (code == SPACE) | (code == TAB):
            position += 1
            code = data[uint64(position)]
        first = begin = stop = position
        fields = 0
        while (code != LF) & (code != CR):
            begin = position
            while True:
                # The lowest flag marks the first byte up to a space; multiplying sums the bytes below it.
                word = words[uint64(position)]
                flags = (word - _ABOVE_SPACE) & ~word & _HIGH_BITS
                if not flags:
                    position += 8
                    continue
                below = (flags - uint64(1)) & ~flags & _ONES
                position += np.int64((below * _ONES) >> uint64(56)) - 1  # type: ignore[assignment]
                stop = position
                code = data[uint64(position)]
                separated = False
                while (code == SPACE) | (code == TAB):
                    separated |= (code == TAB) | (not tabs_only)
                    position += 1
                    code = data[uint64(position)]
                if separated | (code == LF) | (code == CR):
                    break
                position += position == stop  # a control character is text
            slot = slots[uint64(fields)] if fields < width else -1
            if slot >= 0:
                starts[uint64(slot), uint64(row)] = begin
                ends[uint64(slot), uint64(row)] = stop
            fields += 1

        boundary, comment = fields == 0, False
        lead = data[uint64(first)]
        if markup and lead == DASH:
            boundary = (words[first] == _DOCSTART) & (words[first + 2] == _DOCSTART_END)
            boundary &= data[first + 10] <= SPACE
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
            # Tagging widens the rows, so a comment may come to have their width, but not their tags.
            if capital_tags and data[first + 1] <= SPACE and not _CAPITAL_A <= data[begin] <= _CAPITAL_Z:
                for index in range(begin, stop):
                    comment |= (_SMALL_A <= data[index] <= _SMALL_Z) | (_ZERO <= data[index] <= _NINE)

        if tabs_only and not (boundary | comment) and fields < width:
            fields = max(fields, _split_at_each_tab(data, opening, stop, slots, starts, ends, row))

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
        if code == CR and data[uint64(position)] == LF:
            position += 1
        line += 1
    sentences += row > offsets[sentences]
    offsets[sentences] = row
    return row, sentences, -1, 0, 0


@kernel
def _split_at_each_tab(
    data: Bytes, begin: int, stop: int, slots: Positions, starts: Positions, ends: Positions, row: int
) -> int:
    """Read a short row again, with spaces between tabs as a field. Return its width, or 0 if it misfits."""
    fields = 0
    for end in range(begin, stop + 1):
        if end == stop or data[end] == TAB:
            if end == begin or fields == len(slots):
                return 0
            low, high = begin, end
            while low < end and data[low] == SPACE:
                low += 1
            while high > low and data[high - 1] == SPACE:
                high -= 1
            if slots[fields] >= 0:
                starts[slots[fields], row] = low if low < end else begin
                ends[slots[fields], row] = high
            fields, begin = fields + 1, end + 1
    return fields if fields == len(slots) else 0


@kernel
def _intern(
    words: Words,
    starts: Positions,
    ends: Positions,
    seed: int,
    table: Positions,
    pool: Words,
    bounds: Positions,
    ids: Positions,
) -> int:
    """Number the distinct spans, and return how many bytes of `pool` hold them, each closed by a line feed.

    Value v starts at byte bounds[v]. `table` is open-addressed, and holds v + 1 or 0. A span is hashed and
    compared as whole words and then a tail, which has up to seven bytes and the line feed.
    """
    mask = len(table) - 1
    distinct = bounds[0] = 0
    for token in range(len(starts)):
        start = np.int64(starts[token])
        length = ends[token] - start
        whole, tail_bits = length & ~7, uint64(8 * (length & 7))
        tail = words[uint64(start + whole)] & ((uint64(1) << tail_bits) - uint64(1)) | uint64(LF) << tail_bits
        digest = (tail ^ uint64(seed)) * _GOLDEN
        index = 0
        while index < whole:
            digest = (digest ^ (digest >> uint64(32)) ^ words[uint64(start + index)]) * _GOLDEN
            index += 8
        cell = np.int64(((digest ^ (digest >> uint64(32))) * _GOLDEN) >> uint64(32))
        while True:
            cell &= mask
            value = table[uint64(cell)] - 1
            kept = np.int64(bounds[uint64(distinct if value < 0 else value)])
            index = 0
            if value < 0:
                while index < whole:
                    pool[uint64(kept + index)] = words[uint64(start + index)]
                    index += 8
                pool[uint64(kept + whole)] = tail
                value = distinct
                distinct += 1
                table[uint64(cell)] = distinct
                bounds[uint64(distinct)] = kept + length + 1
                break
            if bounds[uint64(value + 1)] - kept == length + 1:
                difference = (pool[uint64(kept + whole)] ^ tail) << (uint64(56) - tail_bits)
                while index < whole:
                    difference |= pool[uint64(kept + index)] ^ words[uint64(start + index)]
                    index += 8
                if not difference:
                    break
            cell += 1
        ids[token] = value
    return bounds[uint64(distinct)]


@kernel
def _splice(
    words: Words,
    size: int,
    starts: Positions,
    ends: Positions,
    ids: Positions,
    pool: Words,
    bounds: NDArray[np.int64],
    out: Words,
) -> int:
    """Return how many bytes of `out` are filled. Piece p is bytes bounds[p] to bounds[p + 1] of `pool`.

    Each copy may run over by up to 16 bytes, which the next one overwrites.
    """
    taken = filled = 0
    for edit in range(len(starts) + 1):
        length = (starts[edit] if edit < len(starts) else size) - taken
        index = 0
        while index < length:
            out[uint64(filled + index)] = words[uint64(taken + index)]
            out[uint64(filled + index + 8)] = words[uint64(taken + index + 8)]
            index += 16
        filled += length
        if edit < len(starts):
            piece = bounds[uint64(ids[edit])]
            length = bounds[uint64(ids[edit] + 1)] - piece
            index = 0
            while index < length:
                out[uint64(filled + index)] = pool[uint64(piece + index)]
                index += 8
            filled += length
            taken = ends[edit]
    return filled
