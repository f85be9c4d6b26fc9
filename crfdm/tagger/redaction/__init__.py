"""Redaction: find what may be an entity, find its other mentions, and replace them all in the source."""

STYLES = ("type", "mask", "number")
THRESHOLD = 0.1  # On folds of clinical text, the lowest that hides under 1% of the other characters.
