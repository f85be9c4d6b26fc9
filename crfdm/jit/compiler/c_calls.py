"""LLVM's code for the calls that `jit/cpython.py` declares."""

from inspect import Parameter, Signature
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from crfdm.jit.compiler.intrinsics import implements
from crfdm.jit.cpython import PROTOTYPES

# Each letter's type in a kernel, and in C
_TYPES = {
    "a": (types.intp, cgutils.voidptr_t),
    "s": (types.intp, cgutils.intp_t),
    "i": (types.int32, cgutils.int32_t),
    "d": (types.float64, ir.DoubleType()),
    "v": (types.void, ir.VoidType()),
}


def _define(function: Any, name: str, takes: str, gives: str) -> None:
    prototype = ir.FunctionType(_TYPES[gives][1], [_TYPES[letter][1] for letter in takes])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(takes, values, strict=True)
        arguments = [builder.inttoptr(v, cgutils.voidptr_t) if kind == "a" else v for kind, v in given]
        result = builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), arguments)
        if gives == "v":
            return context.get_dummy_value()
        return builder.ptrtoint(result, cgutils.intp_t) if gives == "a" else result

    def define(*given: Any) -> Any:
        return _TYPES[gives][0](*(_TYPES[letter][0] for letter in takes)), emit

    parameters = [Parameter(f"argument{k}", Parameter.POSITIONAL_ONLY) for k in range(len(takes))]
    define.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    implements(function)(define)


for _function, _prototype in PROTOTYPES.items():
    _define(_function, *_prototype)
