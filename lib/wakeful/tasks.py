"""Background work that ends with its owner."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any


@asynccontextmanager
async def in_background(*work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        yield
    finally:
        await cancel_all(tasks)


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
