"""Redaction: find what may be an entity, find its other mentions, and replace them all in the source."""
