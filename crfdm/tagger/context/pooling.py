"""For each token, the sum or the maximum of a row of numbers over the other tokens of its group."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import LANES, Indices
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import load, maximum, rolled_loops, store
from crfdm.tagger.context.words import Hashes

Numbers = NDArray[np.float32]

# Fibonacci hashing: a product with 2⁶⁴/φ has well-mixed high bits.
MIXER = np.int64(-0x61C8864680B583EB)


class KeyGroups(NamedTuple):
    """Tokens with equal keys have the same number, which is below `size`."""

    numbers: Indices
    size: int

    @classmethod
    def of(cls, keys: Hashes) -> "KeyGroups":
        bits, numbers = len(keys).bit_length() + 1, np.empty(len(keys), np.int64)
        return cls(numbers, _number(keys, 64 - bits, np.zeros(1 << bits, np.int32), numbers))

    def of_others(self, rows: Numbers, out: Numbers | None = None, *, largest: bool = False) -> Numbers:
        """`rows` has a padded row for each token, with no negative number. A token alone gets zeros."""
        flat, pooled = rows.reshape(len(self.numbers), -1), np.empty_like(rows) if out is None else out
        running = np.zeros((2, self.size, flat.shape[1]), np.float32)
        _pool(self.numbers, flat, largest, running, pooled.reshape(flat.shape))
        return pooled


@kernel
def _number(keys: Hashes, shift: int, slots: NDArray[np.int32], numbers: Indices) -> int:
    """A slot holds one more than the first token that had its key, or else 0."""
    count, mask = 0, len(slots) - 1
    for t in range(len(keys)):
        slot = ((keys[t] * MIXER) >> shift) & mask
        while slots[slot] and keys[slots[slot] - 1] != keys[t]:
            slot = (slot + 1) & mask
        if slots[slot]:
            numbers[t] = numbers[slots[slot] - 1]
        else:
            slots[slot], numbers[t] = t + 1, count
            count += 1
    return count


@kernel
def _pool(numbers: Indices, rows: Numbers, largest: bool, running: Numbers, pooled: Numbers) -> None:
    """A pass forwards gathers the tokens before each, and a pass backwards those after it."""
    rolled_loops()
    for t in range(len(rows)):
        before, own, result = running[0, numbers[t]], rows[t], pooled[t]
        for j in range(0, len(own), LANES):
            seen, new = load(before, j), load(own, j)
            store(result, j, seen)
            store(before, j, maximum(seen, new) if largest else seen + new)
    for t in range(len(rows) - 1, -1, -1):
        after, own, result = running[1, numbers[t]], rows[t], pooled[t]
        for j in range(0, len(own), LANES):
            seen, new, earlier = load(after, j), load(own, j), load(result, j)
            store(result, j, maximum(seen, earlier) if largest else seen + earlier)
            store(after, j, maximum(seen, new) if largest else seen + new)
