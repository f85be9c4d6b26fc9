"""How kernels are written, compiled, kept and run. Only `compiler` imports numba."""

from typing import TYPE_CHECKING

from crfdm.base.exports import lazy_exports

if TYPE_CHECKING:
    from crfdm.jit.ahead import expect

__all__, __getattr__ = lazy_exports(__name__, {"ahead": "expect"})
