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
    return await asyncio.gather(*map(_describe, live_addresses(home, service)))


async def _describe(address: str) -> Replica | None:
    async with open_channel(address) as channel:
        try:
            stub = ReplicaServiceStub(channel)
            return (await stub.Describe(DescribeRequest(), timeout=_DESCRIBE_SECONDS)).replica
        except grpc.aio.AioRpcError:
            return None
