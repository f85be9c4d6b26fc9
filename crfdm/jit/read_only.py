"""One piece of machine code for an array, whether or not it is read-only.

numba gives a read-only array a type of its own, and would compile again for the arrays that joblib
hands to a worker. The code is the same, so the writable type stands for both. In return numba no
longer refuses a write to a read-only array: a kernel must write only to arrays made for it to fill.
"""

from contextlib import suppress
from typing import Any

from numba import types


def share_code_with_read_only(dispatcher: Any) -> None:
    """Have a kernel compile for writable arrays, whichever it is given."""
    compile_for = dispatcher.compile

    def compile_for_writable(given: Any) -> Any:
        if not isinstance(given, tuple) or (writable := tuple(map(_writable, given))) == given:
            return compile_for(given)
        entry_point = compile_for(writable)
        # Without an entry of their own, these types would come through here at every call.
        with suppress(AttributeError, TypeError):
            if given not in dispatcher.overloads:
                compiled = dispatcher.overloads[writable]
                dispatcher.add_overload(compiled._replace(signature=compiled.signature.replace(args=given)))
        return entry_point

    dispatcher.compile = compile_for_writable


def _writable(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return kind.copy(readonly=False)
    if isinstance(kind, types.BaseTuple):
        items = [_writable(item) for item in kind]
        if items != list(kind):
            return types.BaseTuple.from_types(items, getattr(kind, "instance_class", None))
    return kind
