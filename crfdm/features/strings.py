"""Many strings as one array of bytes, and their keys.

A string's key is the polynomial Σ_k (byte_k + 1) · BASE^(n-1-k) mod 2^64. Since
key(ab) = key(a) · BASE^len(b) + key(b), a feature's key follows from its parts' without spelling it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.compiled.options import kernel
from crfdm.formats.corpus import offsets_of

_BASE = np.uint64(0x9E6C63D0676A9A9B)
_TERMINATOR = 10
KEY, POWER = 0, 1


class Strings(NamedTuple):
    """String k is content[starts[k] : starts[k + 1] - 1]: a line feed follows each."""

    content: NDArray[np.uint8]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        """Encode as UTF-8. Bytes that were read undecoded come back as they were."""
        content = np.frombuffer(bytearray("\n".join([*strings, ""]), "utf-8", "surrogateescape"), np.uint8)
        ends = np.flatnonzero(content == _TERMINATOR)
        if len(ends) != len(strings):  # some hold line feeds of their own
            return cls(content, offsets_of([len(s.encode("utf-8", "surrogateescape")) + 1 for s in strings]))
        return cls(content, np.concatenate([[0], ends + 1]))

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

    def followed_by(self, other: "Strings") -> "Strings":
        starts = np.concatenate([self.starts[:-1], other.starts + len(self.content)])
        return Strings(np.concatenate([self.content, other.content]), starts)

    def keys_and_powers(self) -> NDArray[np.uint64]:
        """Each string's key and BASE^length, in columns KEY and POWER."""
        hashes = np.empty((self.size, 2), np.uint64)
        _hash_strings(self.content, self.starts, hashes)
        return hashes


@kernel
def _hash_strings(content: NDArray[np.uint8], starts: NDArray[np.int64], hashes: NDArray[np.uint64]) -> None:
    for k in range(len(hashes)):
        key, power = np.uint64(0), np.uint64(1)
        for position in range(starts[k], starts[k + 1] - 1):
            key = key * _BASE + np.uint64(content[position] + 1)
            power *= _BASE
        hashes[k, KEY], hashes[k, POWER] = key, power
