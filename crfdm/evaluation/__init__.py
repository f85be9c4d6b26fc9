"""Scores, tagging schemes, significance and reports."""
