"""Batching without a timer: what arrives while one batch is out goes in the next."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from wakeful.errors import UnavailableError

Item = TypeVar("Item")
Result = TypeVar("Result")

# While it is busy, a batch first lets work that is ready run, as some of that will join it.
_PASSES_BEFORE_BATCH = 2


class Batcher(Generic[Item, Result]):
    """`run` gives one result for each item, in order, or fails as a whole.

    After an outage, every caller gets the error. After any other error each
    item is tried alone, so that a bad one cannot fail its neighbours.
    """

    def __init__(
        self, run: Callable[[list[Item]], Awaitable[Sequence[Result]]], *, most: int = 128
    ) -> None:
        self._run = run
        self._most = most
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._busy = False
        self._task: asyncio.Task[None] | None = None

    def __call__(self, item: Item) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        self._task = self._task or asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        try:
            while self._waiting:
                for _ in range(_PASSES_BEFORE_BATCH if self._busy else 0):
                    await asyncio.sleep(0)
                batch, self._waiting = self._waiting[: self._most], self._waiting[self._most :]
                self._busy = len(batch) > 1
                await self._settle(batch)
        finally:
            self._task = None

    async def _settle(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            results = await self._run([item for item, _ in batch])
        except Exception as error:
            for pair in batch:
                if len(batch) > 1 and not isinstance(error, UnavailableError):
                    await self._settle([pair])
                elif not pair[1].done():
                    pair[1].set_exception(error)
            return
        for (_, future), result in zip(batch, results, strict=True):
            if not future.done():
                future.set_result(result)
