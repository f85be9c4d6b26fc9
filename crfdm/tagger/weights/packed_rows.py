"""Attributes' weights in little room: a byte each, only those that matter, and shared by labels' parts.

A row has W = P + H columns: one for each label, and then one for each part that labels share, such as
Case=Acc. Both runs are padded. A label's weight is its own column plus those of its parts. A row with many
weights is kept in full, to be summed as vectors, and any other as a list of entries.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.arrays import LANES, Indices, aligned, offsets_of, padded, taken_rows
from crfdm.base.container import Arrays, Container
from crfdm.data.labels.schemes import Flags
from crfdm.inference.chain.lattice import ScoreArray
from crfdm.jit.decorators import Index, inlined, subkernel
from crfdm.jit.rows import add_rows, fill
from crfdm.jit.simd import load, prefetch, rolled_loops, store

FULL = -1  # in place of a row's number of entries
# Up to this width a row is one cache line, which is quicker to add than any list.
_ALWAYS_FULL = 64
# Adding one entry takes about as long as adding this many columns of a full row.
COLUMNS_AN_ENTRY = 16
LARGEST_BYTE = 127
_NEARLY = 1.25
# A row with no weight of more steps than this changes next to no label, and is dropped.
_FAINT = 2
_NUMBERS_A_BLOCK = 2**16
_ROWS_A_SUM = 64
_TOKENS_AHEAD = 3


class Parts(NamedTuple):
    """Which labels have which parts, for a vector of LANES labels at a time.

    For each k from starts[v] up to starts[v + 1], lanes[k] marks the labels of vector v that have the part
    in column columns[k].
    """

    starts: Indices
    columns: NDArray[np.uint16]
    lanes: NDArray[np.float32]

    @classmethod
    def of(cls, has_part: Flags) -> "Parts":
        """From a table with a row for each label and a column for each part."""
        (labels, parts), width = has_part.shape, padded(len(has_part))
        table = np.zeros((width, parts), bool)
        table[:labels] = has_part
        vectors = table.reshape(width // LANES, LANES, parts).transpose(0, 2, 1)
        is_used = vectors.any(axis=2)
        lanes = aligned((int(is_used.sum()), LANES), np.float32)
        lanes[...] = vectors[is_used]
        return cls(offsets_of(is_used.sum(axis=1)), (width + np.nonzero(is_used)[1]).astype(np.uint16), lanes)

    @property
    def first_column(self) -> int:
        return (len(self.starts) - 1) * LANES

    def table(self, width: int) -> Flags:
        """(P, H), for rows of this width."""
        vectors = np.zeros((len(self.starts) - 1, width - self.first_column, LANES), bool)
        homes = np.repeat(np.arange(len(vectors)), np.diff(self.starts))
        vectors[homes, self.columns - self.first_column] = self.lanes
        return vectors.transpose(0, 2, 1).reshape(self.first_column, -1)


class PackedRows(NamedTuple):
    """Where spans[a] is (first, count), row a has `count` entries from `first`, or is full[first] if FULL.

    With no spans at all, row a is full[a]. A weight is `step` times its number: a byte in a finished model,
    and a float32 in training.
    """

    full: NDArray[Any]  # (F, W)
    spans: NDArray[np.int32]
    columns: NDArray[np.uint16]
    values: NDArray[Any]
    parts: Parts
    step: float

    @classmethod
    def of(cls, table: ScoreArray, labels: int) -> "PackedRows":
        """The rows of a plain table, as they are."""
        nothing = np.empty((0, 2), np.int32), np.empty(0, np.uint16), np.empty(0, np.float32)
        return cls(table, *nothing, Parts.of(np.zeros((labels, 0), bool)), 1.0)

    @property
    def size(self) -> int:
        return len(self.spans) or len(self.full)

    def rounded(self, step: float = 0.0) -> "PackedRows":
        """These float32 rows as bytes, each in the form that is quicker to add.

        An earlier model's `step` stays if it nearly fits, so that its weights are not rounded twice.
        """
        top = max(max(array.max(initial=0), -array.min(initial=0)) for array in (self.full, self.values))
        fitting = max(float(top), 1e-6) / LARGEST_BYTE
        step = step if step / _NEARLY <= fitting <= step * _NEARLY else fitting
        full, width = _as_bytes(self.full, step), self.full.shape[1]
        is_strong = _any_in_rows((full.view(np.uint8) + np.uint8(_FAINT)) > 2 * _FAINT)
        if width <= _ALWAYS_FULL and not len(self.spans):
            full[~is_strong] = 0
            return self._replace(full=full, values=np.empty(0, np.int8), step=step)
        is_full = self.spans[:, 1] == FULL if len(self.spans) else np.ones(len(full), bool)
        owners = np.flatnonzero(is_full)
        stays_full = is_strong & (np.count_nonzero(full, axis=1) * COLUMNS_AN_ENTRY > width)
        thinned = np.flatnonzero(is_strong & ~stays_full)
        places, thinned_columns = np.nonzero(full[thinned])
        # Every entry's row, column and byte: those that were listed, and those of rows that now will be.
        rows = np.repeat(np.arange(len(self.spans)), self.spans[:, 1].clip(0))
        values = _as_bytes(self.values[:, None], step)[:, 0]
        is_row_strong = np.zeros(self.size, bool)
        is_row_strong[rows[np.abs(values) > _FAINT]] = True
        kept = is_row_strong[rows] & (values != 0)
        rows = np.concatenate([rows[kept], owners[thinned[places]]])
        order = np.argsort(rows, kind="stable")
        return PackedRows(
            taken_rows(full, np.flatnonzero(stays_full)),
            spans_of(np.bincount(rows, minlength=self.size), owners[stays_full]),
            np.concatenate([self.columns[kept], thinned_columns.astype(np.uint16)])[order],
            np.concatenate([values[kept], full[thinned[places], thinned_columns]])[order],
            self.parts,
            step,
        )

    def is_used(self) -> Flags:
        """Which rows have any weight."""
        return self.spans[:, 1] != 0 if len(self.spans) else _any_in_rows(self.full)

    def cleared(self, is_cleared: Flags) -> "PackedRows":
        """With no weights in some rows."""
        name = "spans" if len(self.spans) else "full"
        array = getattr(self, name).copy()
        array[is_cleared] = 0
        return self._replace(**{name: array})

    def taken(self, rows: Indices) -> "PackedRows":
        """Return these rows in this order, with no trace of the others or of the old order."""
        if not len(self.spans):
            return self._replace(full=taken_rows(self.full, rows))
        firsts, counts = self.spans[rows].T
        owners, lengths = np.flatnonzero(counts == FULL), counts.clip(0)
        entries = np.arange(lengths.sum()) + np.repeat(firsts - offsets_of(lengths)[:-1], lengths)
        full, spans = taken_rows(self.full, firsts[owners]), spans_of(lengths, owners)
        return self._replace(
            full=full, spans=spans, columns=self.columns[entries], values=self.values[entries]
        )

    def table(self, rows: NDArray[np.integer] | None = None) -> NDArray[np.float32]:
        """The labels' weights in the chosen rows, or in all, as a plain table."""
        rows = np.arange(self.size) if rows is None else rows
        table = aligned((len(rows), self.parts.first_column), np.float32)
        has_part = self.parts.table(self.full.shape[1]).T.astype(np.float32)
        for block in _blocks(len(rows), table.shape[1]):
            own, shared = np.split(self._columns(rows[block]), [table.shape[1]], axis=1)
            np.multiply(own + shared @ has_part if len(has_part) else own, self.step, out=table[block])
        return table

    def _columns(self, rows: NDArray[np.integer]) -> NDArray[np.float32]:
        if not len(self.spans):
            return self.full[rows].astype(np.float32)
        numbers = np.zeros((len(rows), self.full.shape[1]), np.float32)
        firsts, counts = self.spans[rows].T
        numbers[counts == FULL] = self.full[firsts[counts == FULL]]
        counts = counts.clip(0)
        homes = np.repeat(np.arange(len(rows)), counts)
        entries = np.arange(len(homes)) + (firsts - offsets_of(counts)[:-1])[homes]
        numbers[homes, self.columns[entries]] = self.values[entries]
        return numbers

    def to_arrays(self) -> Arrays:
        arrays = {f"packed.{name}": getattr(self, name) for name in ("full", "spans", "columns", "values")}
        return arrays | {"packed.parts": self.parts.table(self.full.shape[1])}

    @classmethod
    def from_container(cls, container: Container, attributes: int, width: int) -> "PackedRows":
        has_part = container.array("packed.parts", bool, width, None).view(np.uint8) != 0
        values = container.array("packed.values", np.int8, None)
        rows = cls(
            container.array("packed.full", np.int8, None, width + padded(has_part.shape[1])),
            container.array("packed.spans", np.int32, None, 2),
            container.array("packed.columns", np.uint16, len(values)),
            values,
            Parts.of(has_part),
            float(container.metadata["weight_step"]),
        )
        if rows.size != attributes or not 0 < rows.step * LARGEST_BYTE < limits.WEIGHT_SIZE:
            raise ValueError("its packed weights do not fit its features")
        rows.check()
        return rows

    def check(self) -> None:
        """Check every index that a kernel will follow."""
        firsts, counts = self.spans.T
        is_full = counts == FULL
        if (
            min(firsts.min(initial=0), counts.min(initial=0) - FULL) < 0
            or (firsts[is_full] >= len(self.full)).any()
            or (firsts + counts.astype(np.int64))[~is_full].max(initial=0) > len(self.values)
            or self.columns.max(initial=0) >= self.full.shape[1]
        ):
            raise ValueError("its packed weights are inconsistent")


