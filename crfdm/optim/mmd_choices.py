"""The names of the MMD term's kernels and forms. `--help` lists them, so this module imports nothing."""

KERNELS = ("rbf", "laplacian", "linear", "polynomial")
FORMS = ("block", "paper")
