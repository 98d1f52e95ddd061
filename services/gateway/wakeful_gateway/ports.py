"""The gateway's two public ports."""

import logging
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

import grpc
from aiohttp import web
from aiohttp.http import HttpProcessingError

from wakeful.errors import RefusedError
from wakeful.rpc import listening
from wakeful.settings import GatewaySettings, Settings

T = TypeVar("T")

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
    return listening.bind(*_place(gateway, setting))


def http_listener(settings: Settings) -> socket.socket:
    return _listen(settings, "http_port", listening.bind)


def add_grpc_port(server: grpc.aio.Server, settings: Settings) -> int:
    return _listen(settings, "grpc_port", partial(listening.add_port, server))


def _listen(settings: Settings, setting: str, listen: Callable[[str, int, str, str], T]) -> T:
    """A port of 0 is kept across a restart, unless something else has taken it meanwhile."""
    host, port, host_key, port_key = _place(settings.gateway, setting)
    try:
        return listen(host, port, host_key, port_key)
    except RefusedError:
        if setting not in settings.kept_ports:
            raise
    return listen(host, 0, host_key, port_key)


def _place(gateway: GatewaySettings, setting: str) -> tuple[str, int, str, str]:
    return gateway.host, getattr(gateway, setting), "gateway.host", f"gateway.{setting}"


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
