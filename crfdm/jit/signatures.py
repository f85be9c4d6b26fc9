"""What machine code must know of its arguments, as plain values that need no numba."""

import importlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np


class ScalarKind(NamedTuple):
    dtype: str


class ArrayKind(NamedTuple):
    dtype: str
    rank: int
    layout: str  # C or F if it is contiguous in that order, and otherwise A


class Signature(NamedTuple):
    """A tuple, such as the arguments of a call. A named tuple's class fixes the order of its fields."""

    container: type
    items: tuple["Kind", ...]


Kind = ScalarKind | ArrayKind | Signature | None

_DTYPES = {np.dtype(code): np.dtype(code).name for code in "?bBhHiIlLqQfd"}


def signature_of(values: tuple[Any, ...]) -> Signature:
    return Signature(type(values), tuple(map(_kind_of, values)))


def _kind_of(value: Any) -> Kind:
    if value is None:
        return None
    if isinstance(value, tuple):
        return signature_of(value)
    # Other subclasses, such as masked arrays, mean more than their memory says.
    if type(value) in (np.ndarray, np.memmap) and value.dtype in _DTYPES:
        layout = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else "A"
        return ArrayKind(_DTYPES[value.dtype], value.ndim, layout)
    if isinstance(value, np.generic) and value.dtype in _DTYPES:
        return ScalarKind(_DTYPES[value.dtype])
    for python_type, dtype in ((bool, "bool"), (int, "int64"), (float, "float64")):
        if isinstance(value, python_type):
            return ScalarKind(dtype)
    raise TypeError(f"a kernel cannot take {type(value).__name__} {getattr(value, 'dtype', '')}".strip())


def spelt(kind: Kind) -> str:
    """A kind as words, such as `( int32:1:C bool )`. A named tuple opens with its class."""
    if isinstance(kind, Signature):
        name = "" if kind.container is tuple else f"{kind.container.__module__}:{kind.container.__qualname__}"
        return " ".join([f"{name}(", *map(spelt, kind.items), ")"])
    return ":".join(map(str, kind or [None]))


def parsed(text: str) -> Signature:
    """The signature that `spelt` wrote."""
    containers: list[type] = []
    items: list[list[Any]] = [[]]
    for word in text.split():
        first, *rest = word.removesuffix("(").split(":")
        if word.endswith("("):
            containers.append(getattr(importlib.import_module(first), *rest) if first else tuple)
            items.append([])
        elif word == ")":
            finished = Signature(containers.pop(), tuple(items.pop()))
            items[-1].append(finished)
        elif rest:
            items[-1].append(ArrayKind(first, int(rest[0]), rest[1]))
        else:
            items[-1].append(None if word == "None" else ScalarKind(word))
    return finished


def classes_in(value: Any) -> Iterator[type]:
    """The class of a value and of all that it holds, in the order in which an entry point meets them."""
    yield type(value)
    for item in value if isinstance(value, tuple) else ():
        yield from classes_in(item)
