"""Asks the launcher, which is `wakeful up`, to start the services again."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import grpc

from wakeful.errors import RefusedError
from wakeful.home import Home
from wakeful.rpc.channel import open_channel, translate
from wakeful.rpc.sockets import live_addresses
from wakeful_protos.replica.v1.launcher_pb2 import RestartRequest, RestartStage
from wakeful_protos.replica.v1.launcher_pb2_grpc import LauncherServiceStub

LAUNCHER = "launcher"
NO_LAUNCHER = (
    "These services were started by `wakeful serve`, so Wakeful cannot restart them. Send each "
    "SIGTERM, which lets running steps finish, and start it again."
)


def has_launcher(home: Home) -> bool:
    return bool(live_addresses(home, LAUNCHER))


async def restart(home: Home) -> AsyncGenerator[RestartStage.ValueType]:
    """Ends once the new services are ready."""
    addresses = live_addresses(home, LAUNCHER)
    if not addresses:
        raise RefusedError(NO_LAUNCHER)
    async with open_channel(addresses[0]) as channel:
        try:
            async for reply in LauncherServiceStub(channel).Restart(RestartRequest()):
                yield reply.stage
        except grpc.aio.AioRpcError as error:
            raise translate(error, "Wakeful was stopped before it had restarted.") from None


async def begin_restart(home: Home) -> None:
    """For a service, which cannot wait for the end of its own restart."""
    async with aclosing(restart(home)) as stages:
        await anext(stages)
