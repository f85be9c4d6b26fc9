"""Attributes and their weight rows, in an open-addressing table.

A slot holds an attribute's code, which is its key with the bits mixed. An attribute that has lost its name
keeps only a fingerprint, the code's upper 32 bits. A key is linear in its string's bytes, so that a string
can be solved for. A fingerprint is not linear, and 2^32 keys share each. Saved models depend on the mix.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices
from crfdm.base.container import Arrays, Container
from crfdm.jit.decorators import inlined, subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import prefetch
from crfdm.tagger.features.strings import Strings

Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_HALF, _FINGERPRINT = np.uint64(32), np.uint64(0xFFFFFFFF00000000)
_CODE, _ROW = 0, 1  # a slot is a code and its row plus one; zero marks an empty slot
_KEYS_AHEAD = 16
_CODES_AT_ONCE = 1 << 14  # Opening a model is the peak of a short run's memory.


class AttributeTable(NamedTuple):
    """Row r is the attribute name_at(r), which is empty if it has only a fingerprint.

    There are 2^n slots, at most half of them full. As in a model file, the empty names of the last `unlisted`
    rows take no room.
    """

    listed: Strings
    slots: Keys
    unlisted: int = 0

    @classmethod
    def of(cls, names: Strings) -> "AttributeTable":
        """The table of distinct names."""
        slots = empty_slots(names.size)
        keys = names.keys()
        if insert_keys(slots, keys, 0, np.empty(len(keys), np.int32)) != names.size:
            raise ValueError("two attributes have the same name")
        return cls(names, slots)

    @classmethod
    def _of_codes(cls, names: Strings, *runs: Keys | NDArray[np.uint32]) -> "AttributeTable":
        """The runs lie end to end. One of 32-bit numbers has fingerprints."""
        size = sum(map(len, runs))
        slots, moved, first = empty_slots(size), 0, 0
        for some in (run[k : k + _CODES_AT_ONCE] for run in runs for k in range(0, len(run), _CODES_AT_ONCE)):
            codes = some if some.dtype == np.uint64 else some.astype(np.uint64) << _HALF
            rows = np.arange(first + 1, first + 1 + len(some), dtype=np.uint64)
            moved, first = moved + _move_slots(np.column_stack([codes, rows]), slots), first + len(some)
        if moved != size:
            raise ValueError("two attributes have the same name")
        return cls(names, slots, size - names.size)

    @property
    def size(self) -> int:
        return self.listed.size + self.unlisted

    @property
    def names(self) -> Strings:
        return self.listed.with_empty(self.unlisted) if self.unlisted else self.listed

    def name_at(self, row: int) -> str:
        """Return one row's name. `names` would copy them all."""
        return self.listed.at(row) if row < self.listed.size else ""

    @property
    def is_named(self) -> Flags:
        return np.diff(self.names.starts) > 1

    def fingerprints(self) -> NDArray[np.uint32]:
        return (self._codes() >> _HALF).astype(np.uint32)

    def _codes(self) -> Keys:
        codes = np.empty(self.size + 1, np.uint64)
        codes[self.slots[:, _ROW].view(np.int64)] = self.slots[:, _CODE]
        return codes[1:]

    def followed_by(self, names: Strings) -> "AttributeTable":
        """Return the table with further rows, for names that it lacks."""
        codes = np.append(self._codes(), _codes_of(names.keys()))
        return self._of_codes(self.names.followed_by(names), codes)

    def taken(self, rows: Indices, keeps_name: Flags | bool = True) -> "AttributeTable":
        """Return the table of these rows. Any that loses its name must have a fingerprint of its own."""
        codes = self._codes()[rows]
        names = self.names.taken(np.where(keeps_name, rows, -1))
        return self._of_codes(names, np.where(keeps_name, codes, codes & _FINGERPRINT))

    def named_from(self, names: Strings) -> "AttributeTable":
        """Return the table in which each fingerprint of one of these names has that name again."""
        keys, rows = names.keys(), np.empty(names.size, np.int32)
        find_keys(self.slots, keys, rows)
        found = np.flatnonzero(np.append(~self.is_named, False)[rows])
        sources = np.arange(self.size)
        sources[rows[found]] = self.size + found
        codes = np.append(self._codes(), _codes_of(keys))[sources]
        return self._of_codes(self.names.followed_by(names).taken(sources), codes)

    def to_arrays(self, prefix: str) -> Arrays:
        """The empty names after the last other one are left out."""
        is_named = self.is_named
        starts = self.listed.starts[: np.flatnonzero(is_named).max(initial=-1) + 2]
        arrays: Arrays = {f"{prefix}.names": self.listed.content[: starts[-1]], f"{prefix}.starts": starts}
        if is_named.all():
            return arrays
        return arrays | {f"{prefix}.fingerprints": self.fingerprints()[~is_named].view(np.int32)}

    @classmethod
    def from_container(cls, container: Container, prefix: str) -> "AttributeTable":
        content = container.array(f"{prefix}.names", np.uint8, None)
        starts = container.array(f"{prefix}.starts", np.int64, None)
        if starts[0] != 0 or starts[-1] != len(content) or (starts[1:] <= starts[:-1]).any():
            raise ValueError("attribute names are out of order")
        names = Strings(content, starts)
        if f"{prefix}.fingerprints" not in container.arrays:
            return cls.of(names)
        hidden = container.array(f"{prefix}.fingerprints", np.int32, None).view(np.uint32)
        codes, is_empty = _codes_of(names.keys()), np.diff(starts) == 1
        inner, last = np.split(hidden, [is_empty.sum()])
        if len(inner) < is_empty.sum():
            raise ValueError("an attribute has neither a name nor a fingerprint")
        codes[is_empty] = inner.astype(np.uint64) << _HALF
        return cls._of_codes(names, codes, last)


