"""All that a tokeniser has learnt, in one hash table: 32-bit keys, some of them with weights.

A key holds no text, and takes no notice of which digits a number has. Saved models depend on `mixed`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.jit.decorators import Index, inlined
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops

Keys = NDArray[np.uint32]

# What a key stands for. A feature's first part is its template's number, which comes after these.
ENDING, WORD, WORD_START, SHORT_FORM, FEATURES = range(1, 6)
# A weight for each way to cut or join at a place and at the one before it.
WEIGHTS = 4

_MULTIPLIER = 0x2545F491
_LOW_BITS = 0xFFFFFFFF


class KeyTable(NamedTuple):
    """Open addressing. An empty slot has the key 0, and weights of 0."""

    keys: Keys
    weights: NDArray[np.float32]

    @classmethod
    def of(cls, keys: Keys, weights: NDArray[np.float32] | None = None, room: int = 0) -> "KeyTable":
        """The weights of equal keys add up. There is `room` for that many more."""
        slots = 1 << (2 * (len(keys) + room) + 1).bit_length()
        table = cls(np.zeros(slots, np.uint32), np.zeros((slots, WEIGHTS), np.float32))
        given = np.zeros((len(keys), WEIGHTS), np.float32) if weights is None else weights
        _insert(np.ascontiguousarray(keys, np.uint32), np.ascontiguousarray(given, np.float32), table)
        return table

    def entries(self) -> tuple[Keys, NDArray[np.float32]]:
        """The keys in order, and their weights."""
        used = np.flatnonzero(self.keys)
        used = used[self.keys[used].argsort()]
        return self.keys[used], self.weights[used]

    def with_keys(self, more: Keys, room: int = 0) -> "KeyTable":
        keys, weights = self.entries()
        return KeyTable.of(np.append(keys, more), np.pad(weights, ((0, len(more)), (0, 0))), room)


@inlined
def mixed(key: Index, part: Index) -> int:
    """Return the key of a sequence that is one part longer. It is never 0."""
    product = ((np.int64(key) * 31 + np.int64(part)) & _LOW_BITS) * _MULTIPLIER
    return max(int((product ^ product >> 29) & _LOW_BITS), 1)


@inlined
def slot_of(table: KeyTable, key: Index) -> int:
    """Return the slot that has the key, or else the empty one that it would take."""
    mask = len(table.keys) - 1
    slot = np.int64(key) & mask
    while table.keys[slot] != key and table.keys[slot] != 0:
        slot = (slot + 1) & mask
    return int(slot)


@inlined
def has_key(table: KeyTable, key: Index) -> bool:
    return bool(table.keys[slot_of(table, key)] != 0)


@kernel
def _insert(keys: Keys, weights: NDArray[np.float32], table: KeyTable) -> None:
    rolled_loops()
    for k in range(len(keys)):
        if keys[k]:
            slot = slot_of(table, keys[k])
            table.keys[slot] = keys[k]
            for w in range(WEIGHTS):
                table.weights[slot, w] += weights[k, w]
