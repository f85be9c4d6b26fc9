"""The files that multi-label data comes in."""
