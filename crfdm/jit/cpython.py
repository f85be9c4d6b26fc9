"""Functions of CPython's stable ABI, for kernels that read Python objects.

An object is passed as its address, which is its `id`; the caller keeps it alive. Calls belong
between `take_gil` and `release_gil`. No object's layout is assumed.
"""

from typing import Any

from crfdm.jit.decorators import intrinsic

# Each function's name in C, and letters for what it takes and gives: address, size, int, double, void
PROTOTYPES: dict[Any, tuple[str, str, str]] = {}


def _function(name: str, takes: str, gives: str) -> Any:
    function = intrinsic(lambda *arguments: name)
    PROTOTYPES[function] = name, takes, gives
    return function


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
