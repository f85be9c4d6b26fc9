"""Measurements of crfdm. Each benchmark rewrites its own sections of docs/results.md or docs/papers.md."""
