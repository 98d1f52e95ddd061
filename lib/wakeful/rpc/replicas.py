"""Channels to the replicas of another service."""

import importlib
import random
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any

import grpc

from wakeful.errors import UnavailableError
from wakeful.home import Home
from wakeful.rpc.channel import open_channel, translate
from wakeful.rpc.sockets import live_addresses

if TYPE_CHECKING:
    from wakeful.settings import Settings

_CALL_SECONDS = 20


class Replicas:
    def __init__(self, home: Home, service: str) -> None:
        self.service = service
        self._home = home
        self._channels: dict[str, grpc.aio.Channel] = {}

    def live(self) -> list[grpc.aio.Channel]:
        addresses = live_addresses(self._home, self.service)
        for address in addresses:
            if address not in self._channels:
                self._channels[address] = open_channel(address)
        return [self._channels[address] for address in addresses]

    def any(self) -> grpc.aio.Channel:
        if channels := self.live():
            return random.choice(channels)
        raise UnavailableError(self.down)

    @contextmanager
    def calling(self) -> Iterator[grpc.aio.Channel]:
        """One replica, for a call whose failure becomes a `WakefulError`."""
        try:
            yield self.any()
        except grpc.aio.AioRpcError as error:
            raise translate(error, self.down) from None

    async def call(self, method: str, request: Any, seconds: float = _CALL_SECONDS) -> Any:
        """One unary call to any replica. Raises `WakefulError`."""
        stubs = importlib.import_module(f"wakeful_protos.{self.service}.v1.{self.service}_pb2_grpc")
        with self.calling() as channel:
            stub = getattr(stubs, f"{self.service.title()}ServiceStub")(channel)
            return await getattr(stub, method)(request, timeout=seconds)

    @property
    def down(self) -> str:
        return (
            f"The {self.service} service is not running. "
            f"Start it with `wakeful up` or `wakeful serve {self.service}`."
        )

    async def close(self) -> None:
        for channel in self._channels.values():
            await channel.close()


@asynccontextmanager
async def replicas_of(settings: "Settings", service: str) -> AsyncIterator[Replicas]:
    replicas = Replicas(settings.home, service)
    try:
        yield replicas
    finally:
        await replicas.close()
