"""numba's passes, without the work that only objects, closures and whole-array expressions need.

Most of a first run is spent here, and the fewer instructions are written, the less LLVM has to do.
"""

import operator
from collections import Counter
from copy import copy
from functools import cache
from typing import Any

from llvmlite.ir import Constant, IntType
from numba import config, types
from numba.core import cgutils, ir, typed_passes, untyped_passes
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.imputils import builtin_registry
from numba.core.ir_utils import build_definitions
from numba.core.lowering import Lower
from numba.core.ssa import reconstruct_ssa

from crfdm.jit.compiler.aggregates import FoldingBuilder, drop_unused
from crfdm.jit.compiler.indexing import ArrayValue, is_plain_index

_LONG = IntType(64)


class _Lower(Lower):
    """Under NUMBA_BOUNDSCHECK, numba's own code indexes arrays, since it has the checks."""

    def init(self) -> None:
        self._singly_assigned_vars = _assigned_once(self.func_ir.blocks)
        self._blk_local_varmap: dict[str, Any] = {}
        # numba looks through all its modules again whenever it misses an implementation.
        self.context.refresh = lambda: self.context.install_registry(builtin_registry)

    def setup_function(self, fndesc: Any) -> None:
        super().setup_function(fndesc)
        self.builder = FoldingBuilder(self.entry_block)

    def post_lower(self) -> None:
        super().post_lower()
        drop_unused(self.function)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._singly_assigned_vars:
            self._blk_local_varmap[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def lower_inst(self, inst: Any) -> None:
        if isinstance(inst, ir.Assign):
            self.storevar(self.lower_assign(self.typeof(inst.target.name), inst), inst.target.name)
        else:
            super().lower_inst(inst)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op == "iternext" and self.typeof(expr.value.name) == types.range_iter64_type:
            number_at, stop, step, _ = cgutils.unpack_tuple(self.builder, self.loadvar(expr.value.name), 4)
            if _is_one(step):
                return _next_in_range(self.builder, number_at, stop)
        if expr.op == "getiter" and self.typeof(expr.value.name) == types.range_state64_type:
            start, stop, step = cgutils.unpack_tuple(self.builder, self.loadvar(expr.value.name), 3)
            if _is_one(step):
                return _counting_up(self.builder, start, stop)
        if expr.op == "pair_first" or expr.op == "pair_second":
            return self.builder.extract_value(self.loadvar(expr.value.name), int(expr.op == "pair_second"))
        return super().lower_expr(resty, expr)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        signature = self.fndesc.calltypes[expr]
        if op is operator.pow or not all(isinstance(kind, types.Number) for kind in signature.args):
            return super().lower_binop(resty, expr, op)
        values = list(map(self._as, (expr.lhs, expr.rhs), signature.args))
        typing = remembering(self.context.typing_context)
        function = typing.resolve_value_type(op)
        emit = self.context.get_function(function, typing.resolve_function_type(function, signature.args, {}))
        return self.context.cast(self.builder, emit(self.builder, values), signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if config.BOUNDSCHECK or not is_plain_index(*signature.args):
            return super().lower_getitem(resty, expr, value, index, signature)
        array, kind = self._array(value, signature.args[0]), signature.return_type
        at = signature.args[1], self._as(index, signature.args[1])
        if isinstance(kind, types.Array):
            result = array.view(*at, kind)
        else:
            result = self.context.unpack_value(self.builder, kind, array.item_pointer(*at))
        return self.context.cast(self.builder, result, kind, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        kind, index, value = signature.args
        parts = index if isinstance(index, types.BaseTuple) else [index]
        is_item = is_plain_index(kind, index) and len(parts) == kind.ndim and types.slice2_type not in parts
        if config.BOUNDSCHECK or not is_item:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        pointer = self._array(target_var, kind).item_pointer(index, self._as(index_var, index))
        item = self.context.cast(self.builder, self._as(value_var, value), value, kind.dtype)
        return self.context.pack_value(self.builder, kind.dtype, item, pointer)

    def _lower_call_normal(self, fnty: Any, expr: Any, signature: Any) -> Any:
        if getattr(fnty, "typing_key", None) is len and isinstance(signature.args[0], types.Array):
            return self._array(expr.args[0], signature.args[0]).field("shape", 0)
        if getattr(fnty, "typing_key", None) is range and signature.return_type == types.range_state64_type:
            bounds = [self._as(bound, types.int64) for bound in expr.args]
            bounds = [_LONG(0), *bounds] if len(bounds) == 1 else bounds
            return cgutils.make_anonymous_struct(self.builder, [*bounds, _LONG(1)][:3])
        return super()._lower_call_normal(fnty, expr, signature)

    def _as(self, variable: Any, kind: Any) -> Any:
        return self.context.cast(self.builder, self.loadvar(variable.name), self.typeof(variable.name), kind)

    def _array(self, variable: Any, kind: Any) -> ArrayValue:
        return ArrayValue(self.context, self.builder, kind, self._as(variable, kind))


def _counting_up(builder: Any, start: Any, stop: Any) -> Any:
    """numba's iterator of a range: where the next number is, the stop, the step, and where the count is."""
    count = builder.sub(stop, start)  # numba reads one below zero as zero.
    number, left = (cgutils.alloca_once_value(builder, value) for value in (start, count))
    return cgutils.make_anonymous_struct(builder, [number, stop, _LONG(1), left])


def _next_in_range(builder: Any, number_at: Any, stop: Any) -> Any:
    """The next number, and whether there was one."""
    number = builder.load(number_at)
    builder.store(builder.add(number, _LONG(1), flags=["nsw"]), number_at)
    return cgutils.make_anonymous_struct(builder, [number, builder.icmp_signed("<", number, stop)])


def _is_one(value: Any) -> bool:
    return isinstance(value, Constant) and value.constant == 1


def _assigned_once(blocks: dict[int, Any]) -> set[str]:
    """The variables that need no place on the stack: one assignment comes before each use, on every path."""
    counts = Counter(inst.target.name for block in blocks.values() for inst in block.find_insts(ir.Assign))
    found, dominators = compute_use_defs(blocks), compute_cfg_from_blocks(blocks).dominators()
    homes = {name: label for label, names in found.defmap.items() for name in names if counts[name] == 1}
    for label, names in found.usemap.items():
        for name in names & homes.keys():
            # Blocks are lowered in the order of their labels.
            if homes[name] >= label or homes[name] not in dominators.get(label, ()):
                del homes[name]
    return set(homes)


# numba's own passes also work out when each variable dies, which matters only to objects.
@register_pass(mutates_CFG=False, analysis_only=False)
class _SingleAssignments(untyped_passes.ReconstructSSA):
    _name = "crfdm_single_assignments"

    def run_pass(self, state: Any) -> bool:
        state.func_ir = reconstruct_ssa(state.func_ir)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "crfdm_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> Any:
        state.func_ir = typed_passes.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return super().run_pass(state)


@cache
def remembering(typing_context: Any) -> Any:
    """A copy that types each call once. numba tries every overload again, in each round of inference."""
    context = copy(typing_context)
    resolved: dict[tuple[Any, ...], Any] = {}

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or isinstance(function, str):  # Then an argument is a constant, such as a slice.
            return typing_context.resolve_function_type(function, arguments, keywords)
        if getattr(function, "typing_key", None) in (int, max, min):  # Each constant would get its own copy.
            arguments = tuple(map(types.unliteral, arguments))
        key = function, *arguments
        if resolved.get(key) is None:
            resolved[key] = typing_context.resolve_function_type(function, arguments, keywords)
        return resolved[key]

    context.resolve_function_type = resolve
    return context


def passes() -> Any:
    manager = PassManager("crfdm")
    for step in (
        untyped_passes.TranslateByteCode,
        untyped_passes.FixupArgs,
        untyped_passes.RewriteSemanticConstants,
        untyped_passes.DeadBranchPrune,
        untyped_passes.GenericRewrites,
        _SingleAssignments,
        untyped_passes.DeadBranchPrune,
        typed_passes.NopythonTypeInference,
        _Lowering,
        typed_passes.NoPythonBackend,
    ):
        manager.add_pass(step)
    manager.finalize()
    return manager
