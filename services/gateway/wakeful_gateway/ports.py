"""The gateway's two public ports."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from aiohttp import web
from aiohttp.http import HttpProcessingError

from wakeful.errors import RefusedError
from wakeful.rpc import listening
from wakeful.settings import GatewaySettings, Settings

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


def listen(settings: Settings, setting: str) -> socket.socket:
    """A port of 0 is kept across a restart, unless something else has taken it meanwhile."""
    try:
        return bind(settings.gateway, setting)
    except RefusedError:
        if setting not in settings.kept_ports:
            raise
    return bind(settings.gateway.model_copy(update={setting: 0}), setting)


def add_grpc_port(server: grpc.aio.Server, settings: Settings) -> int:
    # gRPC's own error names no cause, and comes with a page of logs.
    with listen(settings, "grpc_port") as trial:
        port = trial.getsockname()[1]
    return server.add_insecure_port(
        settings.gateway.address(port if port == settings.gateway.grpc_port else 0)
    )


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
