"""Conditional random fields that also learn from unlabelled text and pretrained models."""

__version__ = "0.1.0"
