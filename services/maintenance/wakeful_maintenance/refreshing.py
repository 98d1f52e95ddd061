"""Lets a rollback show in the cases at once, though the rounds may be resting."""

import asyncio
from contextlib import suppress

from wakeful_maintenance import activations
from wakeful_maintenance.means import Means

WAIT_SECONDS = 1.0


class Refresher:
    """Works apart from its readers, since the releases service may be down or have hooks to run."""

    def __init__(self, means: Means) -> None:
        self._means = means
        self._asked = asyncio.Event()
        # Set at the end of the next pass to begin. One under way may have missed the rollback.
        self._next_pass = asyncio.Event()

    async def refresh(self) -> None:
        """Never fails, and waits only briefly."""
        self._asked.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                await self._next_pass.wait()

    async def keep_going(self) -> None:
        while True:
            await self._asked.wait()
            self._asked.clear()
            this_pass, self._next_pass = self._next_pass, asyncio.Event()
            with suppress(Exception):  # The rounds meet the same error, and report it.
                await activations.catch_up(self._means)
            this_pass.set()
