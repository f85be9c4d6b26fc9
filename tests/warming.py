"""Compile the kernels once, so that no test process compiles its own."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import crfdm
from crfdm.jit.cache import cache_folders

_COMMANDS = ([sys.executable, "-m", "crfdm", "warmup"], [sys.executable, "-m", __name__])


def warm_up(after_edits):
    """Fill the cache if it is new, or if `after_edits` is true and a module of kernels has changed."""
    marker, digest = cache_folders()[0] / "warmed-for-tests", _digest_of_kernels()
    warmed_for = marker.read_text() if marker.exists() else ""
    if warmed_for == digest or (warmed_for and not after_edits):
        return
    marker.parent.mkdir(parents=True, exist_ok=True)
    with marker.open("a") as lock:
        if os.name == "posix":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        for command in _COMMANDS:  # A failure is left for the tests to report.
            subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, check=False)
        lock.truncate(0)
        lock.write(digest)


def _digest_of_kernels():
    sources = (path.read_bytes() for path in sorted(Path(crfdm.__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(source for source in sources if b"crfdm.jit" in source)).hexdigest()


def _compile_what_only_tests_call():
    from crfdm.inference import chain
    from tests.inference.padding import padded_scores

    scores = padded_scores([0, 1], np.zeros((1, 2)), np.zeros((2, 2)))
    chain.marginals(scores)
    chain.argmax(scores)


if __name__ == "__main__":
    _compile_what_only_tests_call()
