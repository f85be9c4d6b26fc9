"""Work on a Dask cluster: `ordered_map` for many machines, and workers that hold their data."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import cycle
from operator import call
from typing import Any

from crfdm.base.errors import CrfdmError, import_extra
from crfdm.base.threads import Item, Result

_ATTEMPTS = 5
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client with at least one worker. One that the caller gave is left open."""
    distributed = import_extra("distributed", "dask")
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise CrfdmError(f"no Dask scheduler answers at {scheduler} ({error}); check `scheduler`") from error
    with client:
        yield client


class Residents:
    """Functions, with the data that they hold, sent to the workers once and then called by number.

    Dask reruns the tasks of a worker that dies, but cannot remake what was sent to it. That is sent again.

    With `everywhere`, each worker gets every function, and calls go round the workers' threads. The copies
    are sent one by one, since Dask's memory manager drops all but one replica of a broadcast.
    """

    def __init__(
        self, client: Any, functions: Sequence[Callable[[Any], Any]], *, everywhere: bool = False
    ) -> None:
        self._client, self._functions = client, functions
        self._await_worker()
        threads = client.nthreads() if everywhere else {None: 1}
        # Copy c of function n is _remote[c * len(functions) + n].
        self._remote = [remote for worker in threads for remote in self._send(list(functions), worker)]
        self._turns = cycle([copy for copy, count in enumerate(threads.values()) for _ in range(count)])

    def _await_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise CrfdmError(
                "the Dask cluster has no workers; start some with: dask worker ADDRESS"
            ) from error

    def _send(self, functions: list[Callable[[Any], Any]], worker: str | None = None) -> list[Any]:
        if worker is not None:
            with suppress(OSError):  # it has left, so another takes its share
                return list(self._client.scatter(functions, workers=[worker], hash=False))
        self._await_worker()
        return list(self._client.scatter(functions, hash=False))

    def start(self, number: int, argument: Any) -> Callable[[], Any]:
        """Start functions[number](argument), and return a function that waits for the result."""
        killed = import_extra("distributed", "dask").KilledWorker
        place = next(self._turns) * len(self._functions) + number

        def submit() -> tuple[Any, Any]:
            remote = self._remote[place]
            try:
                return remote, self._client.submit(call, remote, argument, pure=False)
            except CancelledError:  # known to be lost already
                return remote, remote

        first = submit()

        def result() -> Any:
            remote, task = first
            for _ in range(_ATTEMPTS):
                try:
                    return task.result()
                except (CancelledError, killed):
                    if self._remote[place] is remote:
                        self._remote[place] = self._send([self._functions[number]])[0]
                    remote, task = submit()
            raise CrfdmError(
                f"the cluster lost the same work {_ATTEMPTS} times; check the workers' memory and logs"
            )

        return result


def cluster_map(work: Callable[[Item], Result], shards: Iterable[Item], scheduler: Any) -> Iterator[Result]:
    """Like `map`, on the workers, drawing only a few shards a thread ahead of the consumer."""
    with connected(scheduler) as client:
        residents = Residents(client, [work], everywhere=True)
        ahead = 2 * sum(client.nthreads().values())
        pending: deque[Callable[[], Result]] = deque()
        for shard in shards:
            pending.append(residents.start(0, shard))
            if len(pending) > ahead:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()
