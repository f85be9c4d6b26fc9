"""Threads for `nogil` kernels.

Callers cut their work into shards that do not depend on the number of threads and combine the
results in order, so the answer is the same for any number. No pool outlives a call, which keeps
`fork` safe.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from crfdm.base.checks import whole_number

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None = None) -> int:
    """The number asked for, or else the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    is_whole_float = isinstance(threads, float) and threads % 1 == 0  # such as half of the cores
    return whole_number("threads", int(threads) if is_whole_float else threads, 1)


@contextmanager
def meanwhile(work: Callable[[], Result], threads: int | None = None) -> Iterator[Callable[[], Result]]:
    """Do some work beside the caller's, and give a function that waits for its result.

    With one thread, the work is done when its result is first asked for.
    """
    if thread_count(threads) == 1:
        yield cache(work)
        return
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(work).result


def ordered_map(
    work: Callable[[Item], Result], shards: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, on threads, drawing only a few shards ahead of the consumer.

    If a shard cannot be drawn, the results of those before it still come first.
    """
    workers = thread_count(threads)
    if workers == 1:
        yield from map(work, shards)
        return
    with ThreadPoolExecutor(workers) as pool, failing_last(shards) as drawn:
        pending: deque[Future[Result]] = deque()
        try:
            for shard in drawn:
                pending.append(pool.submit(work, shard))
                if len(pending) > workers + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:  # An error or Ctrl-C waits only for the shards that have begun.
            pool.shutdown(cancel_futures=True)


@contextmanager
def failing_last(shards: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """Give the shards up to one that cannot be drawn, and raise its error only when the block ends."""
    errors: list[Exception] = []

    def drawn() -> Iterator[Item]:
        try:
            yield from shards
        except Exception as error:
            errors.append(error)

    yield drawn()
    if errors:
        raise errors[0]
