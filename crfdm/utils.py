"""sklearn-crfsuite's `utils`."""

from crfdm.estimators.sequence_metrics import flatten

__all__ = ["flatten"]
