"""From a kernel's Python code to an object file. A process whose kernels are cached never imports this."""
