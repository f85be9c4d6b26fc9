"""Array layouts that every layer shares: rows padded to whole vectors, and runs laid end to end."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Vector = NDArray[np.float64]
Indices = NDArray[np.int64]

LANES = 8
CACHE_LINE = 64
_WORTH_ALIGNING = 2**14  # bytes


def padded(labels: int) -> int:
    """P, the length of a row for L labels."""
    return -(-labels // LANES) * LANES


def aligned(shape: tuple[int, ...], dtype: DTypeLike, zeroed: bool = True) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector straddles two. A small one starts anywhere."""
    size, make = math.prod(shape) * np.dtype(dtype).itemsize, np.zeros if zeroed else np.empty
    if size < _WORTH_ALIGNING:
        return make(shape, dtype)
    memory = make(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % CACHE_LINE)


def for_kernels(values: Any, dtype: DTypeLike) -> NDArray[Any]:
    """A contiguous, writable array. Any other kind would compile a kernel again."""
    array = np.ascontiguousarray(values, dtype)
    return array if array.flags.writeable else array.copy()


def taken_rows(table: NDArray[Any], rows: Indices) -> NDArray[Any]:
    """An aligned copy of some rows."""
    taken = aligned((len(rows), *table.shape[1:]), table.dtype, zeroed=False)
    return np.take(table, rows, axis=0, out=taken, mode="clip")


def is_zero(array: NDArray[Any]) -> bool:
    """Whether no bit is set. Several times as fast as `any` on floats, and untouched zeros take no memory."""
    return not np.ascontiguousarray(array).reshape(-1).view(np.uint8).max(initial=0)


def offsets_of(lengths: Sequence[int] | NDArray[np.integer]) -> NDArray[np.int64]:
    """Where runs of these lengths start when laid end to end, and then their total."""
    if isinstance(lengths, list):
        return np.array([0, *accumulate(lengths)], np.int64)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def rolled(values: NDArray[Any], places: int) -> NDArray[Any]:
    """`np.roll` of a vector by a place or so, several times as fast on one as short as a sentence."""
    return np.concatenate((values[-places:], values[:-places]))


def gather_runs(
    offsets: NDArray[np.int64], runs: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The positions inside the chosen runs, and those runs' offsets once laid end to end."""
    lengths = offsets[runs + 1] - offsets[runs]
    packed = offsets_of(lengths)
    return np.arange(packed[-1]) + np.repeat(offsets[runs] - packed[:-1], lengths), packed


def block_bounds(
    offsets: NDArray[np.int64], tokens_a_block: int, cuts: Indices | None = None
) -> Iterator[tuple[int, int]]:
    """Split sentences into blocks of about this many tokens: the first of each, and one past its last.

    With `cuts`, which rise from 0 to the number of sentences, blocks start only at those.
    """
    if cuts is not None:
        yield from (
            (int(cuts[first]), int(cuts[last])) for first, last in block_bounds(offsets[cuts], tokens_a_block)
        )
        return
    first = 0
    while first < len(offsets) - 2:
        last = max(first + 1, int(offsets.searchsorted(offsets[first] + tokens_a_block, "right")) - 1)
        yield first, last
        first = last
    if first < len(offsets) - 1:
        yield first, first + 1
