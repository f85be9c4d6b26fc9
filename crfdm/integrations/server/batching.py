"""Requests that arrive together are tagged together, since a call costs as much as many sentences."""

import asyncio
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

# It gives a result for each text, such as a `TaggedText`.
TagTexts = Callable[[list[str]], list[Any]]
Render = Callable[[list[Any]], bytes]

# Past this many characters, a batch gains nothing and only keeps its first request waiting.
BATCH_SIZE = 50_000


class _Order(NamedTuple):
    texts: list[str]
    size: int
    render: Render
    answer: asyncio.Future[bytes]


class Batcher:
    """Tags one batch at a time, off the event loop. Requests gather meanwhile."""

    def __init__(self, tag: TagTexts) -> None:
        self._tag = tag
        self._waiting: deque[_Order] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._crowd = 0  # how many requests were open when the last batch ended

    async def answer(self, texts: list[str], size: int, render: Render) -> bytes:
        order = _Order(texts, size, render, asyncio.get_running_loop().create_future())
        self._waiting.append(order)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await order.answer

    async def _work(self) -> None:
        while self._waiting:
            await self._gather()
            batch = self._take()
            await self._settle(batch)
            self._crowd = len(batch) + len(self._waiting)

    async def _settle(self, batch: list[_Order]) -> None:
        try:
            answers = await asyncio.to_thread(self._answers, batch)
        except Exception as error:
            for order in (order for order in batch if not order.answer.done()):
                if len(batch) == 1:
                    order.answer.set_exception(error)
                else:  # One request's text must not cost the others their answers.
                    await self._settle([order])
        else:
            for order, answer in zip(batch, answers, strict=True):
                if not order.answer.done():  # A request is cancelled if the server is forced to stop.
                    order.answer.set_result(answer)

    async def _gather(self) -> None:
        """Clients that were just answered tend to ask again, so wait for as long as they keep coming.

        A lone client never waits.
        """
        seen = 0
        while seen < len(self._waiting) < self._crowd:
            seen = len(self._waiting)
            await asyncio.sleep(0)

    def _take(self) -> list[_Order]:
        batch, size = [], 0
        while self._waiting and size < BATCH_SIZE:
            batch.append(self._waiting.popleft())
            size += batch[-1].size
        return batch

    def _answers(self, batch: list[_Order]) -> list[bytes]:
        results = iter(self._tag([text for order in batch for text in order.texts]))
        return [order.render(list(islice(results, len(order.texts)))) for order in batch]
