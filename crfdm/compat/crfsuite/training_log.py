"""`CRF.training_log_`: the figures of each iteration, under sklearn-crfsuite's names."""

import math
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.compat.crfsuite.dict_training import Labelled
from crfdm.optim.curvature import dot
from crfdm.tagger.training.optimization.epochs import Epoch

_SHOWN = {
    "num": "Iter {:<3}",
    "time": "time={:<5.2f}",
    "loss": "loss={:<8.2f}",
    "active_features": "active={:<5}",
    "avg_precision": "precision={:.3f} ",
    "avg_recall": "recall={:.3f} ",
    "avg_f1": "F1={:.3f} ",
    "item_accuracy_float": "Acc(item/seq)={:.3f}",
    "instance_accuracy_float": "{:.3f} ",
    "feature_norm": "feature_norm={:.2f}",
}


class LabelScore(NamedTuple):
    """A label's tokens on the dev set: those right, those predicted and the gold ones."""

    match: int
    model: int
    ref: int
    precision: float | None
    recall: float | None
    f1: float | None


class TrainingLog:
    """`iterations` has a dict for each iteration, and `log` the lines that `verbose` prints."""

    def __init__(self, weight_count: int, featgen_seconds: float) -> None:
        self.featgen_num_features, self.featgen_seconds = weight_count, featgen_seconds
        self.iterations: list[dict[str, Any]] = []
        self.log: list[str] = []
        self.training_seconds = 0.0
        self._started = time.perf_counter()
        self.log.append(f"Number of features: {weight_count}\n")

    @property
    def last_iteration(self) -> dict[str, Any] | None:
        return self.iterations[-1] if self.iterations else None

    def to_plain(self) -> dict[str, Any]:
        """The public fields, with no class of crfdm's in them."""
        fields = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return fields | {"iterations": _with_scores_as(tuple, self.iterations)}

    @classmethod
    def from_plain(cls, fields: dict[str, Any]) -> "TrainingLog":
        log = cls(0, 0.0)
        vars(log).update(fields, iterations=_with_scores_as(LabelScore._make, fields["iterations"]))
        return log

    def record(self, epoch: Epoch, dev_figures: dict[str, Any]) -> None:
        elapsed = time.perf_counter() - self._started
        figures = {
            "num": len(self.iterations) + 1,
            "loss": epoch.loss,
            "feature_norm": math.sqrt(sum(map(_squared_norm, epoch.numbers))),
            "active_features": sum(int(np.count_nonzero(part)) for part in epoch.numbers),
            "time": elapsed - self.training_seconds,
            "scores": {},
        }
        figures |= epoch.details | dev_figures
        self.iterations.append(figures)
        self.training_seconds = elapsed
        shown = (form.format(figures[name]) for name, form in _SHOWN.items() if name in figures)
        self.log.append(" ".join(shown) + "\n")


def _squared_norm(numbers: NDArray[Any]) -> float:
    vector = np.asarray(numbers, np.float64).reshape(-1)
    return dot(vector, vector)


def _with_scores_as(kind: Callable[[Any], Any], iterations: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        figures | {"scores": {label: kind(score) for label, score in figures["scores"].items()}}
        for figures in iterations
    ]


def dev_figures(dev: Labelled, predicted: NDArray[np.int32]) -> dict[str, Any]:
    """Token-level scores. As in CRFsuite, a label with no gold token counts as 0 in the averages."""
    offsets, right = dev.encoded.batch.offsets, predicted == dev.states
    counts = (
        np.bincount(states, minlength=len(dev.labels)).tolist()
        for states in (predicted[right], predicted, dev.states)
    )
    scores = {
        label: LabelScore(match, model, ref, match / max(model, 1), match / ref, 2 * match / (model + ref))
        if ref
        else LabelScore(match, model, ref, None, None, None)
        for label, match, model, ref in zip(dev.labels, *counts, strict=True)
    }
    figures: dict[str, Any] = {"scores": scores}
    for name in ("precision", "recall", "f1"):
        figures[f"avg_{name}"] = sum(getattr(score, name) or 0 for score in scores.values()) / len(scores)
    wrong_sentences = len(np.unique(offsets.searchsorted(np.flatnonzero(~right), "right")))
    for name, accuracy in (
        ("item_accuracy", Fraction(int(right.sum()), len(right))),
        ("instance_accuracy", 1 - Fraction(wrong_sentences, len(offsets) - 1)),
    ):
        figures |= {name: accuracy, f"{name}_float": float(accuracy)}
    return figures
