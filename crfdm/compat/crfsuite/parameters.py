"""The algorithms and their parameters, under CRFsuite's names and with its defaults."""

from typing import Any

from crfdm.base.errors import CrfdmError

# These say which weights exist.
_EXISTENCE = {"feature.minfreq": 0.0, "feature.possible_states": False, "feature.possible_transitions": False}
_ONLINE = _EXISTENCE | {"max_iterations": 100, "epsilon": 0.0}

DEFAULTS: dict[str, dict[str, Any]] = {
    "lbfgs": _EXISTENCE
    | {"c1": 0.0, "c2": 1.0, "max_iterations": 2**31 - 1, "num_memories": 6, "epsilon": 1e-5}
    | {"period": 10, "delta": 1e-5, "linesearch": "MoreThuente", "max_linesearch": 20},
    "l2sgd": _EXISTENCE
    | {"c2": 1.0, "max_iterations": 1000, "period": 10, "delta": 1e-6}
    | {"calibration.eta": 0.1, "calibration.rate": 2.0, "calibration.samples": 1000}
    | {"calibration.candidates": 10, "calibration.max_trials": 20},
    "ap": _ONLINE,
    "pa": _ONLINE | {"type": 1, "c": 1.0, "error_sensitive": True, "averaging": True},
    "arow": _ONLINE | {"variance": 1.0, "gamma": 1.0},
    "sgd": {"c2": None, "max_iterations": None},  # crfdm's own, whose defaults follow the corpus
}
_ALIASES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}
_ARGUMENTS = {
    "feature.minfreq": "min_freq",
    "feature.possible_states": "all_possible_states",
    "feature.possible_transitions": "all_possible_transitions",
    "type": "pa_type",
}


def algorithm_named(name: Any) -> str:
    """Return the algorithm's key in `DEFAULTS`."""
    algorithm = _ALIASES.get(str(name).lower(), str(name).lower())
    if algorithm not in DEFAULTS:
        raise CrfdmError(f"there is no algorithm {name!r}; choose from {', '.join(DEFAULTS)}")
    return algorithm


def argument_for(parameter: str) -> str:
    """Return the name that sklearn-crfsuite, and so `CRF`, gives a parameter."""
    return _ARGUMENTS.get(parameter, parameter.replace(".", "_"))


def arguments_of(algorithm: str) -> list[str]:
    """Return what the algorithm takes, besides the arguments that say which weights exist."""
    return [argument_for(name) for name in DEFAULTS[algorithm] if name not in _EXISTENCE]
