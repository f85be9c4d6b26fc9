"""How kernels are compiled, cached, vectorised and spread over threads."""
