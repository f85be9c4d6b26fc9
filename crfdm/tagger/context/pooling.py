"""Groups of tokens with equal keys, and the sums and maxima of their rows of numbers."""

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import LANES
from crfdm.jit.decorators import subkernel
from crfdm.jit.rows import add_scaled, copy, fill
from crfdm.jit.simd import load, maximum, rolled_loops, store
from crfdm.tagger.context.words import Hashes

Numbers = NDArray[np.float32]
Counts = NDArray[np.int32]

# Fibonacci hashing: a product with 2⁶⁴/φ has well-mixed high bits.
MIXER = np.int64(-0x61C8864680B583EB)


@subkernel
def find_groups(keys: Hashes, slots: Counts, firsts: Counts, sizes: Counts) -> None:
    """Give each token the first that has its key, and give that one the size of its group.

    There are at least four `slots` for each key. A slot holds one more than a token, or else 0.
    """
    bits = 1
    while 1 << bits < 2 * len(keys):
        bits += 1
    mask = np.uint64((1 << bits) - 1)
    for k in range(1 << bits):
        slots[k] = 0
    for t in range(len(keys)):
        slot = np.uint64(keys[t] * MIXER) >> np.uint64(64 - bits)
        while slots[slot] and keys[np.uint32(slots[slot] - 1)] != keys[t]:
            slot = (slot + np.uint64(1)) & mask
        slots[slot] = slots[slot] or t + 1
        firsts[t], sizes[t] = slots[slot] - 1, 0
        sizes[np.uint32(firsts[t])] += 1


@subkernel
def add_up(rows: Numbers, factors: Numbers, firsts: Counts, wanted: Counts, bit: int, sums: Numbers) -> None:
    """Sum rows times factors over each group whose tokens have a bit of `wanted`, at its first token."""
    rolled_loops()
    for t in range(len(wanted)):
        if wanted[t] >> bit & 1:
            if firsts[t] == t:
                fill(sums[t], 0.0)
            add_scaled(sums[np.uint32(firsts[t])], factors[t], rows[t])


@subkernel
def keep_largest(
    rows: Numbers, firsts: Counts, wanted: Counts, bit: int, largest: Numbers, second: Numbers
) -> None:
    """As `add_up`, for the largest number in each column and the next. No number is negative."""
    rolled_loops()
    for t in range(len(wanted)):
        if not wanted[t] >> bit & 1:
            continue
        own, top, runner_up = rows[t], largest[np.uint32(firsts[t])], second[np.uint32(firsts[t])]
        if firsts[t] == t:
            copy(top, own)
            fill(runner_up, 0.0)
            continue
        for j in range(0, len(own), LANES):
            new, best = load(own, j), load(top, j)
            store(runner_up, j, maximum(load(runner_up, j), maximum(new * -1.0, best * -1.0) * -1.0))
            store(top, j, maximum(new, best))
