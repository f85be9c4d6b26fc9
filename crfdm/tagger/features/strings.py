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
from crfdm.jit.decorators import kernel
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
        content = np.frombuffer(bytearray("\n".join([*strings, ""]), "utf-8", "surrogateescape"), np.uint8)
        ends = np.flatnonzero(content == TERMINATOR)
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

    def spans(self) -> "ByteSpans":
        return ByteSpans(self.content, self.starts[:-1], self.starts[1:] - 1)

    def keys_and_powers(self) -> NDArray[np.uint64]:
        return self.spans().keys_and_powers()


class ByteSpans(NamedTuple):
    """String k is content[starts[k] : ends[k]]. Strings may share bytes."""

    content: NDArray[np.uint8]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    def with_affixes(self, runs: Sequence[tuple[int, int, int]]) -> "ByteSpans":
        """Add, for each (first, count, n), the first n characters of those strings, or the last -n.

        A shorter string's affix is empty: repeating it whole would only multiply the word's own weight.
        """
        room = np.empty(sum(count for _, count, _ in runs), np.int64)
        longer = ByteSpans(
            self.content, np.concatenate([self.starts, room]), np.concatenate([self.ends, room])
        )
        _cut_affixes(longer, len(self.starts), np.array(runs, np.int64).reshape(-1, 3))
        return longer

    def keys_and_powers(self) -> NDArray[np.uint64]:
        """Each string's key and BASE^length, in columns KEY and POWER."""
        hashes = np.empty((len(self.starts), 2), np.uint64)
        _hash_spans(self, hashes)
        return hashes


@kernel
def _cut_affixes(spans: ByteSpans, size: int, runs: NDArray[np.int64]) -> None:
    """In UTF-8, every byte begins a character unless its top bits are 10."""
    content, starts, ends = spans
    for run in range(len(runs)):
        wanted, step = abs(runs[run, 2]), 1 if runs[run, 2] > 0 else -1
        for k in range(runs[run, 0], runs[run, 0] + runs[run, 1]):
            edge, far = (starts[k], ends[k]) if step > 0 else (ends[k], starts[k])
            cut, characters = edge, 0
            while characters < wanted and cut != far:
                cut += step
                characters += cut == far or content[np.uint64(cut)] & 0xC0 != 0x80
            cut = cut if characters == wanted else edge
            starts[size], ends[size] = (edge, cut) if step > 0 else (cut, edge)
            size += 1


@kernel
def _hash_spans(spans: ByteSpans, hashes: NDArray[np.uint64]) -> None:
    rolled_loops()
    for k in range(len(hashes)):
        key, power = np.uint64(0), np.uint64(1)
        for position in range(spans.starts[k], spans.ends[k]):
            key = key * _BASE + np.uint64(spans.content[np.uint64(position)] + 1)
            power *= _BASE
        hashes[k, KEY], hashes[k, POWER] = key, power
