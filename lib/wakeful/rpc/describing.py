"""Asks the replicas on a home's sockets about themselves, with no need of settings that load."""

import asyncio

from wakeful.home import Home
from wakeful.rpc.peer import Peer
from wakeful.rpc.sockets import live_addresses
from wakeful_protos.replica.v1.replica_pb2 import Replica


async def describe_replicas(home: Home, service: str) -> list[Replica | None]:
    """None stands for one that listens and does not answer."""
    peers = [Peer(service, address) for address in live_addresses(home, service)]
    try:
        return await asyncio.gather(*(peer.describe() for peer in peers))
    finally:
        for peer in peers:
            await peer.close()