def spans_of(counts: Indices, full_rows: Indices) -> NDArray[np.int32]:
    """Those of rows whose entries lie end to end, and of full rows, which have none, in their order."""
    spans = np.column_stack([offsets_of(counts)[:-1], counts]).astype(np.int32)
    spans[full_rows, 0], spans[full_rows, 1] = np.arange(len(full_rows)), FULL
    return spans


def _blocks(rows: int, width: int) -> list[slice]:
    """Runs of rows whose temporary arrays stay in the cache."""
    count = max(_NUMBERS_A_BLOCK // width, 1)
    return [slice(first, first + count) for first in range(0, rows, count)]


def _as_bytes(table: ScoreArray, step: float) -> NDArray[np.int8]:
    numbers = aligned(table.shape, np.int8, zeroed=False)
    for block in _blocks(*table.shape):
        numbers[block] = np.rint(table[block] * np.float32(1 / step)).clip(-LARGEST_BYTE, LARGEST_BYTE)
    return numbers


def _any_in_rows(table: NDArray[Any]) -> Flags:
    """`any` along padded rows of bytes, eight at a time: numpy is slow along a short axis."""
    words = table.view(np.uint64)
    if table.shape[1] > _ALWAYS_FULL:
        return np.asarray(words.any(axis=1))
    found = np.zeros(len(table), np.uint64)
    for column in words.T:
        found |= column
    return np.asarray(found != 0)


class Sums(NamedTuple):
    """One thread's working memory: a token's W columns, and the full rows that are still to be added."""

    columns: NDArray[np.float32]
    rows: NDArray[np.int32]
    factors: NDArray[np.float32]

    @classmethod
    def for_rows(cls, packed: PackedRows) -> "Sums":
        columns = aligned(packed.full.shape[1:], np.float32, zeroed=False)
        return cls(columns, np.empty(_ROWS_A_SUM, np.int32), np.empty(_ROWS_A_SUM, np.float32))


@inlined
def _prefetch_rows(packed: PackedRows, ids: NDArray[np.int32], first: int, after: int) -> None:
    for k in range(first, after):
        row = ids[np.uint64(k)]
        if len(packed.spans):
            prefetch(packed.spans, row, 0)
        else:
            prefetch(packed.full, row, 0)
            prefetch(packed.full, row, packed.full.shape[1] - 1)


@inlined
def _add_mixed_rows(
    ids: NDArray[np.int32], values: NDArray[np.float32], begin: Any, end: Any, packed: PackedRows, sums: Sums
) -> None:
    """Listed rows are added as they come. Full ones are gathered, and added together."""
    for first in range(begin, end, _ROWS_A_SUM):
        size = np.uint64(0)
        for k in range(np.uint64(first), np.uint64(min(first + _ROWS_A_SUM, end))):
            row, factor = np.uint32(ids[k]), values[k] if len(values) else np.float32(1)
            if len(packed.spans):
                row, count = np.uint32(packed.spans[row, 0]), packed.spans[row, 1]
                if count != FULL:
                    for entry in range(np.uint64(row), np.uint64(row + count)):
                        sums.columns[packed.columns[entry]] += np.float32(packed.values[entry]) * factor
                    continue
            sums.rows[size], sums.factors[size] = row, factor
            size += np.uint64(1)
        add_rows(sums.columns, sums.factors, packed.full, sums.rows, size)


@subkernel
def add_packed_rows(
    rows: tuple[Indices, NDArray[np.int32], NDArray[np.float32]],
    start: Index,
    packed: PackedRows,
    sums: Sums,
    unary: ScoreArray,
) -> None:
    """Add their attributes' weights to the scores of len(unary) tokens from `start`."""
    rolled_loops()
    starts, ids, values = rows
    parts, columns, step = packed.parts, sums.columns, np.float32(packed.step)
    for t in range(len(unary) if len(starts) else 0):
        token, scores = start + t, unary[t]
        if token + _TOKENS_AHEAD + 1 < len(starts):
            _prefetch_rows(packed, ids, starts[token + _TOKENS_AHEAD], starts[token + _TOKENS_AHEAD + 1])
        fill(columns, 0.0)
        if len(packed.spans) or len(values):
            _add_mixed_rows(ids, values, starts[token], starts[token + 1], packed, sums)
        else:
            add_rows(columns, None, packed.full, ids[starts[token] :], starts[token + 1] - starts[token])
        for vector in range(len(parts.starts) - 1):
            total = load(columns, vector * LANES)
            for k in range(np.uint64(parts.starts[vector]), np.uint64(parts.starts[vector + 1])):
                total = load(parts.lanes[k], 0) * columns[parts.columns[k]] + total
            store(scores, vector * LANES, total * step + load(scores, vector * LANES))
