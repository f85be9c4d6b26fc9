"""A kernel, its callees and its entry point are joined, optimised once and written as an object file."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import numba
from llvmlite import binding as llvm

from crfdm.jit.compiler.entry import entry_module
from crfdm.jit.compiler.lowering import Draft, lowered
from crfdm.jit.decorators import Subkernel
from crfdm.jit.machine import ENTRY_NAME, target_machine
from crfdm.jit.signatures import Signature

_ADDRESS = "numba.dynamic.globals"  # numba's name for a variable that holds an address in this process


def compile_kernel(kernel: Subkernel, signature: Signature) -> bytes:
    compiled = lowered(kernel, signature.items)
    module = llvm.parse_assembly(str(entry_module(compiled, signature)))
    for library in dict.fromkeys(_with_callees(compiled.library)):
        for part in _parsed(library):
            module.link_in(part, preserve=True)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and not value.name.startswith((ENTRY_NAME, _ADDRESS)):
            value.linkage = "internal"
    machine = target_machine()
    with _without_svml() if numba.config.USING_SVML else nullcontext():
        _optimise(module, machine)
        _check_self_contained(module, kernel)
        return bytes(machine.emit_object(module))


@contextmanager
def _without_svml() -> Iterator[None]:
    """numba has LLVM call Intel's maths library if that is installed, and only numba loads it."""
    llvm.set_option("SVML", "-vector-library=none")
    try:
        yield
    finally:
        llvm.set_option("SVML", "-vector-library=SVML")


def _with_callees(library: Any) -> Iterator[Any]:
    yield library
    for callee in dict.fromkeys(library.callees) if isinstance(library, Draft) else ():
        yield from _with_callees(callee)


@cache
def _parsed(library: Any) -> list[Any]:
    if isinstance(library, Draft):
        return [llvm.parse_assembly(str(module)) for module in library.modules]
    # numba's own functions, such as `max`, come finished, and several may hold the same callee.
    module = llvm.parse_assembly(library.get_llvm_str())
    for function in module.functions:
        if not function.is_declaration and function.linkage == llvm.Linkage.external:
            function.linkage = "weak_odr"
    return [module]


def _check_self_contained(module: Any, kernel: Subkernel) -> None:
    """The code will run in other processes, which have neither numba nor this one's addresses."""
    for value in (*module.functions, *module.global_variables):
        name = value.name
        is_imported = value.is_declaration and not name.startswith("llvm.")
        # LLVM's loader leaves a null address for a name that it cannot find.
        is_missing = is_imported and (
            name.lower().startswith(("numba", "nrt_")) or not llvm.address_of_symbol(name)
        )
        if is_missing or name.startswith(_ADDRESS):
            raise TypeError(
                f"{kernel.__wrapped__.__name__} needs {name}, which only a process that runs numba has"
            )


def _optimise(module: Any, machine: Any) -> None:
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = True
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
