"""`CRF`: sklearn-crfsuite's estimator, on crfdm's kernels."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from crfdm.base import limits
from crfdm.base.atomic import atomic_write, check_writable
from crfdm.base.checks import as_list, label_text, whole_number
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.file_kinds import FileKind
from crfdm.compat.crfsuite.arguments import chosen_trainer, existence
from crfdm.compat.crfsuite.dict_training import DictTraining, checked_weights
from crfdm.compat.crfsuite.model_file import crfsuite_bytes
from crfdm.compat.crfsuite.named_weights import NamedWeights, scheme_codec
from crfdm.compat.crfsuite.sequence_metrics import flat_accuracy_score
from crfdm.compat.crfsuite.tagger import CrfsuiteTagger
from crfdm.compat.crfsuite.training_log import TrainingLog, dev_figures
from crfdm.tagger.decoding.prediction import LABELS_ALONE, Prediction, PredictOptions, predict
from crfdm.tagger.inspection.overview import Overview
from crfdm.tagger.training.optimization.epochs import Epoch, fit
from crfdm.tagger.training.optimization.support import Support

FeatureSentences = Iterable[Any]

_PICKLE_FORMAT = 1


class CRF(BaseEstimator):
    """A linear-chain CRF over feature dicts, with the arguments and methods of `sklearn_crfsuite.CRF`.

    X is a list of sentences, each a list of its tokens' features, and y has a list of labels for each
    sentence. A token's features are a list of names, or a dict whose values are strings, numbers, lists of
    strings, further dicts or numpy vectors. An argument that is left as None has the default given below. The
    attributes that end in an underscore are None until there is a model.

    Args:
        algorithm: `lbfgs` (the default), `l2sgd`, `ap` (the averaged perceptron), `pa` (passive-aggressive),
            `arow` or `sgd`. The last is the trainer of `crfdm.train`, with its defaults. It takes only
            `max_iterations` and `c2`, and gives every attribute a weight for every label.
        min_freq: A pair of an attribute and a label, or of two labels, gets a weight if it is seen at least
            this often. The default is 0.
        all_possible_states, all_possible_transitions: If `min_freq` is 0, also give weights to the pairs that
            are never seen. Both are off by default.
        c1: The penalty `c1 * sum(abs(w))`, for `lbfgs`. The default is 0.
        c2: The penalty `c2 * sum(w ** 2)`. The default for `lbfgs` and `l2sgd` is 1.
        max_iterations: By default `lbfgs` has no limit, `l2sgd` has 1000, and `ap`, `pa` and `arow` have 100.
        epsilon: Stop when the relative gradient, or an online trainer's mean loss, falls below this. The
            default is 1e-5 for `lbfgs`, and otherwise 0.
        period, delta: Stop when `period` iterations lower the loss by less than the share `delta`. By default
            `period` is 10, and `delta` is 1e-5 for `lbfgs` or 1e-6 for `l2sgd`.
        num_memories: How many earlier steps `lbfgs` remembers. The default is 6.
        linesearch: The line search of `lbfgs`: `MoreThuente` (the default), `Backtracking` or
            `StrongBacktracking`.
        max_linesearch: The most trials in one line search. The default is 20.
        calibration_eta: The first learning rate that `l2sgd` tries. The default is 0.1.
        calibration_rate: The factor between the rates that it tries. The default is 2.
        calibration_samples: The number of sentences on which it tries them. The default is 1000.
        calibration_candidates: How many rates that lower the loss it compares. The default is 10.
        calibration_max_trials: The most rates that it tries. The default is 20.
        pa_type: The variant of `pa`: 0, 1 (the default) or 2.
        c: The aggressiveness of `pa`. The default is 1.
        error_sensitive: Whether the margin of `pa` grows with the number of wrong labels. By default it does.
        averaging: Whether `pa` averages its weights over all steps. By default it does.
        variance: The first variance of each weight, for `arow`. The default is 1.
        gamma: With more, `arow` takes smaller steps. The default is 1.
        verbose: Print a line for each iteration.
        model_filename: A CRFsuite model file. `fit` writes it, and until then the estimator predicts with
            what it holds.
        keep_tempfiles, trainer_cls: These have no effect, as there is no temporary file and no
            python-crfsuite trainer.
        warm_start: Let `fit` go on from the present model, adding new attributes and labels.
        n_jobs: The number of threads for `lbfgs`, by default all cores. It never changes the result.
        random_state: Seeds the order in which the online trainers visit sentences.
        scheme: `IOB2`, `IOB1`, `IOE1`, `IOE2`, `IOBES`, `BILOU` or `BMES`. Predict only sequences that are
            well-formed in this tagging scheme, so never `B-PER I-LOC` in IOB2. Training is unchanged, so it
            can be set on a model that is already fitted. `tagger_` does not keep to it.

    Attributes:
        training_log_: The figures of each iteration of `fit`, under sklearn-crfsuite's names.
    """

    training_log_: TrainingLog | None = None
    _tagger: CrfsuiteTagger | None = None
    _opened: StrPath | None = None  # the file that `_tagger` was read from, unless it was fitted

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        num_memories: int | None = None,
        epsilon: float | None = None,
        period: int | None = None,
        delta: float | None = None,
        linesearch: str | None = None,
        max_linesearch: int | None = None,
        calibration_eta: float | None = None,
        calibration_rate: float | None = None,
        calibration_samples: int | None = None,
        calibration_candidates: int | None = None,
        calibration_max_trials: int | None = None,
        pa_type: int | None = None,
        c: float | None = None,
        error_sensitive: bool | None = None,
        averaging: bool | None = None,
        variance: float | None = None,
        gamma: float | None = None,
        verbose: bool = False,
        model_filename: StrPath | None = None,
        keep_tempfiles: bool = False,
        trainer_cls: type | None = None,
        *,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
        scheme: str | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.num_memories = num_memories
        self.epsilon = epsilon
        self.period = period
        self.delta = delta
        self.linesearch = linesearch
        self.max_linesearch = max_linesearch
        self.calibration_eta = calibration_eta
        self.calibration_rate = calibration_rate
        self.calibration_samples = calibration_samples
        self.calibration_candidates = calibration_candidates
        self.calibration_max_trials = calibration_max_trials
        self.pa_type = pa_type
        self.c = c
        self.error_sensitive = error_sensitive
        self.averaging = averaging
        self.variance = variance
        self.gamma = gamma
        self.verbose = verbose
        self.model_filename = model_filename
        self.keep_tempfiles = keep_tempfiles
        self.trainer_cls = trainer_cls
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.scheme = scheme

    def __getstate__(self) -> dict[str, Any]:
        """Plain data only, so that a saved estimator does not depend on the names of private classes."""
        state = dict(vars(self))
        tagger, log = state.pop("_tagger", None), state.pop("training_log_", None)
        fitted = {
            "format": _PICKLE_FORMAT,
            "model": tagger and tagger.to_plain(),
            "log": log and log.to_plain(),
            "opened": state.pop("_opened", None),
        }
        return state | {"_fitted": fitted}

    def __setstate__(self, state: dict[str, Any]) -> None:
        fitted = state["_fitted"]
        if fitted["format"] > _PICKLE_FORMAT:
            raise CrfdmError("this CRF was saved by a newer crfdm; upgrade crfdm")
        CRF.__init__(self)  # arguments added since it was saved get their defaults
        self.__dict__.update({name: value for name, value in state.items() if name != "_fitted"})
        if fitted["model"]:
            self._tagger = CrfsuiteTagger(NamedWeights.from_plain(**fitted["model"]))
            self._opened = fitted["opened"]
        if fitted["log"]:
            self.training_log_ = TrainingLog.from_plain(fitted["log"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.input_tags.two_d_array = True, False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self.tagger_ is not None

    def fit(
        self,
        X: FeatureSentences,
        y: FeatureSentences,
        X_dev: FeatureSentences | None = None,
        y_dev: FeatureSentences | None = None,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train. The dev set is only scored, in `training_log_`. `sample_weight` has a number a sentence."""
        return self._fit(X, y, X_dev, y_dev, sample_weight, self._report)

    def _report(self, log: TrainingLog) -> None:
        if self.verbose:
            print(log.log[-1], end="", flush=True)

    def _fit(
        self,
        X: FeatureSentences,
        y: FeatureSentences,
        X_dev: FeatureSentences | None,
        y_dev: FeatureSentences | None,
        sample_weight: ArrayLike | None,
        report: Callable[[TrainingLog], None],
    ) -> Self:
        """`report` is called whenever the log gains a line."""
        if (X_dev is None) != (y_dev is None):
            raise CrfdmError("give both X_dev and y_dev, or neither")
        started, arguments = time.perf_counter(), vars(self)
        trainer_for = chosen_trainer(arguments)
        if self.model_filename is not None:
            check_writable(self.model_filename, kind=FileKind.MODEL)
        if self.trainer_cls is not None:
            warn("trainer_cls is ignored; each iteration's figures are in training_log_")
        earlier = self.tagger_.model if self.warm_start and self.tagger_ else None
        training = DictTraining(X, y, sample_weight, earlier, **existence(arguments))
        try:
            dev = None if X_dev is None or y_dev is None else training.held_out(X_dev, y_dev)
        except CrfdmError as error:
            raise CrfdmError(f"in the dev set, {error}") from None

        if self.scheme is not None:
            scheme_codec(list(map(label_text, training.labels)), str(self.scheme))
        problem = training.problem
        weight_count = int(np.count_nonzero(Support.of(problem).exists))
        log = TrainingLog(weight_count, time.perf_counter() - started)
        report(log)

        def record(_: int, epoch: Epoch) -> None:
            log.record(epoch, dev_figures(dev, training.predict(dev, epoch.weights)) if dev else {})
            report(log)

        model = training.model(fit(trainer_for(problem), problem, record))
        if not len(model.saved.features) and len(training.labels) > 1:
            warn("every weight is zero, so the model knows nothing; check the features, c1 and min_freq")
        self._tagger, self._opened, self.training_log_ = CrfsuiteTagger(model), None, log
        if self.model_filename is not None:
            with atomic_write(self.model_filename) as stream:
                stream.write(crfsuite_bytes(model.saved))
        return self

    def predict(self, X: FeatureSentences) -> NDArray[np.object_]:
        """The best labels: a one-dimensional array with a list for each sentence."""
        model, prediction = self._predict(X)
        return _objects(model.labels_of(prediction.states).split(prediction.paths.offsets))

    def predict_single(self, xseq: Any) -> list[Any]:
        """The best labels of one sentence."""
        model = self._model()
        return model.best_labels(model.featurizer.features([xseq]), self.scheme)

    def predict_marginals(self, X: FeatureSentences) -> NDArray[np.object_]:
        """For each sentence, a list with each token's {label: probability}."""
        return _objects(self._marginals(X))

    def predict_marginals_single(self, xseq: Any) -> list[dict[Any, float]]:
        """Each token's {label: probability} in one sentence."""
        return self._marginals([xseq])[0]

    def predict_nbest(self, X: FeatureSentences, n: int) -> NDArray[np.object_]:
        """For each sentence, a list of up to n (labels, probability), the best first."""
        model, prediction = self._predict(X, PredictOptions(nbest=whole_number("n", n, 1, limits.PATHS)))
        return _objects(prediction.nbest_lists(map(model.labels_of, prediction.paths.states)))

    def score(
        self, X: FeatureSentences, y: FeatureSentences, sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of tokens labelled rightly. `crfdm.scorers.entity_f1` scores whole entities.

        `sample_weight` has a number a sentence, which each of its tokens gets.
        """
        predicted = self.predict(X)
        weights = checked_weights(sample_weight, len(predicted))
        of_tokens = np.repeat(np.broadcast_to(weights, len(predicted)), list(map(len, predicted)))
        return flat_accuracy_score(y, predicted, sample_weight=of_tokens)

    def inspect(self, labels: Iterable[Any] = (), *, top: int = 10) -> Overview:
        """The transitions and each label's strongest features, as `crfdm inspect` shows a tagger's.

        Args:
            labels: List only the features of these labels. With `scheme`, a type such as `PER` will do.
            top: The length of each list.
        """
        named = [labels] if isinstance(labels, str) else as_list("`labels` is", labels, "labels")
        return self._model().overview(self.scheme, named, whole_number("top", top, 1))

    @property
    def tagger_(self) -> CrfsuiteTagger | None:
        """An object with the methods of `pycrfsuite.Tagger`. It does not keep to `scheme`."""
        name = self.model_filename
        if self.training_log_ is None and name is not None and name != self._opened and Path(name).is_file():
            tagger = CrfsuiteTagger()
            tagger.open(name)
            self._tagger, self._opened = tagger, name
        return self._tagger

    @property
    def classes_(self) -> list[Any] | None:
        """The labels, in the order in which training first met them."""
        return self.tagger_.labels() if self.tagger_ else None

    @property
    def attributes_(self) -> list[str] | None:
        """The attributes that have a weight other than zero."""
        return list(self._model().saved.attributes) if self.tagger_ else None

    @property
    def num_attributes_(self) -> int | None:
        """The number of attributes that the model keeps."""
        return self._model().featurizer.size if self.tagger_ else None

    @property
    def size_(self) -> int | None:
        """The bytes of the model as a CRFsuite file."""
        return len(crfsuite_bytes(self._model().saved)) if self.tagger_ else None

    @property
    def state_features_(self) -> dict[tuple[str, Any], float] | None:
        """{(attribute, label): weight}, to six decimals and without zeros."""
        return self._model().state_features if self.tagger_ else None

    @property
    def transition_features_(self) -> dict[tuple[Any, Any], float] | None:
        """{(label, next label): weight}, to six decimals and without zeros."""
        return self._model().transition_features if self.tagger_ else None

    def _predict(
        self, X: FeatureSentences, options: PredictOptions = LABELS_ALONE
    ) -> tuple[NamedWeights, Prediction]:
        model = self._model()
        return model, predict(model.chain(self.scheme), X, options)

    def _marginals(self, X: FeatureSentences) -> list[list[dict[Any, float]]]:
        model, prediction = self._predict(X, PredictOptions(marginals=True))
        rows = prediction.paths.marginals.T.astype(np.float64, order="C")
        return prediction.marginal_dicts(model.labels, rows / rows.sum(axis=1, keepdims=True))

    def _model(self) -> NamedWeights:
        if self.tagger_ is None:
            missing = "" if self.model_filename is None else f", and there is no file {self.model_filename}"
            raise NotFittedError(f"this CRF has not been fitted{missing}; call fit first")
        return self.tagger_.model


def _objects(items: list[Any]) -> NDArray[np.object_]:
    """`np.array` would make a second dimension of lists that happen to be equally long."""
    return np.fromiter(items, object, len(items))
