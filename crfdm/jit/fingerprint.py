"""A digest of all that goes into a kernel's machine code, and of nothing else.

It follows the kernel's bytecode through the globals that it names, as the compiler does. Bytecode is
what this process would compile, whereas a source file may have been edited since it was imported.
"""

import importlib.util
import sys
from collections.abc import Iterable
from contextlib import suppress
from enum import EnumMeta
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash

from crfdm.base.arrays import LANES

# Their code is known by its name, and by the versions in a cached file's name.
_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
_PLAIN = {str, int, float, bool, type(None)}  # Most values are these, so they are looked for first.


def _file_digest(module: str) -> str:
    spec: Any = importlib.util.find_spec(module, __package__)
    return xxhash.xxh3_64_hexdigest(spec.loader.get_data(spec.origin))


# These shape every kernel's code, and no global of a kernel leads to all that they hold.
_STAGES = "aggregates c_calls entry indexing intrinsics linking lowering pipeline row_loops vectors"
COMPILER = ("cpython", "machine", "signatures", "simd", *(f"compiler.{name}" for name in _STAGES.split()))
_COMPILER_DIGEST = " ".join([str(LANES), *(_file_digest(f".{module}") for module in COMPILER)])


def fingerprint(*values: Any) -> str:
    """A digest of functions, constants and signatures that is the same in every process."""
    return xxhash.xxh3_64_hexdigest("\0".join([_COMPILER_DIGEST, *_description(values)]).encode())


def size_of(kernel: Any) -> int:
    """How much there is of a kernel and its callees, as a guess at how long it takes to compile."""
    return sum(map(len, _description(kernel)))


def _description(root: Any) -> list[str]:
    lines, seen = list[str](), dict[Any, int]()

    def describe(value: Any, names: Iterable[str]) -> None:
        """`names` are those that the code at hand uses, and so may look up in a module."""
        if type(value) in _PLAIN:
            lines.append(repr(value))
        elif isinstance(value, tuple | list):
            lines.extend((_class_line(type(value)), str(len(value))))
            for item in value:
                describe(item, names)
        elif isinstance(value, dict):
            describe(list(value.items()), names)
        elif isinstance(value, set | frozenset):
            lines.append(repr(sorted(map(repr, value))))
        elif isinstance(value, np.ndarray):
            lines.append(f"{value.dtype} {value.shape} {xxhash.xxh3_64_hexdigest(value.tobytes())}")
        elif isinstance(value, type):
            lines.append(_class_line(value))
        elif isinstance(value, CodeType):
            lines.append(
                f"{value.co_code.hex()} {value.co_exceptiontable.hex()} {value.co_names} {value.co_varnames}"
            )
            describe(value.co_consts, names)
        elif isinstance(value, ModuleType):
            lines.append(value.__name__)
            if not _is_library(value.__name__) and (value, *names) not in seen:
                seen[(value, *names)] = len(seen)
                describe(_named(vars(value), names), names)
        elif isinstance(value, FunctionType):
            lines.append(f"{value.__module__}.{value.__qualname__} {seen.get(value)}")
            if not _is_library(value.__module__) and value not in seen:
                seen[value] = len(seen)
                describe(_parts(value), _names_in(value.__code__))
        elif hasattr(value, "__wrapped__"):
            describe([value.__wrapped__, getattr(value, "inline", None)], names)
        else:
            lines.append(repr(value))

    describe(root, ())
    return lines


@cache
def _class_line(kind: Any) -> str:
    members: Any = list(kind) if isinstance(kind, EnumMeta) else getattr(kind, "_fields", None)
    return f"{kind.__module__}.{kind.__qualname__} {members} {getattr(kind, '_field_defaults', None)}"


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
