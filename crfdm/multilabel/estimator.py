"""The multi-label model as a scikit-learn estimator."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from crfdm.base.checks import is_missing, sound_matrix
from crfdm.base.container import (
    container_bytes,
    read_container,
    refusing_damage,
    unpickled_container,
    write_container,
)
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.normal_forms import normalized
from crfdm.base.wording import counted
from crfdm.data.rules import Rule, as_rules
from crfdm.inference.stars.pairwise import LabelSets
from crfdm.multilabel.concealing import with_fingerprints
from crfdm.multilabel.files.examples import Feature, Schema
from crfdm.multilabel.label_rules import ESTIMATES
from crfdm.multilabel.learners import LOSSES
from crfdm.multilabel.model import KIND, Model, file_content, model_from
from crfdm.multilabel.reports import plot_history
from crfdm.multilabel.scaling import Matrix
from crfdm.multilabel.text import TextColumn
from crfdm.multilabel.training import SearchSettings, Sets, train
from crfdm.old_pickles.models import multilabel_file
from crfdm.optim.annealing import SCHEDULE

_CHOICES: dict[str, Sequence[object]] = {
    "learner": list(LOSSES),
    "pairs": ["constant", "input"],
    "decoder": ["dual", "exact"],
    "smoothing": ["auto", True, False],
    "metric": ["auto", "micro_f1", "macro_f1", "mean_f1"],
}


class MultiLabelCRF(ClassifierMixin, BaseEstimator):
    """A classifier that gives each row any number of labels, and can also learn from unlabelled rows.

    It is a fully connected CRF over binary labels, so it scores every pair of labels as well as each label.

    Args:
        learner: `composite` maximises the mean likelihood of one star tree for each label. `exact` maximises
            the true likelihood, for up to 14 labels. `tsvm` uses a hinge loss. `codl` fits the unlabelled
            rows apart, and averages those weights with the supervised ones.
        C: A larger value is a weaker L2 penalty, on features scaled to a mean squared norm of 1. `auto`
            chooses among 1, 4, 16 and so on up to 1024.
        pairs: With `input`, the scores of pairs of labels depend on the features. With `constant` they do
            not.
        decoder: `dual` is dual decomposition. `exact` tries every set of labels, for up to 14 labels.
        smoothing: Whether each row's features are mixed with those of similar rows. `auto` tries both ways
            when there are unlabelled rows, and at most 50,000 rows in all.
        metric: Thresholds and settings are chosen for `micro_f1`, `macro_f1`, or their mean, `mean_f1`.
            `auto` is macro-F1 with unlabelled rows, and the mean without.
        constraints: A list of rules, or the path of their TOML file. Rules about single rows hold in every
            prediction, and the others guide the labelling of the unlabelled rows.
        estimate: The kinds of rule to estimate from the labelled and dev rows, where `constraints` says
            nothing.
        schedule: The weight of the unlabelled rows in each round.
        random_state: Seeds the folds and the principal components.

    Attributes:
        labels_: The labels' names, from `label_names`, from y's columns, or else "0", "1" and so on.
        classes_: The labels' column numbers. scikit-learn's scorers would take one or two of them for a
            binary target, so with so few labels each has the row `[0, 1]` instead.
        C_, smoothing_: The settings that were chosen.
        thresholds_: What each label must add to a row's score to be on.
        history_: A dict for each round tried, with its `weight`, `changed`, `gap`, `violations` and `score`.
        violations_: The rules about the whole set that the chosen round's decoding left unmet.
    """

    def __init__(
        self,
        *,
        learner: str = "composite",
        C: float | str = "auto",
        pairs: str = "constant",
        decoder: str = "dual",
        smoothing: bool | str = "auto",
        metric: str = "auto",
        constraints: StrPath | Iterable[Rule] | None = None,
        estimate: Collection[str] = ESTIMATES,
        schedule: Sequence[float] = SCHEDULE,
        random_state: Any = 0,
    ) -> None:
        self.learner = learner
        self.C = C
        self.pairs = pairs
        self.decoder = decoder
        self.smoothing = smoothing
        self.metric = metric
        self.constraints = constraints
        self.estimate = estimate
        self.schedule = schedule
        self.random_state = random_state

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the model as its file, which names no class."""
        state = dict(super().__getstate__())
        if "_model" in state:
            state["_model"] = container_bytes(KIND, *file_content(self._model))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if (saved := state.get("_model")) is not None:
            file = saved if isinstance(saved, np.ndarray) else multilabel_file(saved)
            self._adopt(model_from(unpickled_container(file)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        tags.target_tags.single_output = tags.classifier_tags.multi_class = False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def fit(
        self,
        X: Any,
        y: Any,
        X_unlabeled: Any = None,
        X_dev: Any = None,
        Y_dev: Any = None,
        *,
        label_names: Sequence[str] | None = None,
    ) -> Self:
        """X is a matrix or a list of texts, and y is (rows, labels) of 0 and 1.

        A missing text counts as an empty one. Dev rows choose settings and thresholds, but fit no weights.
        """
        self.__dict__.pop("_model", None)
        if (X_dev is None) != (Y_dev is None):
            raise CrfdmError("give X_dev and Y_dev together")
        texts: tuple[TextColumn, ...] = ()
        if (strings := _strings(X)) and not all(map(is_missing, X)):
            texts = (TextColumn("text").fitted(strings + (_strings(X_unlabeled) or [])),)
        features = self._features(X, texts, reset=True)
        labels = _indicators(y, "y", features.shape[0])
        unlabelled, dev = (
            features[:0] if rows is None else self._features(rows, texts) for rows in (X_unlabeled, X_dev)
        )
        dev_labels = labels[:0] if Y_dev is None else _indicators(Y_dev, "Y_dev", dev.shape[0])
        if dev_labels.shape[1] != labels.shape[1]:
            raise CrfdmError(
                f"Y_dev has {counted(dev_labels.shape[1], 'label')}, but y has {labels.shape[1]}"
            )
        if hasattr(y, "columns") and list(getattr(Y_dev, "columns", y.columns)) != list(y.columns):
            raise CrfdmError("Y_dev must have the columns of y, in the same order")
        given = getattr(y, "columns", range(labels.shape[1])) if label_names is None else label_names
        names = tuple(map(str, given))
        if not len(set(names)) == len(names) == labels.shape[1]:
            raise CrfdmError(f"the {labels.shape[1]} labels need as many different names")
        columns = tuple(map(Feature, getattr(self, "feature_names_in_", ()))) or None
        trained = train(
            Sets(features, labels, unlabelled, dev, dev_labels),
            Schema(names, features.shape[1], () if texts else columns, texts),
            as_rules(self.constraints),
            self._settings(semi_supervised=unlabelled.shape[0] > 0),
        )
        self.C_, self.history_, self.violations_ = trained.C, trained.history, list(trained.violations)
        return self._adopt(trained.model)

    def predict(self, X: Any) -> NDArray[np.int64]:
        """The best labels of each row that the rules allow, as 0 and 1."""
        check_is_fitted(self)
        return self._model.predict(self._features(X, self._texts)).astype(np.int64)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each label's probability: the mean of the trees' marginals, before thresholds and rules."""
        check_is_fitted(self)
        return self._model.probabilities(self._features(X, self._texts))

    def plot_history(self, ax: Any = None) -> Any:
        """Plot the held-out score of each round on matplotlib axes, and return them."""
        check_is_fitted(self)
        return plot_history(self.history_, ax)

    def save(self, path: StrPath) -> None:
        """Write a model file, which `load` and `crfdm multilabel` read."""
        check_is_fitted(self)
        options = {name: getattr(self, name) for name in _CHOICES}
        options["smoothing"] = "auto" if self.smoothing == "auto" else bool(self.smoothing)
        options |= {"C": "auto" if self.C == "auto" else float(self.C), "estimate": list(self.estimate)}
        options["schedule"] = list(map(float, self.schedule))
        options["random_state"] = (
            int(self.random_state) if isinstance(self.random_state, int | np.integer) else None
        )
        found = {"C": self.C_, "history": self.history_, "violations": self.violations_}
        training = {"options": options, "named": hasattr(self, "feature_names_in_"), **found}
        metadata, arrays = file_content(self._model)
        write_container(path, KIND, metadata | {"training": training}, arrays)

    def cleaned(self) -> Self:
        """Return a copy that has only fingerprints of its training text's words and categories."""
        check_is_fitted(self)
        return copy(self)._adopt(with_fingerprints(self._model))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open a model file that `save` or `crfdm multilabel train` wrote."""
        file = read_container(path, KIND)
        with refusing_damage(path):
            model, training = model_from(file), file.metadata["training"]
            options = dict(training["options"])
            options |= {name: tuple(options[name]) for name in ("estimate", "schedule")}
            self = cls(**options, constraints=model.rules or None)
            self.C_, self.violations_ = float(training["C"]), list(map(str, training["violations"]))
            self.history_ = list(map(dict, training["history"]))
            if training["named"]:
                self.feature_names_in_ = np.array([name for name, _ in model.schema.features or ()], object)
        return self._adopt(model)

    def _adopt(self, model: Model) -> Self:
        self._model, self.n_features_in_ = model, model.schema.width
        self.labels_ = list(model.schema.labels)
        self.classes_ = np.arange(model.labels) if model.labels > 2 else np.tile([0, 1], (model.labels, 1))
        self.thresholds_, self.smoothing_ = -model.label_bias, model.neighbours is not None
        return self

    @property
    def _texts(self) -> tuple[TextColumn, ...]:
        schema = self._model.schema
        if len(schema.texts) > 1 or (schema.texts and schema.features):
            raise CrfdmError("this model reads text beside other columns; use `crfdm multilabel` on a file")
        return schema.texts

    def _features(self, X: Any, texts: tuple[TextColumn, ...], *, reset: bool = False) -> Matrix:
        if texts:
            if (strings := _strings(X)) is None:
                raise CrfdmError("this model reads text, so give it a list with a string for each row")
            X = texts[0].features(strings)
        checked = validate_data(
            self,
            sound_matrix("X", X),
            reset=reset,
            accept_sparse="csr",
            dtype=np.float64,
            ensure_min_samples=int(reset),
        )
        return sparse.csr_array(checked) if sparse.issparse(checked) else checked

    def _settings(self, *, semi_supervised: bool) -> SearchSettings:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise CrfdmError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")
        if self.C != "auto" and not _positive(self.C):
            raise CrfdmError(f"C must be a positive number or 'auto', not {self.C!r}")
        if not isinstance(self.estimate, Collection) or not set(self.estimate) <= set(ESTIMATES):
            raise CrfdmError(f"estimate must be a list of any of {ESTIMATES}, not {self.estimate!r}")
        if not isinstance(self.schedule, Collection) or not all(map(_positive, self.schedule)):
            raise CrfdmError(f"schedule must be a list of positive weights, not {self.schedule!r}")
        usual_metric = "macro_f1" if semi_supervised else "mean_f1"
        return SearchSettings(
            learner=self.learner,
            C=None if self.C == "auto" else float(self.C),
            input_pairs=self.pairs == "input",
            exact_decoding=self.decoder == "exact",
            smoothing=None if self.smoothing == "auto" else bool(self.smoothing),
            metric=usual_metric if self.metric == "auto" else self.metric,
            estimate=self.estimate,
            schedule=list(map(float, self.schedule)),
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
        )


def _strings(X: Any) -> list[str] | None:
    """The texts in a list, an array or a pandas column. None if it holds anything else."""
    is_column = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
    if not (is_column and all(isinstance(row, str) or is_missing(row) for row in X)):
        return None
    return [normalized(row) if isinstance(row, str) else "" for row in X]


def _positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def _indicators(Y: Any, name: str, rows: int) -> LabelSets:
    if Y is None:
        raise CrfdmError("MultiLabelCRF requires y to be passed, but the target y is None")
    shape = f"{name} must be (rows, labels) of 0 and 1; MultiLabelBinarizer makes that from sets of labels"
    try:
        matrix = check_array(
            sound_matrix(name, Y).toarray() if sparse.issparse(Y) else Y,
            ensure_min_samples=0,
            input_name=name,
        )
    except (ValueError, TypeError) as error:
        raise CrfdmError(f"{shape} ({error})") from error
    if len(wrong := np.argwhere((matrix != 0) & (matrix != 1))):
        raise CrfdmError(f"{shape}, but row {wrong[0, 0]} holds {matrix[tuple(wrong[0])]}")
    if len(matrix) != rows:
        raise CrfdmError(f"{name} has {counted(len(matrix), 'row')}, but its features have {rows}")
    return np.ascontiguousarray(matrix, bool)
