"""Asks a home's replicas about themselves, with no need of the gateway or the database."""

import asyncio

import grpc

from wakeful.home import Home
from wakeful.rpc.channel import open_channel
from wakeful.rpc.sockets import live_addresses
from wakeful_protos.replica.v1.replica_pb2 import DescribeRequest, Replica
from wakeful_protos.replica.v1.replica_pb2_grpc import ReplicaServiceStub

_DESCRIBE_SECONDS = 5


async def describe_replicas(home: Home, service: str) -> list[Replica | None]:
    """None stands for one that listens and does not answer."""
    return await asyncio.gather(*map(_describe_at, live_addresses(home, service)))


async def describe_replica(channel: grpc.aio.Channel, *, wait_for_ready: bool) -> Replica | None:
    """None if it does not answer."""
    try:
        reply = await ReplicaServiceStub(channel).Describe(
            DescribeRequest(), timeout=_DESCRIBE_SECONDS, wait_for_ready=wait_for_ready
        )
    except grpc.aio.AioRpcError:
        return None
    return reply.replica


async def _describe_at(address: str) -> Replica | None:
    async with open_channel(address) as channel:
        return await describe_replica(channel, wait_for_ready=False)
