"""Compile the kernels that a job will call on the other cores, while this process compiles the one at hand.

`expected.txt` lists each job's calls. It only saves time: a call that it lacks is compiled when it is made.
Workers are new processes, since numba holds the GIL, and a fork is unsafe beside threads. They hand over
their code through the cache, print nothing, and end with the process that started them.
"""

import atexit
import os
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

from crfdm.jit.signatures import Signature, spelt

# One kernel is about a quarter of the work, so more workers would not finish sooner.
MOST_WORKERS = 3
_WORKER = (
    "import sys; sys.path[:] = sys.argv[2:]; from crfdm.jit.worker import work; work(sys.argv[1].split())"
)

_expected: dict[str, None] = {}
_started: set[str] = set()


def expect(*jobs: str) -> None:
    """Name the jobs that are likely to follow, soonest first. It costs nothing unless a kernel is missing."""
    _expected.update(dict.fromkeys(jobs))


def call_name(kernel: Any, signature: Signature) -> str:
    return f"{kernel.__module__}:{kernel.__qualname__} {spelt(signature)}"


@cache
def calls_of(job: str) -> list[str]:
    from importlib.resources import files

    lines = (files(__package__) / "expected.txt").read_text("ascii").splitlines()
    return [call for jobs, _, call in (line.partition(" ") for line in lines) if job in jobs.split(",")]


def start_workers(kernel: Any, signature: Signature) -> None:
    """If this missing kernel belongs to an expected job, so that others are likely missing, start on them."""
    from crfdm.base.threads import thread_count

    jobs, call = list(_expected), call_name(kernel, signature)
    # A program that embeds Python names itself as the executable.
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
    if is_python and any(call in calls_of(job) for job in jobs if job not in _started):
        _started.update(jobs)
        for _ in range(min(thread_count() - 1, MOST_WORKERS)):
            _start_worker(jobs)


def _start_worker(jobs: list[str]) -> None:
    import subprocess

    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]  # -O changes bytecode.
    command = [sys.executable, *flags, "-c", _WORKER, " ".join(jobs), *map(str, sys.path)]
    try:
        worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
    except OSError:  # such as at a limit on processes
        return
    threading.Thread(target=worker.wait, daemon=True).start()
    atexit.register(_stop, worker, os.getpid())


def _stop(worker: Any, parent: int) -> None:
    if os.getpid() == parent:  # A forked child inherits what is to be done at exit.
        with worker:
            worker.kill()
