"""Fetch the public corpora that tests and benchmarks read."""
