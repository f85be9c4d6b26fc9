"""Tools for improving a tagger: score, tune, select, inspect and explain."""
