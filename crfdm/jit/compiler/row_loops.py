"""LLVM's code for `add_rows` and `max_rows`.

Both keep up to 64 outputs in registers while the table's rows stream past, with a loop for each width.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils

from crfdm.base.arrays import LANES
from crfdm.jit.compiler.indexing import ArrayValue
from crfdm.jit.compiler.intrinsics import implements
from crfdm.jit.compiler.vectors import broadcast, is_row, larger, vector_pointer
from crfdm.jit.rows import add_rows, max_rows

_WIDEST = 8 * LANES


def _fold(kinds: tuple[Any, ...], step: Callable[[Any, Any, Any, Any], Any]) -> Any:
    """The code of: for k < count, out = step(out, numbers[k], table[rows[k]])."""
    out, numbers, table, rows = kinds
    if not (is_row(out) and table.layout == "C" and table.dtype in (out.dtype, types.int8)):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        index = context.get_value_type(types.intp)

        def item(position: int, k: Any, wanted: Any) -> Any:
            kind = kinds[position]
            pointer = vector_pointer(context, builder, kind, values[position], [k], 1)
            scalar = builder.load(builder.bitcast(pointer, context.get_data_type(kind.dtype).as_pointer()))
            return context.cast(builder, scalar, kind.dtype, wanted)

        def fold_columns(start: Any, width: int) -> None:
            columns = [builder.add(start, index(offset)) for offset in range(0, width, LANES)]
            targets = [vector_pointer(context, builder, out, values[0], [j], LANES) for j in columns]
            totals = [cgutils.alloca_once_value(builder, builder.load(at, align=1)) for at in targets]
            with cgutils.for_range_slice(builder, index(0), values[4], index(1)) as (k, _):
                row = k if rows is types.none else item(3, k, types.intp)
                spread = None if numbers is types.none else broadcast(builder, item(1, k, out.dtype))
                for j, total in zip(columns, totals, strict=True):
                    source = vector_pointer(context, builder, table, values[2], [row, j], LANES)
                    so_far, lanes = builder.load(total), builder.load(source, align=1)
                    if table.dtype != out.dtype:
                        lanes = builder.sitofp(lanes, so_far.type)
                    builder.store(step(builder, so_far, spread, lanes), total)
            for total, target in zip(totals, targets, strict=True):
                builder.store(builder.load(total), target, align=1)

        length = ArrayValue(context, builder, out, values[0]).field("nitems")
        with cgutils.for_range_slice(builder, index(0), length, index(_WIDEST)) as (start, _):
            widest, done = builder.append_basic_block(), builder.append_basic_block()
            switch = builder.switch(builder.sub(length, start), widest)
            for width in range(LANES, _WIDEST + 1, LANES):
                block = widest if width == _WIDEST else builder.append_basic_block()
                switch.add_case(index(width), block)
                builder.position_at_end(block)
                fold_columns(start, width)
                builder.branch(done)
            builder.position_at_end(done)

    return types.void(*kinds, types.intp), emit


@implements(add_rows)
def _add_rows(out: Any, factors: Any, table: Any, rows: Any, count: Any) -> Any:
    def step(builder: Any, total: Any, factor: Any, row: Any) -> Any:
        term = row if factor is None else builder.fmul(factor, row, flags=("contract",))
        return builder.fadd(total, term, flags=("contract",))

    return _fold((out, factors, table, rows), step)


@implements(max_rows)
def _max_rows(out: Any, shifts: Any, table: Any, rows: Any, count: Any) -> Any:
    def step(builder: Any, best: Any, shift: Any, row: Any) -> Any:
        return larger(builder, builder.fadd(shift, row), best)

    return _fold((out, shifts, table, rows), step)
