"""Functions of CPython's stable ABI, for kernels that read Python objects.

An object is passed as its address, which is its `id`; the caller keeps it alive. Calls belong
between `take_gil` and `release_gil`. No object's layout is assumed.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Each letter's type in a kernel, and in C: address, size, int, double, void
_TYPES = {
    "a": (types.intp, cgutils.voidptr_t),
    "s": (types.intp, cgutils.intp_t),
    "i": (types.int32, cgutils.int32_t),
    "d": (types.float64, ir.DoubleType()),
    "v": (types.void, ir.VoidType()),
}


def _function(name: str, takes: str, gives: str) -> Any:
    prototype = ir.FunctionType(_TYPES[gives][1], [_TYPES[letter][1] for letter in takes])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(takes, cgutils.unpack_tuple(builder, values[0], len(takes)), strict=True)
        arguments = [builder.inttoptr(v, cgutils.voidptr_t) if kind == "a" else v for kind, v in given]
        result = builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), arguments)
        if gives == "v":
            return context.get_dummy_value()
        return builder.ptrtoint(result, cgutils.intp_t) if gives == "a" else result

    @intrinsic
    def call(typing: Any, *arguments: Any) -> Any:
        return _TYPES[gives][0](types.StarArgTuple.from_types([_TYPES[letter][0] for letter in takes])), emit

    return call


take_gil = _function("PyGILState_Ensure", "", "i")
release_gil = _function("PyGILState_Release", "i", "v")
new_type_reference = _function("PyObject_Type", "a", "a")
drop_reference = _function("Py_DecRef", "a", "v")
list_size = _function("PyList_Size", "a", "s")
list_item = _function("PyList_GetItem", "as", "a")
list_append = _function("PyList_Append", "aa", "i")
dict_next = _function("PyDict_Next", "aaaa", "i")
utf8_and_size = _function("PyUnicode_AsUTF8AndSize", "aa", "a")
as_double = _function("PyFloat_AsDouble", "a", "d")
error_occurred = _function("PyErr_Occurred", "", "a")
clear_error = _function("PyErr_Clear", "", "v")
copy_bytes = _function("memcpy", "aas", "a")
