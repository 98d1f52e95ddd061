"""Runs an installation, or one of its services, in the foreground."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

from wakeful import Client, telemetry
from wakeful.errors import RefusedError
from wakeful.settings import Settings
from wakeful_cli import services, terminal
from wakeful_cli.invocation import command
from wakeful_cli.lock import Lock
from wakeful_cli.postgres import embedded_postgres
from wakeful_cli.signals import run_until_stopped
from wakeful_cli.split import in_own_process
from wakeful_protos.gateway.v1.operator_pb2 import GetStatusResponse
from wakeful_protos.replica.v1.replica_pb2 import Replica


def up(*, split: bool, as_json: bool) -> None:
    settings = _prepare()
    running = in_own_process if split else services.in_this_process
    with suppress(KeyboardInterrupt), _only_up(settings), _database(settings):
        each = (running(name, settings) for name in services.NAMES)
        run_until_stopped(each, partial(_announce_gateway, settings, as_json))


def serve(name: str, *, as_json: bool) -> None:
    settings = _prepare()
    announce = (
        partial(_announce_gateway, settings, as_json)
        if name == "gateway"
        else partial(_announce_replica, name, as_json)
    )
    with suppress(KeyboardInterrupt), _database(settings):
        run_until_stopped([services.in_this_process(name, settings)], announce)


def _prepare() -> Settings:
    # Until the event loop takes the signals over, SIGTERM unwinds the stack as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = Settings.load()
    settings.home.create()
    telemetry.configure_logging(settings)
    return settings


@contextmanager
def _only_up(settings: Settings) -> Iterator[None]:
    with closing(Lock(settings.home.path / "up.lock")) as lock:
        if not lock.take():
            raise RefusedError(
                f"Wakeful is already running on {settings.home.path}, as pid {lock.holder()}. "
                "Stop that one, or set WAKEFUL_HOME to another folder."
            )
        yield


@contextmanager
def _database(settings: Settings) -> Iterator[None]:
    with ExitStack() as stack:
        if not settings.database.url:
            stack.enter_context(embedded_postgres(settings.home))
        yield


async def _announce_replica(name: str, as_json: bool) -> None:
    if as_json:
        terminal.json(GetStatusResponse(replicas=[Replica(service=name, pid=os.getpid())]))
    else:
        terminal.out(f"The {name} service is ready.")


async def _announce_gateway(settings: Settings, as_json: bool) -> None:
    async with Client.local(settings) as client:
        status = await client.status()
    if as_json:
        terminal.json(status)
    else:
        terminal.out("\n".join(_welcome(settings, status)))


def _welcome(settings: Settings, status: GetStatusResponse) -> Iterator[str]:
    yield "Wakeful is ready. Ctrl-C stops it. In another terminal:\n"
    yield f"  {command('chat')}"
    yield f"  {command('send', 'What can you do?')}\n"
    yield f"  HTTP   {status.http_url}"
    yield f"  gRPC   {status.grpc_address}"
    token = "the gateway.token setting" if settings.gateway.token else settings.home.token
    yield f"  Token  {token}"
    if settings.model.configured:
        yield f"  Model  {settings.model.name} at {settings.model.base_url}"
    for fault in status.faults:
        yield f"\n{fault}"
    if not settings.model.configured:
        yield f"\nA model is set like this, in {settings.home.config}:\n"
        yield "  [model]"
        yield '  base_url = "http://localhost:11434/v1"  # Any OpenAI-compatible server.'
        yield '  name = "qwen3"'
        yield '  api_key = ""                            # If it needs one.'
