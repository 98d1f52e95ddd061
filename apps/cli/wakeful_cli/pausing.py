"""Holds every turns replica of a home at a step boundary."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeful.home import Home
from wakeful.rpc.replicas import Replicas
from wakeful_protos.turns.v1.turns_pb2 import PauseRequest, PauseResponse
from wakeful_protos.turns.v1.turns_pb2_grpc import TurnsServiceStub


@asynccontextmanager
async def steps_finished(home: Home) -> AsyncIterator[bool]:
    """Enters once running steps have finished, however long they take. No more start.

    Gives whether every replica answered; one that has died runs no step. The pause lasts as long
    as its calls stay open, so it ends with this process.
    """
    replicas = Replicas(home, "turns")
    try:
        calls = [TurnsServiceStub(channel).Pause(PauseRequest()) for channel in replicas.live()]
        replies = await asyncio.gather(*(call.read() for call in calls), return_exceptions=True)
        yield all(isinstance(reply, PauseResponse) for reply in replies)
    finally:
        await replicas.close()
