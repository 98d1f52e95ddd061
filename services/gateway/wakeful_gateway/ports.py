"""The gateway's two public ports."""

import errno
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from aiohttp import web

from wakeful.errors import RefusedError
from wakeful.settings import GatewaySettings

_BACKLOG = 4096
_SHUTDOWN_SECONDS = 0.5


def bind(gateway: GatewaySettings, setting: str) -> socket.socket:
    """Listen on the port that `setting` names, or say why that cannot be done."""
    port: int = getattr(gateway, setting)
    family = socket.AF_INET6 if ":" in gateway.host else socket.AF_INET
    try:
        return socket.create_server((gateway.host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            problem = f"Port {port} is taken. Free it, or set gateway.{setting} to another."
        else:
            problem = (
                f"Cannot listen on {gateway.address(port)}: {error.strerror}. "
                f"Check gateway.host and gateway.{setting}."
            )
        raise RefusedError(problem) from None


def add_grpc_port(server: grpc.aio.Server, gateway: GatewaySettings) -> int:
    # gRPC's own error names no cause, and comes with a page of logs.
    bind(gateway, "grpc_port").close()
    return server.add_insecure_port(gateway.grpc_address)


@asynccontextmanager
async def serving_http(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    runner = web.AppRunner(
        app, access_log=None, handler_cancellation=True, shutdown_timeout=_SHUTDOWN_SECONDS
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=_BACKLOG).start()
        yield
    finally:
        await runner.cleanup()