def empty_slots(room: int) -> Keys:
    return np.zeros((1 << max(2 * room - 1, 1).bit_length(), 2), np.uint64)


def with_room(slots: Keys, room: int) -> Keys:
    """These slots, or larger ones with the same content, fit for `room` keys in all."""
    if 2 * room <= len(slots):
        return slots
    larger = empty_slots(2 * room)
    _move_slots(slots, larger)
    return larger


def _codes_of(keys: Any) -> Any:
    """Mix the bits of a key, or of each in an array. No two keys have the same code."""
    return (keys ^ keys >> np.uint64(29)) * _SPREAD


_code = inlined(_codes_of)


@subkernel
def _home(slots: Keys, code: np.uint64) -> np.uint64:
    """It rises with the fingerprint, so a file's sorted fingerprints fill the slots in order."""
    return (code >> _HALF) * np.uint64(len(slots)) >> _HALF


@subkernel
def _slot_of(slots: Keys, code: np.uint64) -> np.uint64:
    """The slot that holds the code or its fingerprint, or the empty one where it belongs."""
    slot, fingerprint = _home(slots, code), code & _FINGERPRINT
    while (slots[slot, _CODE] != code) & (slots[slot, _CODE] != fingerprint) & (slots[slot, _ROW] != 0):
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


@kernel
def find_keys(slots: Keys, keys: Keys, rows: NDArray[np.int32]) -> None:
    """Fill in each key's row, or -1."""
    for k in range(len(keys)):
        if k + _KEYS_AHEAD < len(keys):
            prefetch(slots, _home(slots, _code(keys[np.uint64(k + _KEYS_AHEAD)])), 0)
        rows[k] = np.int32(slots[_slot_of(slots, _code(keys[k])), _ROW]) - 1


@kernel
def insert_keys(slots: Keys, keys: Keys, size: int, rows: NDArray[np.int32]) -> int:
    """Fill in each key's row, giving new keys the rows from `size` on. Return the new size."""
    for k in range(len(keys)):
        if k + _KEYS_AHEAD < len(keys):
            prefetch(slots, _home(slots, _code(keys[np.uint64(k + _KEYS_AHEAD)])), 0)
        slot = _slot_of(slots, _code(keys[k]))
        if slots[slot, _ROW] == 0:
            size += 1
            slots[slot, _CODE], slots[slot, _ROW] = _code(keys[k]), size
        rows[k] = np.int32(slots[slot, _ROW]) - 1
    return size


@kernel
def _move_slots(slots: Keys, larger: Keys) -> int:
    """Return how many of them found an empty slot."""
    moved = 0
    for old in range(len(slots)):
        if old + _KEYS_AHEAD < len(slots):
            prefetch(larger, _home(larger, slots[np.uint64(old + _KEYS_AHEAD), _CODE]), 0)
        if slots[old, _ROW] != 0:
            new = _slot_of(larger, slots[old, _CODE])
            moved += larger[new, _ROW] == 0
            larger[new, _CODE], larger[new, _ROW] = slots[old, _CODE], slots[old, _ROW]
    return moved
