"""What a process that `ahead.py` starts does: it compiles the kernels that no other process has begun."""

import gc
import os
import threading
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from crfdm.jit import cache
from crfdm.jit.ahead import MOST_WORKERS, calls_of
from crfdm.jit.fingerprint import size_of
from crfdm.jit.signatures import Signature, parsed


def work(jobs: list[str]) -> None:
    gc.set_threshold(200_000)
    # On Windows, a library that looks at standard input as it loads would wait behind the thread's read.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_parent, args=[pipe], daemon=True).start()
    # However many programs start at once, they share these few workers.
    for place in range(MOST_WORKERS):
        with cache.claimed(f"worker {place}", "workers.lock") as is_ours:
            if is_ours:
                for job in jobs:
                    _compile(job)
                break
    os._exit(0)  # Taking numba apart would keep a core busy.


def _end_with_parent(pipe: int) -> None:
    """The parent's pipe closes even if it is killed."""
    os.read(pipe, 1)
    os._exit(0)


def _compile(job: str) -> None:
    """The largest go first, so that the parent is not left waiting for one at the end."""
    calls: list[tuple[Any, Signature]] = []
    for name, _, signature in (call.partition(" ") for call in calls_of(job)):
        with suppress(ImportError, AttributeError):
            calls.append((resolve_name(name), parsed(signature)))
    for call in sorted(calls, key=lambda call: -size_of(call[0])):
        with suppress(Exception):  # The process that needs this kernel will meet the fault, and report it.
            cache.compile_unless_begun(*call)
