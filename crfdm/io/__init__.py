"""Corpora and tagged text, read from files and written to them."""
