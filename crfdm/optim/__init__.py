"""Optimisers and training terms over plain arrays. None knows a model."""
