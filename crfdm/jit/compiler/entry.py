"""A kernel's entry point: a C function that CPython calls with the tuple of arguments.

It checks every argument against its signature, and returns NotImplemented unless all match. Otherwise
it runs the kernel without the GIL. The function's `self` is a tuple of NotImplemented, a function that
raises an error, and the class that each argument must have; `machine.as_function` makes it.

It relies on CPython's stable ABI, and on the first fields of an array and a dtype in NumPy 2's ABI.
"""

import sys
from itertools import count
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from crfdm.jit.compiler.aggregates import FoldingBuilder, drop_unused
from crfdm.jit.compiler.indexing import array_value
from crfdm.jit.compiler.lowering import numba_type
from crfdm.jit.machine import ENTRY_NAME
from crfdm.jit.signatures import ArrayKind, Kind, ScalarKind, Signature

_BYTE, _INT, _LONG, _SIZE = ir.IntType(8), ir.IntType(32), ir.IntType(64), cgutils.intp_t
_DOUBLE, _OBJECT, _SIZES = ir.DoubleType(), cgutils.voidptr_t, cgutils.intp_t.as_pointer()

# The fields of C's structs, in order. An object's header ends with its class.
_ANY = {"header": ir.ArrayType(_BYTE, object.__basicsize__ - np.dtype(np.intp).itemsize), "class": _OBJECT}
_ARRAY = _ANY | {"data": _OBJECT, "rank": _INT, "shape": _SIZES, "strides": _SIZES, "base": _OBJECT}
_ARRAY |= {"dtype": _OBJECT, "flags": _INT}
_DTYPE = _ANY | {"scalar": _OBJECT, "kind": _BYTE, "code": _BYTE, "order": _BYTE, "unused": _BYTE}
_DTYPE |= {"number": _INT, "flags": _LONG, "size": _SIZE}
# The flags that tell a layout, and their values: 1 is contiguous in C's order, and 2 in Fortran's.
_LAYOUTS = {"C": (1, 1), "F": (3, 2), "A": (3, 0)}
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")
_MISMATCH, _RAISER, _FIRST_CLASS = range(3)
_TAKES_ONE_OBJECT = 8  # CPython's METH_O


def entry_module(compiled: Any, signature: Signature) -> Any:
    """LLVM's module of the entry point to a function that numba has lowered."""
    writer = _Writer(compiled.target_context)
    writer.run(compiled, writer.items(writer.checked(writer.arguments), signature))
    drop_unused(writer.builder.function)
    module = writer.builder.module
    # CPython reads this PyMethodDef even as it frees a function at exit, so it lies beside the code.
    name = writer.context.insert_const_string(module, compiled.fndesc.qualname)
    fields = [name, writer.builder.function, _INT(_TAKES_ONE_OBJECT), _OBJECT(None)]
    cgutils.global_constant(module, ENTRY_NAME, ir.Constant.literal_struct(fields), linkage="")
    return module


class _Checks:
    """What writes a function that goes to the block `mismatch` as soon as a requirement fails."""

    builder: Any
    mismatch: Any

    def call(self, result: Any, name: str, *arguments: Any) -> Any:
        prototype = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, prototype, name)
        return self.builder.call(function, arguments)

    def item(self, items: Any, position: Any) -> Any:
        return self.call(
            _OBJECT, "PyTuple_GetItem", items, _SIZE(position) if isinstance(position, int) else position
        )

    def field(self, value: Any, fields: dict[str, Any], name: str) -> Any:
        layout = ir.LiteralStructType(fields.values())
        struct = self.builder.bitcast(value, layout.as_pointer())
        return self.builder.load(cgutils.gep_inbounds(self.builder, struct, 0, list(fields).index(name)))

    def require(self, found: Any, wanted: Any, comparison: str = "==") -> None:
        wanted = found.type(wanted) if isinstance(wanted, int) else wanted
        onward = self.builder.append_basic_block()
        self.builder.cbranch(self.builder.icmp_unsigned(comparison, found, wanted), onward, self.mismatch)
        self.builder.position_at_end(onward)


class _ArrayCheck(_Checks):
    """One function checks every array, since a kernel may take a hundred, and copies are slow to compile."""

    def __init__(self, module: Any) -> None:
        function = ir.Function(module, ir.FunctionType(_BYTE, [_OBJECT, _OBJECT, *[_SIZE] * 6]), "is_array")
        function.attributes.add("noinline")
        value, known, place_of_class, rank, mask, flags, kind, size = function.args
        start, self.mismatch = function.append_basic_block(), function.append_basic_block()
        ir.IRBuilder(self.mismatch).ret(_BYTE(0))
        builder = self.builder = ir.IRBuilder(start)
        self.require(self.field(value, _ANY, "class"), self.item(known, place_of_class))
        self.require(builder.zext(self.field(value, _ARRAY, "rank"), _SIZE), rank)
        self.require(builder.and_(builder.zext(self.field(value, _ARRAY, "flags"), _SIZE), mask), flags)
        dtype = self.field(value, _ARRAY, "dtype")
        self.require(builder.zext(self.field(dtype, _DTYPE, "kind"), _SIZE), kind)
        self.require(self.field(dtype, _DTYPE, "size"), size)
        self.require(self.field(dtype, _DTYPE, "order"), _SWAPPED, "!=")
        builder.ret(_BYTE(1))


