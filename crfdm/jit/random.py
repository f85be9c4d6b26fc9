"""Random numbers inside kernels, the same on every machine."""

import numpy as np
from numpy.typing import NDArray

from crfdm.jit.decorators import inlined

_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)


def new_state(generator: np.random.Generator) -> NDArray[np.uint64]:
    return generator.integers(2**63, size=1, dtype=np.uint64)


@inlined
def uniform(state: NDArray[np.uint64]) -> float:
    """A number in [0, 1), from the high bits of a linear congruential generator."""
    state[0] = state[0] * _MULTIPLIER + _INCREMENT
    return np.int64(state[0] >> np.uint64(40)) * 2.0**-24
