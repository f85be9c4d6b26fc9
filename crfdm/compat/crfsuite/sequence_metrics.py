"""Scores for a list of labels a sentence. Keywords of the `flat_` ones go to scikit-learn's function."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from sklearn import metrics

from crfdm.base.errors import CrfdmError
from crfdm.base.wording import counted
from crfdm.evaluation.scores import label_lists, score

LabelLists = Iterable[Iterable[Any]]


def flatten(y: LabelLists) -> list[Any]:
    """All sentences' items in one list."""
    return list(chain.from_iterable(y))


def flat_accuracy_score(y_true: LabelLists, y_pred: LabelLists, **kwargs: Any) -> float:
    """The share of tokens whose label is right."""
    return float(metrics.accuracy_score(*_flat(y_true, y_pred), **kwargs))


def flat_precision_score(y_true: LabelLists, y_pred: LabelLists, **kwargs: Any) -> Any:
    """scikit-learn's `precision_score` over all tokens. Further keywords go to that function."""
    return metrics.precision_score(*_flat(y_true, y_pred), **kwargs)


def flat_recall_score(y_true: LabelLists, y_pred: LabelLists, **kwargs: Any) -> Any:
    """scikit-learn's `recall_score` over all tokens. Further keywords go to that function."""
    return metrics.recall_score(*_flat(y_true, y_pred), **kwargs)


def flat_f1_score(y_true: LabelLists, y_pred: LabelLists, **kwargs: Any) -> Any:
    """scikit-learn's `f1_score` over all tokens. Further keywords go to that function."""
    return metrics.f1_score(*_flat(y_true, y_pred), **kwargs)


def flat_fbeta_score(y_true: LabelLists, y_pred: LabelLists, beta: float, **kwargs: Any) -> Any:
    """scikit-learn's `fbeta_score` over all tokens. Further keywords go to that function."""
    return metrics.fbeta_score(*_flat(y_true, y_pred), beta=beta, **kwargs)


def flat_classification_report(
    y_true: LabelLists, y_pred: LabelLists, labels: Any = None, **kwargs: Any
) -> Any:
    """scikit-learn's `classification_report` over all tokens. Further keywords go to that function."""
    return metrics.classification_report(*_flat(y_true, y_pred), labels=labels, **kwargs)


def sequence_accuracy_score(y_true: LabelLists, y_pred: LabelLists) -> float:
    """The share of sentences with every label right; 0 if there are none."""
    gold, predicted = _paired(y_true, y_pred)
    return sum(map(list.__eq__, gold, predicted)) / max(len(gold), 1)


def entity_f1_score(y_true: LabelLists, y_pred: LabelLists, *, strict: bool = False) -> float:
    """F1 over whole entities or chunks, as `crfdm.score` reads them."""
    return score(*_paired(y_true, y_pred), strict=strict).f1


def _paired(y_true: LabelLists, y_pred: LabelLists) -> tuple[list[list[Any]], list[list[Any]]]:
    gold, predicted = label_lists(y_true, "gold"), label_lists(y_pred, "predicted")
    if len(gold) != len(predicted):
        raise CrfdmError(f"{counted(len(gold), 'gold sentence')}, but {len(predicted)} predicted")
    return gold, predicted


def _flat(y_true: LabelLists, y_pred: LabelLists) -> tuple[list[Any], list[Any]]:
    return flatten(label_lists(y_true, "gold")), flatten(label_lists(y_pred, "predicted"))
