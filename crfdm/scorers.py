"""Values for the `scoring` argument of scikit-learn's searches and cross-validation.

`entity_f1` scores whole entities, `flat_accuracy` tokens, and `sequence_accuracy` whole sentences.
"""

from sklearn.metrics import make_scorer

from crfdm.compat.crfsuite.sequence_metrics import (
    entity_f1_score,
    flat_accuracy_score,
    sequence_accuracy_score,
)

__all__ = ["entity_f1", "flat_accuracy", "sequence_accuracy"]

entity_f1 = make_scorer(entity_f1_score)
flat_accuracy = make_scorer(flat_accuracy_score)
sequence_accuracy = make_scorer(sequence_accuracy_score)
