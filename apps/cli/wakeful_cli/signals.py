"""Turns SIGTERM and Ctrl-C into an orderly stop."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress

import uvloop

_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def run_until_stopped(
    services: Iterable[AbstractAsyncContextManager[object]], announce: Callable[[], Awaitable[None]]
) -> None:
    """Start the services in order, announce them, and at a signal drain them in reverse."""
    try:
        with suppress(asyncio.CancelledError):
            uvloop.run(_run(services, announce))
    finally:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # The process is already on its way out.


async def _run(
    services: Iterable[AbstractAsyncContextManager[object]], announce: Callable[[], Awaitable[None]]
) -> None:
    stopping = asyncio.Event()
    starting = asyncio.current_task()

    def stop(number: signal.Signals) -> None:
        if stopping.is_set():
            if number == signal.SIGINT:
                os._exit(130)  # No worse than a crash, which the next start recovers from.
            return
        stopping.set()
        if starting:
            starting.cancel()
        elif number == signal.SIGINT:
            print("\nLetting running steps finish. Ctrl-C again stops at once.", file=sys.stderr)

    for number in _STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop, number)
    async with AsyncExitStack() as started:
        for service in services:
            await started.enter_async_context(service)
        # What start-up made lives for good, and a turn's garbage is nearly all freed by counting.
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        await announce()
        starting = None
        await stopping.wait()
