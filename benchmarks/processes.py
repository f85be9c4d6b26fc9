"""The time and peak memory of a whole process.

The kernel counts a parent's memory towards its child's peak, so each command is started from a small
process of its own: this file, run as a script.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    mebibytes: float

    @classmethod
    def median(cls, costs: Iterable["Cost"]) -> "Cost":
        return cls(*map(statistics.median, zip(*costs, strict=True)))


def measure(*command: object, runs: int = 1, output: Path | str = os.devnull, **environment: str) -> Cost:
    """The median wall time and peak resident memory."""
    words, costs = [sys.executable, "-I", "-S", __file__, str(output), *map(str, command)], []
    for _ in range(runs):
        run = subprocess.run(words, capture_output=True, env=os.environ | environment, check=False)
        if run.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{run.stderr.decode(errors='replace')}")
        costs.append(Cost(*map(float, run.stdout.split())))
    return Cost.median(costs)


def _run(output: str, *command: str) -> int:
    with Path(output).open("wb") as sink:
        start = time.perf_counter()
        child = os.posix_spawnp(
            command[0], command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, sink.fileno(), 1)]
        )
        _, status, usage = os.wait4(child, 0)
    print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_run(*sys.argv[1:]))
