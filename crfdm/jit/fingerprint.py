"""A digest of all that goes into a kernel's machine code, and of nothing else.

It follows the kernel's bytecode through the globals that it names, as the compiler does. Bytecode is
what this process would compile, whereas a source file may have been edited since it was imported.
"""

import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import EnumMeta
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash

from crfdm.base.arrays import LANES

# Their code is known by its name, and by the versions in a cached file's name.
_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}


def _file_digest(module: str) -> str:
    spec: Any = importlib.util.find_spec(module, __package__)
    return xxhash.xxh3_64_hexdigest(spec.loader.get_data(spec.origin))


# These shape every kernel's code, and no global of a kernel leads to all that they hold.
_STAGES = "aggregates c_calls entry indexing intrinsics linking lowering pipeline row_loops vectors"
COMPILER = ("cpython", "machine", "signatures", "simd", *(f"compiler.{name}" for name in _STAGES.split()))
_COMPILER_DIGEST = " ".join([str(LANES), *(_file_digest(f".{module}") for module in COMPILER)])


def fingerprint(*values: Any) -> str:
    """A digest of functions, constants and signatures that is the same in every process."""
    return xxhash.xxh3_64_hexdigest("\0".join([_COMPILER_DIGEST, *_describe(values, (), {})]).encode())


def size_of(kernel: Any) -> int:
    """How much there is of a kernel and its callees, as a guess at how long it takes to compile."""
    return sum(map(len, _describe(kernel, (), {})))


def _describe(value: Any, names: Iterable[str], seen: dict[Any, int]) -> Iterator[str]:
    """`names` are those that the code at hand uses, and so may look up in a module."""
    if isinstance(value, tuple | list):
        yield from _describe(type(value), names, seen)
        yield str(len(value))
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, dict):
        yield from _describe(list(value.items()), names, seen)
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {xxhash.xxh3_64_hexdigest(value.tobytes())}"
    elif isinstance(value, type):
        members: Any = list(value) if isinstance(value, EnumMeta) else getattr(value, "_fields", None)
        yield f"{value.__module__}.{value.__qualname__} {members} {getattr(value, '_field_defaults', None)}"
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_exceptiontable.hex()} {value.co_names} {value.co_varnames}"
        yield from _describe(value.co_consts, names, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if not _is_library(value.__name__) and (value, *names) not in seen:
            seen[(value, *names)] = len(seen)
            yield from _describe(_named(vars(value), names), names, seen)
    elif isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__} {seen.get(value)}"
        if not _is_library(value.__module__) and value not in seen:
            seen[value] = len(seen)
            yield from _describe(_parts(value), _names_in(value.__code__), seen)
    elif hasattr(value, "__wrapped__"):
        yield from _describe([value.__wrapped__, getattr(value, "inline", None)], names, seen)
    else:
        yield repr(value)


def _parts(function: FunctionType) -> list[Any]:
    code = function.__code__
    parts = [code, function.__defaults__, _named(function.__globals__, _names_in(code))]
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            parts.append(cell.cell_contents)
    return parts


def _names_in(code: CodeType) -> list[str]:
    inner = [name for const in code.co_consts if isinstance(const, CodeType) for name in _names_in(const)]
    return list(dict.fromkeys([*code.co_names, *inner]))


def _named(namespace: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


def _is_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES
