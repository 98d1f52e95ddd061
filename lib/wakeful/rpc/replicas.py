"""The one way to call another service: spread over its replicas, as they come and go."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING, Any

from wakeful.batching import Batcher
from wakeful.errors import UnavailableError
from wakeful.rpc.finding import Finder
from wakeful.rpc.peer import CALL_SECONDS, NoAnswerError, Peer, Standing
from wakeful.tasks import cancel_all
from wakeful_protos.replica.v1.replica_pb2 import Replica

if TYPE_CHECKING:
    from wakeful.settings import Settings

SURVEY_SECONDS = 1
_TRIES = 3


class Replicas:
    """Calls go to a replica that is connected and was ready at the last survey.

    Surveys run in the background, once a second and only while there are calls. A call waits for
    one only if it has no such replica.
    """

    def __init__(self, settings: "Settings", service: str) -> None:
        self.service = service
        self._settings = settings
        self._finder = Finder(settings, service)
        self._find = Batcher(self._find_for_all, most=10**6)
        self._found_at = -float("inf")
        self._peers: dict[str, Peer] = {}
        # No longer listed, and kept until their calls have ended.
        self._leaving: list[Peer] = []
        self._surveying: asyncio.Task[None] | None = None

    @property
    def down(self) -> str:
        return self._finder.down

    async def call(
        self, method: str, request: Any, seconds: float = CALL_SECONDS, *, repeatable: bool = False
    ) -> Any:
        """One unary call. Raises `WakefulError`.

        If its replica dies or hangs, a `repeatable` call moves to another, with a new deadline.
        Any other raises `UnavailableError` or `DeadlineError`, and may have taken effect.
        """
        for _ in range(_TRIES - 1 if repeatable else 0):
            try:
                return await (await self.pick()).call(method, request, seconds, movable=True)
            except NoAnswerError:
                continue
        return await (await self.pick()).call(method, request, seconds)

    async def stream(self, method: str, request: Any, seconds: float) -> AsyncGenerator[Any]:
        async with aclosing((await self.pick()).stream(method, request, seconds)) as replies:
            async for reply in replies:
                yield reply

    async def pick(self) -> Peer:
        """The replica for the next call. If this raises, nothing was sent."""
        if not self._surveying or self._surveying.done():
            self._surveying = asyncio.create_task(self._survey_while_busy())
        if usable := self._usable():
            return random.choice(usable)
        peers = await self.listed()
        checks = {peer.check() for peer in peers}
        while checks and not self._usable():
            _, checks = await asyncio.wait(checks, return_when=asyncio.FIRST_COMPLETED)
        # One that is not ready may still answer, if only to say why not.
        best = max((peer.standing for peer in peers), default=Standing.GONE)
        if best == Standing.GONE:
            raise UnavailableError(self.down)
        return random.choice(self._usable() or [peer for peer in peers if peer.standing == best])

    async def listed(self, *, max_age: float = 0) -> list[Peer]:
        """Every replica, whether or not it answers."""
        if time.monotonic() - self._found_at >= max_age:
            await self._find(None)
        return list(self._peers.values())

    async def describe(self) -> list[Replica | None]:
        """None stands for one that is listed and does not answer."""
        return await asyncio.gather(*(peer.describe() for peer in await self.listed()))

    async def close(self) -> None:
        await cancel_all(filter(None, [self._surveying]))
        for peer in (*self._peers.values(), *self._leaving):
            await peer.close()

    def _usable(self) -> list[Peer]:
        return [peer for peer in self._peers.values() if peer.usable]

    async def _survey_while_busy(self) -> None:
        while True:
            await asyncio.sleep(SURVEY_SECONDS)
            peers = [*await self.listed(), *(peer for peer in self._leaving if peer.calls)]
            for peer in peers:
                # Not awaited, so that one which hangs delays no news of the others.
                peer.check()
                if peer.standing == Standing.SILENT and self._usable():
                    peer.give_up()
            if not any(peer.calls for peer in peers):
                return

    async def _find_for_all(self, askers: list[None]) -> list[None]:
        addresses = await self._finder.addresses()
        idle = [peer for peer in self._leaving if peer.spent]
        self._leaving = [peer for peer in self._leaving if peer not in idle]
        for address, peer in list(self._peers.items()):
            # A new channel connects at once, where the old one would be backing off.
            if address not in addresses or peer.standing == Standing.GONE:
                peer.leave()
                self._leaving.append(self._peers.pop(address))
        for address in addresses:
            if address not in self._peers:
                self._peers[address] = Peer(self.service, address, self._settings)
        self._found_at = time.monotonic()
        for peer in idle:
            await peer.close()
        return askers


@asynccontextmanager
async def replicas_of(settings: "Settings", service: str) -> AsyncIterator[Replicas]:
    replicas = Replicas(settings, service)
    try:
        yield replicas
    finally:
        await replicas.close()
