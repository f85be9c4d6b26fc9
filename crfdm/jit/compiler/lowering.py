"""numba turns each function into LLVM's language, once for each signature, and goes no further.

Left to itself, numba would optimise a function and generate its machine code, and then do both again
inside each caller. `linking.py` does them once, for a whole kernel.
"""

import dis
from functools import cache
from types import CodeType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import typeof_impl

from crfdm.jit.compiler import c_calls, pipeline, row_loops, vectors  # noqa: F401  (they register with numba)
from crfdm.jit.decorators import Subkernel
from crfdm.jit.signatures import ArrayKind, Kind, ScalarKind

_OPTIONS = {
    "error_model": "numpy",
    # `nnan` and `ninf` stay off: a score of -inf means forbidden.
    "fastmath": {"contract", "arcp", "nsz"},
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


class Draft(JITCodeLibrary):
    """Takes the place of numba's library of code, and only notes what it is given."""

    def __init__(self, codegen: Any, has_loop: bool) -> None:
        super().__init__(codegen, "draft")
        self.has_loop = has_loop
        self.modules: list[Any] = []
        self.callees: list[Any] = []

    def add_ir_module(self, module: Any) -> None:
        # Whether loops are vectorised is set for a whole function, and inlining would lose that setting.
        for function in module.functions if self.has_loop else ():
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        self.modules.append(module)

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> "Draft":
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """An environment holds Python objects, and kernels have none."""


class _DraftingCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = Draft(self.state.targetctx.codegen(), _has_loop(self.state.func_id.code))
        self.state.typingctx = pipeline.remembering(self.state.typingctx)
        return [pipeline.passes()]


def _has_loop(code: CodeType) -> bool:
    return any(instruction.opname == "FOR_ITER" for instruction in dis.get_instructions(code))


@cache
def _dispatcher(function: Subkernel) -> Any:
    options = _OPTIONS | {"pipeline_class": _DraftingCompiler, "forceinline": function.inline}
    dispatcher = numba.njit(**options)(function.__wrapped__)
    # A constant argument has a type of its own, and would get a copy of the function.
    compile_for = dispatcher.compile
    dispatcher.compile = lambda arguments: compile_for(tuple(map(types.unliteral, arguments)))
    return dispatcher


@typeof_impl.register(Subkernel)
def _type_of_callee(function: Subkernel, context: Any) -> Any:
    return numba.typeof(_dispatcher(function))


def lowered(function: Subkernel, kinds: tuple[Kind, ...]) -> Any:
    """numba's result for these arguments. Its library is a `Draft`."""
    dispatcher, arguments = _dispatcher(function), tuple(map(numba_type, kinds))
    dispatcher.compile(arguments)
    return dispatcher.overloads[arguments]


def numba_type(kind: Kind) -> Any:
    if kind is None:
        return types.none
    if isinstance(kind, ScalarKind):
        return numba.from_dtype(np.dtype(kind.dtype))
    if isinstance(kind, ArrayKind):
        return types.Array(numba.from_dtype(np.dtype(kind.dtype)), kind.rank, kind.layout)
    return types.BaseTuple.from_types([numba_type(item) for item in kind.items], kind.container)
