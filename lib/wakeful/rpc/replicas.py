"""Channels to the replicas of another service."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from wakeful.errors import UnavailableError
from wakeful.home import Home
from wakeful.rpc.channel import open_channel, translate
from wakeful.rpc.sockets import live_addresses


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

    @property
    def down(self) -> str:
        return (
            f"The {self.service} service is not running. "
            f"Start it with `wakeful up` or `wakeful serve {self.service}`."
        )

    async def close(self) -> None:
        for channel in self._channels.values():
            await channel.close()
