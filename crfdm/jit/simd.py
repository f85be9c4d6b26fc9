"""Explicit vectors for kernels, as LLVM's portable vector types: no instruction set is named.

`Lanes` holds LANES floats of its array's type. It has + - * with other lanes or a number. Rows that
are loaded or stored are contiguous, and a multiple of LANES long. `compiler/vectors.py` has the code.
"""

from typing import Any

from numpy.typing import NDArray

from crfdm.jit.decorators import Index, intrinsic

Lanes = Any
EXP_FLOOR = -70.0


@intrinsic
def rolled_loops() -> None:
    """Call this in a kernel that vectorises only in its callees. It halves the time to compile."""


@intrinsic
def load(row: NDArray[Any], start: Index) -> Lanes:
    """row[start : start + LANES]"""


@intrinsic
def store(row: NDArray[Any], start: Index, lanes: Lanes) -> None:
    """row[start : start + LANES] = lanes, or a number."""


@intrinsic
def prefetch(table: NDArray[Any], row: Index, column: Index) -> None:
    """Start fetching table[row, column] into the cache. A vector has only rows."""


@intrinsic
def maximum(left: Lanes, right: Lanes) -> Lanes:
    """The larger of each pair of lanes."""


@intrinsic
def lane_sum(lanes: Lanes) -> Any:
    """The sum of the lanes."""


@intrinsic
def lane_max(lanes: Lanes) -> Any:
    """The largest of the lanes."""


@intrinsic
def lanes_at_least(lanes: Lanes, bar: Lanes) -> Any:
    """A number whose bit k says whether lane k reaches the bar, which may be a number."""


@intrinsic
def lowest_bit(number: Index) -> int:  # type: ignore[empty-body]
    """The place of the lowest bit that is set."""


@intrinsic
def exp(lanes: Lanes) -> Lanes:
    """e^x for x ≤ 0, and exactly 0 below EXP_FLOOR, which keeps slow denormal numbers away."""
