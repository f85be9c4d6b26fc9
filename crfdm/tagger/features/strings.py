"""Many strings as one array of bytes, and their keys.

A string's key is the polynomial Σ_k (byte_k + 1) · BASE^(n-1-k) mod 2^64. Since
key(ab) = key(a) · BASE^len(b) + key(b), a feature's key follows from its parts' without spelling it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import offsets_of
from crfdm.jit.decorators import subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops

_BASE = np.uint64(0x9E6C63D0676A9A9B)
TERMINATOR = 10
KEY, POWER = 0, 1


class Strings(NamedTuple):
    """String k is content[starts[k] : starts[k + 1] - 1]: a line feed follows each."""

    content: NDArray[np.uint8]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        """Encode as UTF-8. Bytes that were read undecoded come back as they were."""
        if (plain := cls.of_joined(strings, len(strings))) is not None:
            return plain
        return cls(_encoded(strings), offsets_of([len(_encoded([string])) for string in strings]))

    @classmethod
    def of_joined(cls, parts: Sequence[str], count: int) -> "Strings | None":
        """`count` strings, with line feeds between those of one part. None if a string holds one itself."""
        strings = cls(_encoded(parts), np.empty(count + 1, np.int64))
        return strings if find_starts(*strings) else None

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def at(self, index: int) -> str:
        return (
            self.content[self.starts[index] : self.starts[index + 1] - 1]
            .tobytes()
            .decode("utf-8", "surrogateescape")
        )

    def to_list(self) -> list[str]:
        content = self.content.tobytes()
        spans = pairwise(self.starts.tolist())
        return [content[start : end - 1].decode("utf-8", "surrogateescape") for start, end in spans]

    def select(self, keep: NDArray[np.bool_]) -> "Strings":
        lengths = np.diff(self.starts)
        return Strings(self.content[np.repeat(keep, lengths)], offsets_of(lengths[keep]))

    def taken(self, indices: NDArray[np.int64]) -> "Strings":
        """Return these strings in this order. An index of -1 gives an empty one."""
        starts = offsets_of(np.append(np.diff(self.starts), 1)[indices])
        taken = Strings(np.full(starts[-1], TERMINATOR, np.uint8), starts)
        _copy_strings(self, indices, taken)
        return taken

    def followed_by(self, other: "Strings") -> "Strings":
        starts = np.concatenate([self.starts[:-1], other.starts + len(self.content)])
        return Strings(np.concatenate([self.content, other.content]), starts)

    def with_empty(self, count: int) -> "Strings":
        """Return these strings, and then that many empty ones."""
        starts = np.arange(len(self.content) - self.size, len(self.content) + count + 1)
        starts[: self.size] = self.starts[:-1]
        return Strings(np.append(self.content, np.full(count, TERMINATOR, np.uint8)), starts)

    def keys(self) -> NDArray[np.uint64]:
        keys = np.empty(self.size, np.uint64)
        _fill_keys(self, keys)
        return keys


def _encoded(strings: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer(bytearray("\n".join([*strings, ""]), "utf-8", "surrogateescape"), np.uint8)


class ByteSpans(NamedTuple):
    """String k is content[starts[k] : ends[k]]. Strings may share bytes."""

    content: NDArray[np.uint8]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]


@subkernel
def cut_affix(spans: ByteSpans, k: int, length: int) -> None:
    """Cut string k to its first `length` characters, or to its last -length.

    A shorter string's affix is empty: repeating it whole would only multiply the word's own weight.
    In UTF-8, every byte begins a character unless its top bits are 10.
    """
    content, starts, ends = spans
    edge, far, step = (starts[k], ends[k], 1) if length > 0 else (ends[k], starts[k], -1)
    cut, characters = edge, 0
    while characters < abs(length) and cut != far:
        cut += step
        characters += cut == far or content[np.uint64(cut)] & 0xC0 != 0x80
    cut = cut if characters == abs(length) else edge
    starts[k], ends[k] = min(edge, cut), max(edge, cut)


@subkernel
def key_and_power(content: NDArray[np.uint8], start: int, end: int) -> tuple[np.uint64, np.uint64]:
    """The key of some bytes, and BASE to their number."""
    rolled_loops()
    key, power = np.uint64(0), np.uint64(1)
    for position in range(start, end):
        key = key * _BASE + np.uint64(content[np.uint64(position)] + 1)
        power *= _BASE
    return key, power


@kernel
def find_starts(content: NDArray[np.uint8], starts: NDArray[np.int64]) -> bool:
    """A string starts after each line feed. Say whether those were as many as the strings."""
    rolled_loops()
    starts[0], count = 0, 1
    for position in range(len(content)):
        if count == len(starts):
            return False
        starts[np.uint64(count)] = position + 1
        count += content[position] == TERMINATOR
    return True


@kernel
def _copy_strings(strings: Strings, indices: NDArray[np.int64], taken: Strings) -> None:
    rolled_loops()
    for k in range(len(indices)):
        for position in range(taken.starts[k + 1] - taken.starts[k] - 1):
            taken.content[taken.starts[k] + position] = strings.content[strings.starts[indices[k]] + position]


@kernel
def _fill_keys(strings: Strings, keys: NDArray[np.uint64]) -> None:
    for k in range(len(keys)):
        keys[k] = key_and_power(strings.content, strings.starts[k], strings.starts[k + 1] - 1)[KEY]
