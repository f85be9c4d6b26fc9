"""The decorators that compile kernels, and their options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from crfdm.compiled.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
# Callers cast scalars to pick the machine type, and to keep a literal from compiling a copy of its own.
Index = int | np.integer[Any]
Number = float | np.floating[Any]

# `nnan` and `ninf` stay off: a score of -inf means forbidden.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python and other kernels call. It cannot allocate or return arrays.

    Without numba's runtime, passing or slicing an array costs no atomic reference count.
    """
    return _cached(function, _nrt=False)


def subkernel(function: Function) -> Function:
    """Compile a step that only kernels call. It is cached inside its callers and cannot allocate."""
    return cast(Function, numba.njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a subkernel that is too small to be worth a call."""
    return cast(
        Function, numba.njit(_nrt=False, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    )


def allocating_kernel(function: Function) -> Function:
    """Compile a kernel that makes arrays. It compiles and loads more slowly than a plain one."""
    return _cached(function)


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(**options, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)
