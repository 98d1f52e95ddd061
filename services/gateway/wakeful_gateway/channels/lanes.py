"""Work that is done in order for each key, and side by side for different keys."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from wakeful.tasks import cancel_all

log = logging.getLogger(__name__)

K = TypeVar("K", bound=Hashable)

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60


def longer(pause: float) -> float:
    return min(max(pause * 2, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)


class Lanes(Generic[K]):
    """`work` runs after each `wake`, and again until it succeeds. An idle key costs nothing."""

    def __init__(self, work: Callable[[K], Awaitable[None]]) -> None:
        self._work = work
        self._due: set[K] = set()
        self._tasks: dict[K, asyncio.Task[None]] = {}
        self._closed = False

    def wake(self, key: K) -> None:
        self._due.add(key)
        if key not in self._tasks and not self._closed:
            self._tasks[key] = asyncio.create_task(self._run(key))

    async def aclose(self) -> None:
        self._closed = True
        await cancel_all(self._tasks.values())

    async def _run(self, key: K) -> None:
        pause = 0.0
        while key in self._due:
            self._due.remove(key)
            try:
                await self._work(key)
                pause = 0
            except Exception as error:
                pause = longer(pause)
                log.warning("Trying %s again in %g s, after %r", key, pause, error)
                self._due.add(key)
                await asyncio.sleep(pause)
        del self._tasks[key]
