"""Explicit vectors for kernels, as LLVM's portable vector types: no instruction set is named.

`Lanes` holds LANES floats of its array's type. It has + - * with other lanes or a number. Rows that
are loaded or stored are contiguous, and a multiple of LANES long.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from crfdm.base.arrays import LANES

_INT = ir.IntType(32)
_FLAGS = ("contract", "nsz")


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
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


@intrinsic
def rolled_loops(typing: Any) -> Any:
    """Call this in a kernel that vectorises only in its callees. It halves the time to compile."""
    return types.void(), lambda context, builder, signature, values: keep_loops_rolled(builder)


def vector_pointer(context: Any, builder: Any, kind: Any, array: Any, indices: list[Any], width: int) -> Any:
    """The address of `width` items from array[indices]. NUMBA_BOUNDSCHECK checks the first and last."""
    if width > 1:
        keep_loops_rolled(builder)
    view = context.make_array(kind)(context, builder, array)
    if config.BOUNDSCHECK:
        last = [*indices[:-1], builder.add(indices[-1], indices[-1].type(width - 1))]
        cgutils.get_item_pointer(context, builder, kind, view, last, boundscheck=True)
    item = cgutils.get_item_pointer(
        context, builder, kind, view, indices, boundscheck=bool(config.BOUNDSCHECK)
    )
    return builder.bitcast(item, ir.VectorType(context.get_data_type(kind.dtype), width).as_pointer())


@intrinsic
def load(typing: Any, row: Any, start: Any) -> Any:
    """row[start : start + LANES]"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(vector_pointer(context, builder, row, values[0], [values[1]], LANES), align=1)

    return (Lanes(row.dtype)(row, types.intp), emit) if is_row(row) else None


@intrinsic
def store(typing: Any, row: Any, start: Any, lanes: Any) -> Any:
    """row[start : start + LANES] = lanes, or a number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _as_vector(context, builder, values[2], lanes, row.dtype)
        builder.store(vector, vector_pointer(context, builder, row, values[0], [values[1]], LANES), align=1)

    return (types.void(row, types.intp, lanes), emit) if is_row(row) else None


@intrinsic
def prefetch(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """Start fetching table[row, column] into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        item = vector_pointer(context, builder, table, values[0], list(values[1:]), 1)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])

    return types.void(table, types.intp, types.intp), emit


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    if kind == Lanes(dtype):
        return value
    return broadcast(builder, context.cast(builder, value, kind, dtype))


def _define_binary(function: Callable[..., Any], combine: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) else None

    @lower_builtin(function, Lanes, Lanes)
    @lower_builtin(function, Lanes, types.Number)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        right = _as_vector(context, builder, values[1], signature.args[1], signature.args[0].dtype)
        return combine(builder, values[0], right)


def maximum(left: Any, right: Any) -> Any:
    """The larger of each pair of lanes. It exists only inside kernels."""
    raise NotImplementedError


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=_FLAGS)


_define_binary(operator.add, _add)
_define_binary(operator.sub, lambda builder, left, right: builder.fsub(left, right, flags=_FLAGS))
_define_binary(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=_FLAGS))
_define_binary(maximum, larger)


def _reduction(lanes: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, half = values[0], LANES // 2
        while half:
            swap = ir.VectorType(_INT, LANES)([lane ^ half for lane in range(LANES)])
            vector = combine(builder, vector, builder.shuffle_vector(vector, vector, swap))
            half //= 2
        return builder.extract_element(vector, _INT(0))

    return lanes.dtype(lanes), emit


@intrinsic
def lane_sum(typing: Any, lanes: Any) -> Any:
    return _reduction(lanes, _add)


@intrinsic
def lane_max(typing: Any, lanes: Any) -> Any:
    return _reduction(lanes, larger)


EXP_FLOOR = -70.0


@intrinsic
def exp(typing: Any, lanes: Any) -> Any:
    """e^x for x ≤ 0, and exactly 0 below EXP_FLOOR, which keeps slow denormal numbers away.

    x = n·ln 2 + r with |r| ≤ ln 2 / 2, so e^x = 2^n · (Taylor series of r). Adding 1.5 · 2^mantissa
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
        clamped = larger(builder, constant(EXP_FLOOR), x)
        rounded = multiply_add(clamped, constant(1 / math.log(2)), rounder)
        remainder = multiply_add(builder.fsub(rounded, rounder), constant(-math.log(2)), clamped)
        series = constant(1 / math.factorial(degree))
        for order in reversed(range(degree)):
            series = multiply_add(series, remainder, constant(1 / math.factorial(order)))
        power = builder.shl(builder.bitcast(rounded, integers), integers([mantissa] * LANES))
        result = builder.fmul(series, builder.bitcast(power, x.type))
        return builder.select(builder.fcmp_ordered("<", x, constant(EXP_FLOOR)), constant(0.0), result)

    return lanes(lanes), emit
