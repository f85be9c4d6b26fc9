"""Rows of scores and weights are padded to whole vectors."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

LANES = 8
CACHE_LINE = 64


def padded(labels: int) -> int:
    """P, the length of a row for L labels."""
    return -(-labels // LANES) * LANES


def aligned(shape: tuple[int, ...], dtype: DTypeLike, zeroed: bool = True) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = (np.zeros if zeroed else np.empty)(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % CACHE_LINE)
