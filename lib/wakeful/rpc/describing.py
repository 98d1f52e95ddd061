"""Reaches each replica of a service, even when the settings do not load."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from wakeful.home import Home
from wakeful.rpc.peer import Peer
from wakeful.rpc.replicas import replicas_of
from wakeful.rpc.sockets import live_addresses
from wakeful_protos.replica.v1.replica_pb2 import Replica

if TYPE_CHECKING:
    from wakeful.settings import Settings


@asynccontextmanager
async def each_replica(
    home: Home, service: str, settings: "Settings | None" = None
) -> AsyncIterator[list[Peer]]:
    """Without `settings`, only those on the home's sockets."""
    if settings:
        async with replicas_of(settings, service) as replicas:
            yield await replicas.listed()
        return
    peers = [Peer(service, address) for address in live_addresses(home, service)]
    try:
        yield peers
    finally:
        for peer in peers:
            await peer.close()


async def describe_replicas(
    home: Home, service: str, settings: "Settings | None" = None
) -> list[Replica | None]:
    """None stands for one that is listed and does not answer."""
    async with each_replica(home, service, settings) as peers:
        return await asyncio.gather(*(peer.describe() for peer in peers))


def database_faults(replicas: Iterable[Replica]) -> list[str]:
    """Names those that are not on the database which most are on."""
    users: dict[str, list[Replica]] = defaultdict(list)
    for replica in replicas:
        if replica.database:
            users[replica.database].append(replica)
    groups = sorted(users.values(), key=len, reverse=True)
    return [
        f"{stray.service} (pid {stray.pid} on {stray.host}) uses another database than "
        f"{', '.join(sorted({one.service for one in groups[0]}))}. "
        "Give every service the same database.url."
        for group in groups[1:]
        for stray in group
    ]
