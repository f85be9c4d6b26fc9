"""Optimisers and training terms over arrays: no strings, no files."""
