"""How the code of an operation is tied to its declaration."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import lower_builtin, type_callable


def implements(declared: Any) -> Callable[[Any], Any]:
    """Decorate a function from the arguments' types to a signature and what emits the code, or to None."""

    def register(define: Any) -> Any:
        def typer(*kinds: Any) -> Any:
            definition = define(*kinds)
            return definition and definition[0]

        typer.__wrapped__ = define  # type: ignore[attr-defined]  # numba reads its parameters
        type_callable(declared)(lambda context: typer)

        @lower_builtin(declared, types.VarArg(types.Any))
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return define(*signature.args)[1](context, builder, signature, values)

        return define

    return register
