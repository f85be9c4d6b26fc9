"""sklearn-crfsuite's `metrics`, which score tokens, and `entity_f1_score`."""

from crfdm.compat.crfsuite.sequence_metrics import (
    entity_f1_score,
    flat_accuracy_score,
    flat_classification_report,
    flat_f1_score,
    flat_fbeta_score,
    flat_precision_score,
    flat_recall_score,
    flatten,
    sequence_accuracy_score,
)

__all__ = [
    "entity_f1_score",
    "flat_accuracy_score",
    "flat_classification_report",
    "flat_f1_score",
    "flat_fbeta_score",
    "flat_precision_score",
    "flat_recall_score",
    "flatten",
    "sequence_accuracy_score",
]
