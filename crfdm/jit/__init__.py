"""How kernels are compiled, cached and vectorised. Nothing else imports numba."""
