"""Asking a slow teacher about the sentences that are most worth it."""
