"""LLVM's code for indexing an array, with numba's meaning and in a fraction of its instructions.

numba copies an array's description to the stack for every access, and LLVM must then undo that.
"""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from numba import types
from numba.core import cgutils

_INDEX = cgutils.intp_t


class ArrayValue:
    """An array whose fields are read straight from its value."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, self.kind, self.value = context, builder, kind, value
        self._position = context.data_model_manager[kind].get_field_position

    def field(self, name: str, *axis: int) -> Any:
        return self.builder.extract_value(self.value, [self._position(name), *axis])

    def pointer(self, indices: Sequence[Any]) -> Any:
        """The address of an item. No index counts from the end, and those left out are zero."""
        builder, data = self.builder, self.field("data")
        if self.kind.layout != "C":
            for axis, index in enumerate(indices):
                data = cgutils.pointer_add(builder, data, builder.mul(index, self.field("strides", axis)))
            return data
        offset = indices[0]
        for axis in range(1, self.kind.ndim):
            offset = builder.mul(offset, self.field("shape", axis))
            if axis < len(indices):
                offset = builder.add(offset, indices[axis])
        return builder.gep(data, [offset])

    def item_pointer(self, index_kind: Any, index: Any) -> Any:
        parts = self._parts(index_kind, index)
        return self.pointer([self._from_start(axis, *part) for axis, part in enumerate(parts)])

    def view(self, index_kind: Any, index: Any, kind: Any) -> Any:
        """The array of this kind that slices, or fewer indices than axes, pick out."""
        builder, parts = self.builder, self._parts(index_kind, index)
        starts, lengths = [], {}
        for axis, (part_kind, part) in enumerate(parts):
            if part_kind == types.slice2_type:
                start, stop = (self._bound(axis, builder.extract_value(part, k)) for k in range(2))
                lengths[axis] = self._at_least_zero(builder.sub(stop, start))
                starts.append(start)
            else:
                starts.append(self._from_start(axis, part_kind, part))
        lengths |= {axis: self.field("shape", axis) for axis in range(len(parts), self.kind.ndim)}
        strides = [self.field("strides", axis) for axis in lengths]
        return array_value(self.context, builder, kind, self.pointer(starts), list(lengths.values()), strides)

    def _parts(self, kind: Any, index: Any) -> list[tuple[Any, Any]]:
        if isinstance(kind, types.BaseTuple):
            return list(zip(kind, cgutils.unpack_tuple(self.builder, index, len(kind)), strict=True))
        return [(kind, index)]

    def _from_start(self, axis: int, kind: Any, index: Any) -> Any:
        builder = self.builder
        index = self.context.cast(builder, index, kind, types.intp if kind.signed else types.uintp)
        if not kind.signed:
            return index
        is_negative = builder.icmp_signed("<", index, _INDEX(0))
        return builder.select(is_negative, builder.add(index, self.field("shape", axis)), index)

    def _bound(self, axis: int, bound: Any) -> Any:
        """One end of a slice, brought within the axis."""
        bound, length = self._from_start(axis, types.intp, bound), self.field("shape", axis)
        is_past = self.builder.icmp_signed(">", bound, length)
        return self._at_least_zero(self.builder.select(is_past, length, bound))

    def _at_least_zero(self, number: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", number, _INDEX(0)), _INDEX(0), number)


def array_value(
    context: Any, builder: Any, kind: Any, data: Any, shape: list[Any], strides: list[Any]
) -> Any:
    """An array over memory that it does not own."""
    item, position = context.get_data_type(kind.dtype), context.data_model_manager[kind].get_field_position
    fields = {
        "data": builder.bitcast(data, item.as_pointer()),
        "itemsize": _INDEX(context.get_abi_sizeof(item)),
        "nitems": reduce(partial(builder.mul, flags=["nsw"]), shape) if shape else _INDEX(1),
        "shape": cgutils.pack_array(builder, shape, _INDEX),
        "strides": cgutils.pack_array(builder, strides, _INDEX),
    }
    array = context.get_constant_null(kind)
    for name, value in fields.items():
        array = builder.insert_value(array, value, position(name))
    return array


def is_plain_index(array: Any, index: Any) -> bool:
    """Whether this is an array, and an index of only whole numbers and slices with no step."""
    parts = index if isinstance(index, types.BaseTuple) else [index]
    is_plain = (isinstance(part, types.Integer) or part == types.slice2_type for part in parts)
    return isinstance(array, types.Array) and len(parts) > 0 and all(is_plain)
