"""Live fragments for whoever follows a session. They may be dropped, so no turn ever waits."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress

from wakeful_protos.turns.v1.turns_pb2 import Progress, ProgressKind

_BACKLOG = 1000


class Followers:
    def __init__(self) -> None:
        self._queues: dict[str, set[asyncio.Queue[Progress]]] = {}

    def publish(
        self, session: str, request_seq: int, kind: ProgressKind.ValueType, text: str
    ) -> None:
        for queue in self._queues.get(session, ()):
            with suppress(asyncio.QueueFull):
                queue.put_nowait(Progress(request_seq=request_seq, kind=kind, text=text))

    async def follow(self, session: str) -> AsyncGenerator[Progress]:
        queue: asyncio.Queue[Progress] = asyncio.Queue(_BACKLOG)
        queues = self._queues.setdefault(session, set())
        queues.add(queue)
        try:
            while True:
                yield await queue.get()
        finally:
            queues.remove(queue)
            if not queues:
                del self._queues[session]
