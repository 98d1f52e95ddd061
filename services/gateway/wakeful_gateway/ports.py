"""The gateway's two public ports."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from aiohttp import web
from aiohttp.http import HttpProcessingError

from wakeful.rpc import listening
from wakeful.settings import GatewaySettings

_SHUTDOWN_SECONDS = 0.5


def _shorten_bad_requests(record: logging.LogRecord) -> bool:
    """They are the caller's mistake, and aiohttp's traceback may quote a header."""
    if record.exc_info and isinstance(record.exc_info[1], HttpProcessingError):
        record.msg = "The HTTP port got something other than HTTP/1. gRPC is on gateway.grpc_port."
        record.args, record.exc_info = (), None
        record.levelno, record.levelname = logging.WARNING, "WARNING"
    return True


def bind(gateway: GatewaySettings, setting: str) -> socket.socket:
    """Listen on the port that `setting` names, or say why that cannot be done."""
    return listening.bind(
        gateway.host, getattr(gateway, setting), "gateway.host", f"gateway.{setting}"
    )


def add_grpc_port(server: grpc.aio.Server, gateway: GatewaySettings) -> int:
    # gRPC's own error names no cause, and comes with a page of logs.
    bind(gateway, "grpc_port").close()
    return server.add_insecure_port(gateway.grpc_address)


@asynccontextmanager
async def serving_http(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    logging.getLogger("aiohttp.server").addFilter(_shorten_bad_requests)
    runner = web.AppRunner(
        app, access_log=None, handler_cancellation=True, shutdown_timeout=_SHUTDOWN_SECONDS
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=listening.BACKLOG).start()
        yield
    finally:
        await runner.cleanup()
