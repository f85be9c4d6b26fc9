"""Work on a Dask cluster: `ordered_map` for many machines, and workers that hold their data."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import cycle
from operator import call
from typing import Any

from crfdm.base.errors import CrfdmError, import_extra
from crfdm.base.progress import log
from crfdm.base.threads import Item, Result, failing_last

_CONNECT_SECONDS = _WORKER_SECONDS = 10
_RECOUNT_SECONDS = 1
_LONGEST_QUEUE = 10_000


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client of the scheduler. One that the caller gave is left open."""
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


class _Pickled:
    """A function that travels as its first pickle, since a worker may pass it on while threads run it."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __reduce__(self) -> tuple[Any, ...]:
        return _Pickled, (self._content,)

    @cached_property
    def _function(self) -> Callable[[Any], Any]:
        return pickle.loads(self._content)

    def __call__(self, argument: Any) -> Any:
        return self._function(argument)


def _thread_owners(client: Any) -> list[str]:
    """Return the address of each thread's worker, with the workers taking turns."""
    threads = client.nthreads()
    turns = range(max(threads.values(), default=0))
    return [worker for turn in turns for worker, count in threads.items() if turn < count]


class Residents:
    """Functions, with the data that they hold, sent to the cluster once and then called by number.

    Each is the result of a task, and is not scattered. So it needs no worker to be there yet, it makes an
    adaptive cluster start one, and Dask remakes it if its worker dies.
    """

    def __init__(self, client: Any, functions: Sequence[Callable[[Any], Any]]) -> None:
        self._client = client
        self._remote = [
            self._submit(worker, pickle.loads, pickle.dumps(_Pickled(pickle.dumps(function))))
            for function, worker in zip(functions, cycle(_thread_owners(client) or [None]))
        ]
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:  # A batch system may take hours to start one.
            log.warning("waiting for the Dask cluster's first worker; start one with: dask worker ADDRESS")

    def _submit(self, worker: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
        config = import_extra("dask", "dask").config
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        with config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            return self._client.submit(function, *arguments, pure=False, fifo_timeout="0 ms", **place)

    def start(self, number: int, argument: Any, worker: str | None = None) -> Callable[[], Any]:
        """Start functions[number](argument), on `worker` if it can. The returned function waits for it."""
        killed = import_extra("distributed", "dask").KilledWorker
        task = self._submit(worker, call, self._remote[number], argument)

        def result() -> Any:
            try:
                return task.result()
            except killed as error:
                raise CrfdmError(
                    "several workers died on the same task; check the workers' memory and logs"
                ) from error

        return result


def cluster_map(work: Callable[[Item], Result], shards: Iterable[Item], scheduler: Any) -> Iterator[Result]:
    """Like `map`, on the workers, drawing only a few shards a thread ahead of the consumer.

    Shards that are already in a list are queued far ahead, since an adaptive cluster grows with its queue.
    Dask deals out tasks to any free worker only if they outnumber the threads more than twice. Fewer would
    all run beside the first copy of `work`, so each thread is given its first shard.
    """
    with connected(scheduler) as client, failing_last(shards) as drawn:
        residents, least = Residents(client, [work]), _LONGEST_QUEUE if isinstance(shards, list) else 2
        pending: deque[Callable[[], Result]] = deque()
        ahead, recount, unused = least, time.monotonic(), iter(_thread_owners(client))
        try:
            for shard in drawn:
                if time.monotonic() >= recount:
                    ahead = max(least, 2 * sum(client.nthreads().values()))
                    recount = time.monotonic() + _RECOUNT_SECONDS
                pending.append(residents.start(0, shard, next(unused, None)))
                while len(pending) > ahead:
                    yield pending.popleft()()
            while pending:
                yield pending.popleft()()
        finally:
            pending.clear()  # That cancels the queue, which a traceback would otherwise keep alive.
