"""The processor that kernels are compiled for, and how their object code becomes a Python function."""

import ctypes
import os
import pickle
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NoReturn

import llvmlite
from llvmlite import binding as llvm

ENTRY_NAME = "crfdm_entry"
_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


@cache
def target() -> tuple[str, str, str, str]:
    """llvmlite's version, and the platform, name and features of the processor, as numba reads them."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if str(name).lower() == "generic" else _host_features()
    return llvmlite.__version__, llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features


def _host_features() -> str:
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot ask every platform, and then the processor's name implies them.
        return ""


def target_machine() -> Any:
    _, triple, name, features = target()
    platform = llvm.Target.from_triple(triple)
    # These are the relocations that LLVM's loader handles on each architecture.
    relocations = {"x86": "static", "ppc": "pic"}.get(platform.name[:3], "default")
    return platform.create_target_machine(name, features, opt=3, reloc=relocations, jit=True)


def load(object_code: bytes) -> int:
    """Link an object file into this process for good, and return the address of its entry's definition."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
    address = int(engine.get_global_value_address(ENTRY_NAME))  # This also makes the code executable.
    engine.detach()
    return address


def as_function(address: int, classes: Iterable[type]) -> Callable[[tuple[Any, ...]], Any]:
    """An entry point as a built-in function, which takes arguments of exactly these classes."""
    function: Callable[[tuple[Any, ...]], Any]
    function = _new_function(address, (NotImplemented, _raise, *classes), None)
    return function


def _raise(pickled: bytes) -> NoReturn:
    """Raise what a kernel did, such as an IndexError under NUMBA_BOUNDSCHECK."""
    kind, arguments, *_ = pickle.loads(pickled)
    raise kind(*arguments or ())
