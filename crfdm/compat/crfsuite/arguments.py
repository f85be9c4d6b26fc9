"""sklearn-crfsuite's arguments, checked and turned into one of the trainers."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from crfdm.base.checks import check_range
from crfdm.base.errors import CrfdmError
from crfdm.base.executor import Executor
from crfdm.base.threads import thread_count
from crfdm.compat.crfsuite.parameters import DEFAULTS, algorithm_named, arguments_of
from crfdm.optim.linesearch import backtracking, more_thuente, strong_backtracking
from crfdm.tagger.training.optimization.epochs import Trainer, configured
from crfdm.tagger.training.optimization.problem import Problem
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.training.trainers.ap import Perceptron
from crfdm.tagger.training.trainers.arow import Arow
from crfdm.tagger.training.trainers.l2sgd import L2Sgd
from crfdm.tagger.training.trainers.lbfgs import Lbfgs
from crfdm.tagger.training.trainers.pa import PassiveAggressive

_ONLINE: dict[str, Callable[..., Trainer]] = {
    "l2sgd": L2Sgd,
    "ap": Perceptron,
    "pa": PassiveAggressive,
    "arow": Arow,
}
_NO_PENALTY = 1e-30
_RENAMED = {"num_memories": "memory", "max_linesearch": "max_trials"}
_SEARCHES = {
    "MoreThuente": more_thuente,
    "Backtracking": backtracking,
    "StrongBacktracking": strong_backtracking,
}
_FLAGS = ("error_sensitive", "averaging", "all_possible_states", "all_possible_transitions")
_COUNTS_FROM_ZERO = ("max_iterations", "period", "pa_type")
_COUNTS = (
    "num_memories",
    "max_linesearch",
    "calibration_samples",
    "calibration_candidates",
    "calibration_max_trials",
)
_POSITIVE = ("c", "variance", "gamma", "calibration_eta", "calibration_rate")


def existence(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `Support.observed`."""
    names = {
        "min_count": "min_freq",
        "all_states": "all_possible_states",
        "all_transitions": "all_possible_transitions",
    }
    return {option: _checked(name, arguments[name] or 0) for option, name in names.items()}


def chosen_trainer(arguments: Mapping[str, Any]) -> Callable[[Problem], Trainer]:
    """Check the arguments now. The trainer comes later, since the defaults of `sgd` follow the problem."""
    algorithm = algorithm_named(arguments["algorithm"] or "lbfgs")
    options = {}
    for name in dict.fromkeys(name for one in DEFAULTS for name in arguments_of(one)):
        if arguments[name] is None:
            continue
        if name not in arguments_of(algorithm):
            raise CrfdmError(f"the algorithm {algorithm} does not take {name}; leave it as None")
        options[_RENAMED.get(name, name)] = _checked(name, arguments[name])
    if algorithm == "lbfgs":
        own = {name: options.pop(name) for name in ("c1", "c2", "linesearch") if name in options}
        descent = options | {"max_iterations": options.get("max_iterations") or None}
        executor = Executor(_threads(arguments["n_jobs"]))
        return lambda _: Lbfgs(**own, descent=descent, executor=executor, dtype=np.float64)
    seed = int(check_random_state(arguments["random_state"]).randint(2**31 - 1))
    if algorithm in _ONLINE:
        return lambda _: _ONLINE[algorithm](**options, seed=seed)
    if arguments["min_freq"]:
        raise CrfdmError(f"the algorithm {algorithm} does not take min_freq; leave it as None")
    as_train = TrainOptions(
        algorithm=algorithm,
        epochs=options.get("max_iterations") or None,
        c=0.5 / max(options["c2"], _NO_PENALTY) if "c2" in options else None,
        seed=seed,
        threads=_threads(arguments["n_jobs"]),
    )
    return lambda problem: configured(as_train, problem)[0]


def _checked(name: str, value: Any) -> Any:
    if name == "linesearch":
        if value not in _SEARCHES:
            raise CrfdmError(f"there is no linesearch {value!r}; choose from {', '.join(_SEARCHES)}")
        return _SEARCHES[value]
    if isinstance(value, str):  # CRFsuite takes every argument as text, as from a configuration file
        with suppress(ValueError):
            value = float(value)
    if name in _FLAGS:
        if value not in (True, False):
            raise CrfdmError(f"{name} must be True or False, not {value!r}")
        return bool(value)
    if name in _COUNTS or name in _COUNTS_FROM_ZERO:
        count = int(float(value)) if isinstance(value, Real) and float(value).is_integer() else value
        check_range(name, count, int(name in _COUNTS), 2 if name == "pa_type" else np.inf, whole=True)
        return count
    check_range(name, value, 1e-12 if name in _POSITIVE else -np.inf if name == "min_freq" else 0)
    return float(value)


def _threads(n_jobs: Any) -> int | None:
    """As in scikit-learn, -1 is every core and -2 all but one. So is None here."""
    check_range("n_jobs", n_jobs, -np.inf, whole=True)
    if n_jobs is None:
        return None
    return max(thread_count() + 1 + n_jobs, 1) if n_jobs < 0 else thread_count(n_jobs)
