"""Messages and progress bars. The library is silent until the `crfdm` logger is set to INFO."""

import logging
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

log = logging.getLogger("crfdm")

Advance = Callable[[int], object]

# The first steps of any work are slow, so its pace is trusted only after this long.
_SECONDS_TO_JUDGE = 2.0

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class OutOfTimeError(Exception):
    """Work was given up, since it would have passed its deadline."""


@contextmanager
def ending_by(deadline: float) -> Iterator[None]:
    """Meanwhile this thread's work stops at a step of a progress bar, once it cannot end by this time.

    The time is that of `time.monotonic`.
    """
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


@contextmanager
def progress_bar(description: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Yield a function that advances a bar, which is drawn only on a terminal."""
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield _timed(lambda steps: None, total)
        return
    from tqdm import tqdm

    with tqdm(desc=description, total=total, unit=f" {unit}", leave=False, unit_scale=True) as bar:
        yield _timed(bar.update, total)


def _timed(advance: Advance, total: int | None) -> Advance:
    deadline, start, done = _deadline.get(), monotonic(), 0

    def advance_in_time(steps: int) -> None:
        nonlocal done
        advance(steps)
        done, spent = done + steps, monotonic() - start
        expected = spent * total / done if total and done and spent > _SECONDS_TO_JUDGE else spent
        if start + expected > deadline:
            raise OutOfTimeError

    return advance if deadline == math.inf else advance_in_time
