"""python-crfsuite's `Trainer`, which gathers sentences and parameters for a `CRF`."""

from collections.abc import Iterable, Mapping
from typing import Any

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.wording import counted
from crfdm.compat.crfsuite.item_sequence import ItemSequence
from crfdm.compat.crfsuite.parameters import DEFAULTS, algorithm_named, argument_for
from crfdm.compat.crfsuite.training_log import TrainingLog


class Trainer:
    """`logparser` has the figures of each iteration, as `CRF.training_log_` does."""

    logparser: TrainingLog | None = None

    def __init__(
        self, algorithm: str | None = None, params: Mapping[str, Any] | None = None, verbose: bool = True
    ) -> None:
        self.verbose = verbose
        self._sentences: list[tuple[ItemSequence, list[Any], int]] = []
        self.select(algorithm or "lbfgs")
        self.set_params(params or {})

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Choose the algorithm, with its default parameters. The sentences stay."""
        if type != "crf1d":
            raise CrfdmError(f"the only type of model is crf1d, not {type!r:.40}")
        self._algorithm, self._given = algorithm_named(algorithm), dict[str, Any]()

    def params(self) -> list[str]:
        return list(DEFAULTS[self._algorithm])

    def set(self, name: str, value: Any) -> None:
        """The value is checked by `train`."""
        self._default(name)
        self._given[name] = value

    def get(self, name: str) -> Any:
        default = self._default(name)
        value = self._given.get(name, default)
        return type(default)(float(value)) if isinstance(default, int | float) else value

    def set_params(self, params: Mapping[str, Any]) -> None:
        for name, value in params.items():
            self.set(name, value)

    def get_params(self) -> dict[str, Any]:
        return {name: self.get(name) for name in self.params()}

    def help(self, name: str) -> str:
        return f"The argument {argument_for(name)} of crfdm.CRF. The default is {self._default(name)}."

    def append(self, xseq: Iterable[Any], yseq: Iterable[Any], group: int = 0) -> None:
        """Add a sentence. `train` can hold out the sentences of one group."""
        if isinstance(yseq, str | bytes):
            raise CrfdmError(f"yseq is {yseq!r:.40}, not a list of labels; wrap it in a list")
        tokens, labels = ItemSequence(xseq), list(yseq)
        if len(tokens) != len(labels):
            raise CrfdmError(
                f"xseq has {counted(len(tokens), 'token')}, but yseq has {counted(len(labels), 'label')}"
            )
        self._sentences.append((tokens, labels, group))

    def clear(self) -> None:
        self._sentences.clear()

    def train(self, model: StrPath, holdout: int = -1) -> None:
        """Write the model to this file, unless the name is empty. The group `holdout` is only scored."""
        from crfdm.compat.crfsuite.estimator import CRF  # A program that only tags needs no scikit-learn.

        X, y, X_dev, y_dev = (list[Any]() for _ in range(4))
        for tokens, labels, group in self._sentences:
            is_held = group == holdout >= 0
            (X_dev if is_held else X).append(tokens)
            (y_dev if is_held else y).append(labels)
        arguments = {argument_for(name): value for name, value in self._given.items()}
        crf = CRF(self._algorithm, model_filename=model or None, **arguments)
        crf._fit(X, y, X_dev or None, y_dev or None, None, self._report)

    def message(self, message: str) -> None:
        """Take each line of the log, and if `verbose` pass it to `on_prepared` or `on_iteration`."""
        figures = self.logparser.last_iteration if self.logparser else None
        if self.verbose and figures:
            self.on_iteration(message, figures)
        elif self.verbose:
            self.on_prepared(message)

    def on_prepared(self, log: str) -> None:
        print(log, end="", flush=True)

    def on_iteration(self, log: str, info: dict[str, Any]) -> None:
        print(log, end="", flush=True)

    def _report(self, log: TrainingLog) -> None:
        self.logparser = log
        self.message(log.log[-1])

    def _default(self, name: str) -> Any:
        if name not in (defaults := DEFAULTS[self._algorithm]):
            raise CrfdmError(
                f"the algorithm {self._algorithm} has no parameter {name!r:.40}; it has {', '.join(defaults)}"
            )
        return defaults[name]
