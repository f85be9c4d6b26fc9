"""Where work runs: on this machine's threads, or on a Dask cluster. The results are the same."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from crfdm.base.threads import Item, Result, ordered_map, thread_count


@dataclass(frozen=True)
class Executor:
    """`threads` is every usable core by default. A `scheduler` is a Dask address or client."""

    threads: int | None = None
    scheduler: Any = None

    def __post_init__(self) -> None:
        if self.threads is not None:
            thread_count(self.threads)

    def without_threads(self) -> "Executor":
        return Executor(1, self.scheduler)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The results in order, drawing only a few items ahead of the consumer."""
        if self.scheduler is None:
            return ordered_map(work, items, self.threads)
        from crfdm.base.cluster import cluster_map

        return cluster_map(work, items, self.scheduler)

    @contextmanager
    def holding(
        self, functions: Sequence[Callable[[Item], Result]]
    ) -> Iterator[Callable[[Callable[[int], Item]], Iterator[Result]]]:
        """Keep functions, with their data, where they will run, for many rounds of calls.

        A round calls every functions[k] on argument(k), and gives the results in order.
        """
        numbers = range(len(functions))
        if self.scheduler is None:
            threads = self.threads if len(functions) > 1 else 1
            yield lambda argument: ordered_map(lambda k: functions[k](argument(k)), numbers, threads)
            return
        from crfdm.base.cluster import Residents, connected

        with connected(self.scheduler) as client:
            residents = Residents(client, functions)
            yield lambda argument: (wait() for wait in [residents.start(k, argument(k)) for k in numbers])


SERIAL = Executor(threads=1)
