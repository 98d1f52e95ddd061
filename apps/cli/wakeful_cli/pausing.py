"""Holds every turns replica of a home at a step boundary."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import grpc

from wakeful.home import Home
from wakeful.rpc.channel import open_channel
from wakeful.rpc.sockets import live_addresses
from wakeful_protos.turns.v1.turns_pb2 import PauseRequest
from wakeful_protos.turns.v1.turns_pb2_grpc import TurnsServiceStub


@asynccontextmanager
async def steps_finished(home: Home) -> AsyncIterator[None]:
    """Enters once running steps have finished, however long they take. No more start."""
    async with AsyncExitStack() as stack:
        pauses = []
        for address in live_addresses(home, "turns"):
            channel = await stack.enter_async_context(open_channel(address))
            pauses.append(TurnsServiceStub(channel).Pause(PauseRequest()))
        for pause in pauses:
            with suppress(grpc.aio.AioRpcError):  # A replica that has died runs no step.
                await pause.read()
        yield
