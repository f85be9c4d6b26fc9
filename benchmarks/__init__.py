"""Measurements of crfdm beside its peers. Each module prints Markdown tables."""
