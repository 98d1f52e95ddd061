"""Background work that ends with its owner."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any


@asynccontextmanager
async def in_background(*work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    for task in tasks:
        task.add_done_callback(_report_death)
    try:
        yield
    finally:
        await cancel_all(tasks)


def _report_death(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        logging.getLogger(__name__).error("Background work died", exc_info=error)


async def cancel_all(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancel them and wait until they have ended."""
    running = list(tasks)
    for task in running:
        task.cancel()
    if running:
        await asyncio.wait(running)


async def signalled(signal: asyncio.Event, seconds: float) -> bool:
    """Wait for a hint, but no longer than `seconds`, as hints can be lost. Clears it."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await signal.wait()
    was_set = signal.is_set()
    signal.clear()
    return was_set
