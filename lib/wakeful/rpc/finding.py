"""Where a service's replicas are: behind its configured names, or else on the home's sockets."""

import asyncio
import socket
from contextlib import suppress
from typing import TYPE_CHECKING

from wakeful.rpc.settings import joined
from wakeful.rpc.sockets import live_addresses

if TYPE_CHECKING:
    from wakeful.settings import Settings

_LOOKUP_SECONDS = 3


class Finder:
    def __init__(self, settings: "Settings", service: str) -> None:
        self._home = settings.home
        self._service = service
        self._found: dict[tuple[str, int], list[str]] = {
            place: [] for place in settings.cluster.places_of(service)
        }

    async def addresses(self) -> list[str]:
        if not self._found:
            return live_addresses(self._home, self._service)
        await asyncio.gather(*(self._look_up(*place) for place in self._found))
        return [address for addresses in self._found.values() for address in addresses]

    @property
    def down(self) -> str:
        """What to say when none answers."""
        if not self._found:
            return (
                f"The {self._service} service is not running. "
                f"Start it with `wakeful up` or `wakeful serve {self._service}`."
            )
        return (
            f"No {self._service} replica answers at "
            f"{', '.join(joined(*place) for place in self._found)}. Check that one runs, "
            f"that cluster.{self._service} is right, and that both sides agree on TLS."
        )

    async def _look_up(self, host: str, port: int) -> None:
        # While DNS is down, its last answer stands.
        with suppress(OSError):
            self._found[host, port] = [joined(one, port) for one in await resolve(host)]


async def resolve(host: str) -> list[str]:
    async with asyncio.timeout(_LOOKUP_SECONDS):
        records = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    # A replica with an address of each family must count once.
    family = min(record[0] for record in records)
    return sorted({str(record[4][0]) for record in records if record[0] == family})
