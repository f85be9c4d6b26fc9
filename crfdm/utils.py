"""sklearn-crfsuite's `utils`."""

from crfdm.compat.crfsuite.sequence_metrics import flatten

__all__ = ["flatten"]
