"""How kernels are written, compiled, kept and run. Only `compiler` imports numba."""
