"""Arrays and tuples are passed field by field, and numba joins the fields only to take them apart again.

Here a field is taken from where it was put in. Otherwise those instructions outnumber all the others,
and each spells out its tuple's whole type.
"""

from typing import Any

from llvmlite import ir


class FoldingBuilder(ir.IRBuilder):
    def extract_value(self, agg: Any, idx: Any, name: str = "") -> Any:
        path = list(idx) if isinstance(idx, tuple | list) else [idx]
        while path and isinstance(agg, ir.InsertValue):
            shared = min(len(path), len(agg.indices))
            if path[:shared] != list(agg.indices[:shared]):
                agg = agg.aggregate
            elif shared == len(agg.indices):
                agg, path = agg.value, path[shared:]
            else:
                break
        return super().extract_value(agg, path, name) if path else agg


def drop_unused(function: Any) -> None:
    """Remove what builds or reads an aggregate for nothing."""
    kinds = ir.InsertValue, ir.ExtractValue
    pending = [
        step for block in function.blocks for step in block.instructions if not isinstance(step, kinds)
    ]
    used = set(map(id, pending))
    while pending:
        step = pending.pop()
        for operand in (*step.operands, *(value for value, _ in getattr(step, "incomings", ()))):
            if isinstance(operand, kinds) and id(operand) not in used:
                used.add(id(operand))
                pending.append(operand)
    for block in function.blocks:
        block.instructions[:] = [step for step in block.instructions if id(step) in used]
