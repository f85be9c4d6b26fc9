"""Texts with their entities as JSON lines, written by a kernel. The bytes are those of `json_line`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.data.tokenization.characters import Codes, codes_of
from crfdm.io.json_lines import ESCAPED_RANGES, json_text
from crfdm.jit.decorators import Index, inlined, subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops

Bytes = NDArray[np.uint8]

_PHRASES = (
    '{"text": "',
    '", "entities": ',
    "[",
    "]",
    "}",
    "\n",
    ", ",
    '{"start": ',
    ', "end": ',
    ', "text": "',
)
_LINE_START, _ENTITIES, _LIST_START, _LIST_END, _CLOSE, _LINE_END, _COMMA, _START, _END, _TEXT = range(10)
_LABELS = len(_PHRASES)
_SHORT_ESCAPES = tuple(
    ord(dict(zip("\b\t\n\f\r", "btnfr", strict=True)).get(chr(code), "u")) for code in range(32)
)
_HEX = tuple(b"0123456789abcdef")
_QUOTE, _BACKSLASH, _U, _ZERO, _POINT, _E, _MINUS = b'"\\u0.e-'
_DECIMALS = 6
_MOST_BYTES_A_CHARACTER, _MOST_BYTES_OF_NUMBERS = 6, 50


class EntityArrays(NamedTuple):
    """Text d has the entities from bounds[d] up to bounds[d + 1]. Their places count its own characters."""

    bounds: Indices
    starts: Indices
    ends: Indices
    kinds: Indices
    confidences: NDArray[np.float64]


class _Phrases(NamedTuple):
    content: Bytes
    bounds: Indices


def entity_lines(texts: Sequence[str], found: EntityArrays, types: Sequence[str], *, whole: bool) -> bytes:
    """Return a line for each text: its list of entities, or if `whole`, an object with the text and that."""
    labels = (f'", "label": {json_text(name)}, "confidence": ' for name in types)
    phrases = [phrase.encode() for phrase in (*_PHRASES, *labels)]
    table = _Phrases(np.frombuffer(b"".join(phrases), np.uint8), offsets_of(list(map(len, phrases))))
    codes, firsts = codes_of("".join(texts)), offsets_of(list(map(len, texts)))
    each = table.bounds[_LABELS] + max(map(len, phrases)) + _MOST_BYTES_OF_NUMBERS
    characters = len(codes) * whole + int((found.ends - found.starts).sum())
    out = np.empty(_MOST_BYTES_A_CHARACTER * characters + each * (len(texts) + len(found.starts)), np.uint8)
    return out[: _write_lines(codes, firsts, found, table, whole, out)].tobytes()


@subkernel
def _phrase(phrases: _Phrases, number: Index, out: Bytes, size: int) -> int:
    for place in range(phrases.bounds[number], phrases.bounds[number + 1]):
        out[size] = phrases.content[place]
        size += 1
    return size


@inlined
def _is_escaped(code: int) -> bool:
    found = code < len(_SHORT_ESCAPES)
    for low, high in ESCAPED_RANGES:
        found |= low <= code <= high
    return found


@subkernel
def _string(codes: Codes, out: Bytes, size: int) -> int:
    """Write what stands between the quotes of a JSON string, in UTF-8."""
    for place in range(len(codes)):
        code = int(codes[place])
        if code in (_QUOTE, _BACKSLASH):
            out[size], out[size + 1] = _BACKSLASH, code
            size += 2
        elif len(_SHORT_ESCAPES) <= code < 0x7F:
            out[size] = code
            size += 1
        elif _is_escaped(code):
            out[size], out[size + 1] = _BACKSLASH, _SHORT_ESCAPES[code] if code < len(_SHORT_ESCAPES) else _U
            size += 2
            for shift in range(12 if out[size - 1] == _U else -1, -1, -4):
                out[size] = _HEX[code >> shift & 15]
                size += 1
        else:
            more = 1 + (code >= 0x800) + (code >= 0x10000)
            out[size] = 0xFF80 >> more & 0xFF | code >> 6 * more
            for byte in range(1, more + 1):
                out[size + byte] = 0x80 | code >> 6 * (more - byte) & 0x3F
            size += more + 1
    return size


@subkernel
def _digits(number: int, least: int, out: Bytes, size: int) -> int:
    """Write a whole number, with zeros before it up to `least` digits."""
    length, rest = 0, number
    while rest or length < least:
        length, rest = length + 1, rest // 10
    for place in range(size + length - 1, size - 1, -1):
        out[place], number = _ZERO + number % 10, number // 10
    return size + length


@subkernel
def _probability(probability: float, out: Bytes, size: int) -> int:
    """Write it to six decimals as Python does, which has an exponent below 0.0001."""
    steps, decimals = int(np.rint(probability * 10**_DECIMALS)), _DECIMALS
    is_tiny = 0 < steps < 100
    if is_tiny:
        decimals = int(steps >= 10)
    whole, fraction, exponent = steps // 10**decimals, steps % 10**decimals, _DECIMALS - decimals
    while decimals > (0 if is_tiny else 1) and fraction % 10 == 0:
        fraction, decimals = fraction // 10, decimals - 1
    size = _digits(whole, 1, out, size)
    if decimals:
        out[size] = _POINT
        size = _digits(fraction, decimals, out, size + 1)
    if is_tiny:
        out[size], out[size + 1] = _E, _MINUS
        size = _digits(exponent, 2, out, size + 2)
    return size


@kernel
def _write_lines(
    codes: Codes, firsts: Indices, found: EntityArrays, phrases: _Phrases, whole: bool, out: Bytes
) -> int:
    rolled_loops()
    size = 0
    for d in range(len(firsts) - 1):
        text = codes[firsts[d] : firsts[d + 1]]
        if whole:
            size = _string(text, out, _phrase(phrases, _LINE_START, out, size))
            size = _phrase(phrases, _ENTITIES, out, size)
        size = _phrase(phrases, _LIST_START, out, size)
        for e in range(found.bounds[d], found.bounds[d + 1]):
            if e > found.bounds[d]:
                size = _phrase(phrases, _COMMA, out, size)
            size = _digits(found.starts[e], 1, out, _phrase(phrases, _START, out, size))
            size = _digits(found.ends[e], 1, out, _phrase(phrases, _END, out, size))
            size = _string(text[found.starts[e] : found.ends[e]], out, _phrase(phrases, _TEXT, out, size))
            size = _probability(
                found.confidences[e], out, _phrase(phrases, _LABELS + found.kinds[e], out, size)
            )
            size = _phrase(phrases, _CLOSE, out, size)
        for number in range(_LIST_END, _LINE_END + 1):
            size = _phrase(phrases, number, out, size) if whole or number != _CLOSE else size
    return size
