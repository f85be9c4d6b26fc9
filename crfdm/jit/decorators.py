"""The decorators that compile kernels, and their options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from crfdm.base.errors import CrfdmError
from crfdm.jit.cache import keep_between_runs
from crfdm.jit.read_only import share_code_with_read_only

Function = TypeVar("Function", bound=Callable[..., Any])
# Callers cast scalars to pick the machine type, and to keep a literal from compiling a copy of its own.
Index = int | np.integer[Any]
Number = float | np.floating[Any]

# `nnan` and `ninf` stay off: a score of -inf means forbidden.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "arcp", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile a function that Python and other kernels call. It cannot allocate or return arrays.

    Without numba's runtime, passing or slicing an array costs no atomic reference count.
    """
    dispatcher = _compiled(function)
    if not numba.config.DISABLE_JIT:
        keep_between_runs(dispatcher)
        share_code_with_read_only(dispatcher)
    return dispatcher


def subkernel(function: Function) -> Function:
    """Compile a step that only kernels call. It is cached inside its callers and cannot allocate."""
    return _compiled(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """Compile a subkernel that is too small to be worth a call."""
    return _compiled(function, no_cpython_wrapper=True, forceinline=True)


def _compiled(function: Function, **shortcuts: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse_without_jit)
    known = _known_to_numba({"_nrt": False, "no_cfunc_wrapper": True, **shortcuts})
    return cast(Function, numba.njit(**_OPTIONS, **known)(function))


def _known_to_numba(shortcuts: dict[str, bool]) -> dict[str, bool]:
    """Those of some private options that this numba has. They save time and change no result."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {name: value for name, value in shortcuts.items() if hasattr(CPUTargetOptions, name)}


def _refuse_without_jit(*arguments: Any, **keywords: Any) -> None:
    raise CrfdmError("crfdm's kernels exist only as machine code; unset NUMBA_DISABLE_JIT")
