"""Holds every turns replica at a step boundary."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from wakeful.rpc.replicas import replicas_of
from wakeful.settings import Settings
from wakeful_protos.turns.v1.turns_pb2 import PauseRequest, PauseResponse


@asynccontextmanager
async def steps_finished(settings: Settings) -> AsyncIterator[bool]:
    """Enters once running steps have finished, however long they take. No more start.

    Gives whether every replica answered; one that has died runs no step. The pause lasts as long
    as its calls stay open, so it ends with this process.
    """
    async with replicas_of(settings, "turns") as turns, AsyncExitStack() as stack:
        calls = [
            await stack.enter_async_context(aclosing(peer.stream("Pause", PauseRequest(), None)))
            for peer in await turns.listed()
        ]
        replies = await asyncio.gather(*map(anext, calls), return_exceptions=True)
        yield all(isinstance(reply, PauseResponse) for reply in replies)
