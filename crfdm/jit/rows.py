"""Whole-row operations for kernels. Rows are contiguous and padded to whole vectors.

`add_rows` and `max_rows` are where the chain spends its time: summing a token's weights, and one
step of the forward, backward and Viterbi recursions. `compiler/row_loops.py` has their code.
"""

from typing import Any

from numpy.typing import NDArray

from crfdm.base.arrays import LANES
from crfdm.jit.decorators import Index, Number, inlined, intrinsic
from crfdm.jit.simd import lane_max, lane_sum, load, maximum, store

Row = NDArray[Any]


@intrinsic
def add_rows(out: Row, factors: Row | None, table: Row, rows: Row | None, count: Index) -> None:
    """out += Σ_{k<count} factors[k] · table[rows[k]]. None stands for factors of 1, or rows 0, 1, …

    The table may be of bytes.
    """


@intrinsic
def max_rows(out: Row, shifts: Row, table: Row, rows: Row | None, count: Index) -> None:
    """out = max(out, max_{k<count} shifts[k] + table[rows[k]]). None stands for rows 0, 1, …"""


@inlined
def fill(out: Row, number: float) -> None:
    for j in range(0, len(out), LANES):
        store(out, j, number)


@inlined
def copy(out: Row, row: Row) -> None:
    for j in range(0, len(out), LANES):
        store(out, j, load(row, j))


@inlined
def scale(out: Row, factor: float) -> None:
    for j in range(0, len(out), LANES):
        store(out, j, load(out, j) * factor)


@inlined
def add_scaled(out: Row, factor: Number, row: Row) -> None:
    for j in range(0, len(out), LANES):
        store(out, j, load(row, j) * factor + load(out, j))


@inlined
def largest(row: Row) -> float:
    best = load(row, 0)
    for j in range(LANES, len(row), LANES):
        best = maximum(best, load(row, j))
    return lane_max(best)


@inlined
def dot(left: Row, right: Row) -> float:
    total = load(left, 0) * load(right, 0)
    for j in range(LANES, len(left), LANES):
        total = total + load(left, j) * load(right, j)
    return lane_sum(total)