class _Writer(_Checks):
    def __init__(self, context: Any) -> None:
        self.context = context
        prototype = ir.FunctionType(_OBJECT, [_OBJECT, _OBJECT])
        function = ir.Function(context.create_module("entry"), prototype, "enter")
        self.known, self.arguments = function.args
        start, self.mismatch = function.append_basic_block(), function.append_basic_block()
        self.builder = FoldingBuilder(self.mismatch)
        self.builder.ret(self.call(_OBJECT, "Py_NewRef", self.item(self.known, _MISMATCH)))
        self.builder.position_at_end(start)
        self.classes = count(_FIRST_CLASS)
        self.is_array = _ArrayCheck(function.module).builder.function

    def checked(self, value: Any) -> Any:
        self.require(self.field(value, _ANY, "class"), self.item(self.known, next(self.classes)))
        return value

    def unpacked(self, value: Any, kind: Kind) -> Any:
        if isinstance(kind, ArrayKind):
            return self.array(value, kind)
        self.checked(value)
        if isinstance(kind, Signature):
            return self.context.make_tuple(self.builder, numba_type(kind), self.items(value, kind))
        return self.context.get_dummy_value() if kind is None else self.scalar(value, kind)

    def items(self, value: Any, kind: Signature) -> list[Any]:
        self.require(self.call(_SIZE, "PyTuple_Size", value), len(kind.items))
        return [self.unpacked(self.item(value, k), item) for k, item in enumerate(kind.items)]

    def array(self, value: Any, kind: ArrayKind) -> Any:
        builder, wanted, array_type = self.builder, np.dtype(kind.dtype), numba_type(kind)
        numbers = next(self.classes), kind.rank, *_LAYOUTS[kind.layout], ord(wanted.kind), wanted.itemsize
        self.require(builder.call(self.is_array, [value, self.known, *map(_SIZE, numbers)]), 1)
        shape, strides = (
            [builder.load(builder.gep(sizes, [_INT(axis)])) for axis in range(kind.rank)]
            for sizes in (self.field(value, _ARRAY, "shape"), self.field(value, _ARRAY, "strides"))
        )
        data = self.field(value, _ARRAY, "data")
        return array_value(self.context, builder, array_type, data, shape, strides)

    def scalar(self, value: Any, kind: ScalarKind) -> Any:
        widest, converter = {
            "b": (types.int32, "PyObject_IsTrue"),
            "i": (types.int64, "PyLong_AsLongLong"),
            "u": (types.uint64, "PyLong_AsUnsignedLongLongMask"),
            "f": (types.float64, "PyFloat_AsDouble"),
        }[np.dtype(kind.dtype).kind]
        number = self.call(self.context.get_value_type(widest), converter, value)
        with self.builder.if_then(cgutils.is_not_null(self.builder, self.call(_OBJECT, "PyErr_Occurred"))):
            self.builder.ret(_OBJECT(None))
        narrow = self.builder.fptrunc if widest == types.float64 else self.builder.trunc
        return narrow(number, self.context.get_value_type(numba_type(kind)))

    def run(self, compiled: Any, arguments: list[Any]) -> None:
        builder, signature = self.builder, compiled.signature
        callee = self.context.declare_function(builder.module, compiled.fndesc)
        thread = self.call(_OBJECT, "PyEval_SaveThread")
        status, result = self.context.call_conv.call_function(
            builder, callee, signature.return_type, signature.args, arguments, attrs=("noinline",)
        )
        self.call(ir.VoidType(), "PyEval_RestoreThread", thread)
        with builder.if_then(status.is_error):
            # numba's record of an exception starts with its pickle, and that one's length.
            start, length = cgutils.unpack_tuple(builder, builder.load(status.excinfoptr), 2)
            pickled = self.call(_OBJECT, "PyBytes_FromStringAndSize", start, builder.sext(length, _SIZE))
            raised = self.call(_OBJECT, "PyObject_CallOneArg", self.item(self.known, _RAISER), pickled)
            self.call(ir.VoidType(), "Py_DecRef", pickled)
            builder.ret(raised)
        builder.ret(self.packed(result, signature.return_type))

    def packed(self, value: Any, kind: Any) -> Any:
        """The Python object of a result."""
        codes, numbers = self.spelt(value, kind)
        prototype = ir.FunctionType(_OBJECT, [_OBJECT], var_arg=True)
        build = cgutils.get_or_insert_function(self.builder.module, prototype, "Py_BuildValue")
        spelling = self.context.insert_const_string(self.builder.module, codes)
        return self.builder.call(build, [spelling, *numbers])

    def spelt(self, value: Any, kind: Any) -> tuple[str, list[Any]]:
        """The format and the arguments from which Py_BuildValue makes a result."""
        if kind == types.none:
            return "", []
        if isinstance(kind, types.BaseAnonymousTuple) and types.none not in kind:
            parts = list(map(self.spelt, cgutils.unpack_tuple(self.builder, value, len(kind)), kind))
            return f"({''.join(codes for codes, _ in parts)})", [n for _, numbers in parts for n in numbers]
        if isinstance(kind, types.Boolean):
            return "N", [self.call(_OBJECT, "PyBool_FromLong", self.builder.zext(value, _SIZE))]
        if isinstance(kind, types.Float):
            return "d", [self.context.cast(self.builder, value, kind, types.float64)]
        if isinstance(kind, types.Integer):
            code, widest = ("L", types.int64) if kind.signed else ("K", types.uint64)
            return code, [self.context.cast(self.builder, value, kind, widest)]
        raise TypeError(f"a kernel cannot return {kind} to Python")
