"""LLVM's code for the operations that `jit/simd.py` declares."""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from crfdm.base.arrays import LANES
from crfdm.jit import simd
from crfdm.jit.compiler.indexing import ArrayValue
from crfdm.jit.compiler.intrinsics import implements

_INT = ir.IntType(32)
_FLAGS = ("contract", "nsz")


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def is_row(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1 and kind.layout == "C"


def broadcast(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, LANES)(None)
    first = builder.insert_element(empty, scalar, _INT(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT, LANES)(None))


def larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def keep_loops_rolled(builder: Any) -> None:
    """Stop LLVM from unrolling and vectorising this function, whose loops have only a few turns."""
    builder.function.attributes.add("optsize")


@implements(simd.rolled_loops)
def _rolled_loops() -> Any:
    return types.void(), lambda context, builder, signature, values: keep_loops_rolled(builder)


def vector_pointer(context: Any, builder: Any, kind: Any, array: Any, indices: list[Any], width: int) -> Any:
    """The address of `width` items from array[indices]. NUMBA_BOUNDSCHECK checks the first and last."""
    if width > 1:
        keep_loops_rolled(builder)
    view = ArrayValue(context, builder, kind, array)
    if config.BOUNDSCHECK:
        last = builder.add(indices[-1], indices[-1].type(width - 1))
        for axis, index in (*enumerate(indices), (len(indices) - 1, last)):
            cgutils.do_boundscheck(context, builder, index, view.field("shape", axis))
    vector = ir.VectorType(context.get_data_type(kind.dtype), width)
    return builder.bitcast(view.pointer(indices), vector.as_pointer())


@implements(simd.load)
def _load(row: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(vector_pointer(context, builder, row, values[0], [values[1]], LANES), align=1)

    return (LanesType(row.dtype)(row, types.intp), emit) if is_row(row) else None


@implements(simd.store)
def _store(row: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _as_vector(context, builder, values[2], lanes, row.dtype)
        builder.store(vector, vector_pointer(context, builder, row, values[0], [values[1]], LANES), align=1)

    return (types.void(row, types.intp, lanes), emit) if is_row(row) else None


@implements(simd.prefetch)
def _prefetch(table: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        item = vector_pointer(context, builder, table, values[0], list(values[1 : 1 + table.ndim]), 1)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])

    return types.void(table, types.intp, types.intp), emit


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    if kind == LanesType(dtype):
        return value
    return broadcast(builder, context.cast(builder, value, kind, dtype))


def _define_binary(function: Callable[..., Any], combine: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, LanesType) else None

    @lower_builtin(function, LanesType, LanesType)
    @lower_builtin(function, LanesType, types.Number)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        right = _as_vector(context, builder, values[1], signature.args[1], signature.args[0].dtype)
        return combine(builder, values[0], right)


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=_FLAGS)


_define_binary(operator.add, _add)
_define_binary(operator.sub, lambda builder, left, right: builder.fsub(left, right, flags=_FLAGS))
_define_binary(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=_FLAGS))
_define_binary(simd.maximum, larger)


def _reduction(lanes: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, half = values[0], LANES // 2
        while half:
            swap = ir.VectorType(_INT, LANES)([lane ^ half for lane in range(LANES)])
            vector = combine(builder, vector, builder.shuffle_vector(vector, vector, swap))
            half //= 2
        return builder.extract_element(vector, _INT(0))

    return lanes.dtype(lanes), emit


@implements(simd.lane_sum)
def _lane_sum(lanes: Any) -> Any:
    return _reduction(lanes, _add)


@implements(simd.lane_max)
def _lane_max(lanes: Any) -> Any:
    return _reduction(lanes, larger)


@implements(simd.lanes_at_least)
def _lanes_at_least(lanes: Any, bar: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bars = _as_vector(context, builder, values[1], bar, lanes.dtype)
        bits = builder.bitcast(builder.fcmp_ordered(">=", values[0], bars), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(lanes, bar), emit


@implements(simd.lowest_bit)
def _lowest_bit(number: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


@implements(simd.exp)
def _exp(lanes: Any) -> Any:
    """x = n·ln 2 + r with |r| ≤ ln 2 / 2, so e^x = 2^n · (Taylor series of r). Adding 1.5 · 2^mantissa
    rounds x / ln 2 and leaves n in the low bits, from where a shift makes it the exponent.
    """
    bits = lanes.dtype.bitwidth
    mantissa, bias, degree = (23, 127, 6) if bits == 32 else (52, 1023, 11)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x = values[0]
        integers = ir.VectorType(ir.IntType(bits), LANES)

        def constant(number: float) -> Any:
            return x.type([number] * LANES)

        def multiply_add(left: Any, right: Any, addend: Any) -> Any:
            return _add(builder, builder.fmul(left, right, flags=_FLAGS), addend)

        rounder = constant(1.5 * 2**mantissa + bias)
        clamped = larger(builder, constant(simd.EXP_FLOOR), x)
        rounded = multiply_add(clamped, constant(1 / math.log(2)), rounder)
        remainder = multiply_add(builder.fsub(rounded, rounder), constant(-math.log(2)), clamped)
        series = constant(1 / math.factorial(degree))
        for order in reversed(range(degree)):
            series = multiply_add(series, remainder, constant(1 / math.factorial(order)))
        power = builder.shl(builder.bitcast(rounded, integers), integers([mantissa] * LANES))
        result = builder.fmul(series, builder.bitcast(power, x.type))
        return builder.select(builder.fcmp_ordered("<", x, constant(simd.EXP_FLOOR)), constant(0.0), result)

    return lanes(lanes), emit
