"""Our own code for indices, slices and ranges means what NumPy and Python mean."""

from itertools import product

import numpy as np
import pytest

from crfdm.jit.kernels import kernel

BOUNDS = list(product(range(-6, 7), repeat=2))


@kernel
def read_and_write(table, row, column, start, stop):
    table[row, column] += 100
    part, rows = table[row, start:stop], table[start:]
    total = 0
    for k in range(len(part)):
        total = 3 * total + part[k] + part[-1 - k]
    for k in range(len(rows)):
        total = 3 * total + rows[k][column] + table[:, np.uint8(1)][k]
    return total, part.size, rows.size, len(table[:stop])


@kernel
def count(start, stop):
    total, last = 0, -99
    for last in range(start, stop):
        if last == 1:
            continue
        for k in range(last):
            total = 3 * total + k
    for k in range(stop, start, -2):
        total += k
    return total, last


@pytest.mark.parametrize(
    "arrange", [np.array, np.asfortranarray, lambda table: table.repeat(2, 1)[::-1, ::2]]
)
def test_indices_and_slices(arrange):
    ours, numpys = (arrange(np.arange(12).reshape(3, 4)) for _ in range(2))
    for place, bounds in product([(0, 0), (2, -1), (-3, 3)], BOUNDS):
        assert read_and_write(ours, *place, *bounds) == read_and_write.__wrapped__(numpys, *place, *bounds)
    assert np.array_equal(ours, numpys)


def test_ranges():
    assert [count(*bounds) for bounds in BOUNDS] == [count.__wrapped__(*bounds) for bounds in BOUNDS]
