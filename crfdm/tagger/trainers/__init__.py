"""The chain's trainers, a module each.

A trainer has `with_defaults(problem, settings)`, which fills in at least the epochs, and
`train(problem, settings)`, which yields the weights after each epoch and may reuse their memory.
"""

import importlib
from types import ModuleType

from crfdm.base.errors import CrfdmError

# Each algorithm's module, imported only when it is chosen.
ALGORITHMS = {
    "sgd": "sgd",
    "lbfgs": "lbfgs",
    "owlqn": "owlqn",
    "l2sgd": "l2sgd",
    "ap": "perceptron",
    "pa": "passive_aggressive",
    "arow": "arow",
    "mira": "mira",
}


def trainer(algorithm: str) -> ModuleType:
    if algorithm not in ALGORITHMS:
        raise CrfdmError(f"there is no algorithm {algorithm!r}; choose from {', '.join(ALGORITHMS)}")
    return importlib.import_module(f"{__name__}.{ALGORITHMS[algorithm]}")
