"""Runs an installation, or one of its services, in the foreground."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from wakeful import Client, telemetry
from wakeful.errors import RefusedError
from wakeful.settings import Settings
from wakeful_cli import services, terminal
from wakeful_cli.browser import sign_in_link
from wakeful_cli.invocation import command
from wakeful_cli.lock import sole_use
from wakeful_cli.postgres import database_for
from wakeful_cli.signals import run_until_stopped
from wakeful_cli.split import in_own_process
from wakeful_cli.supervisor import Supervisor
from wakeful_protos.gateway.v1.operator_pb2 import GetStatusResponse
from wakeful_protos.replica.v1.replica_pb2 import Replica


def up(*, split: bool, as_json: bool) -> None:
    settings = _prepare()
    if settings.cluster.listen:
        raise RefusedError("cluster.listen is for one service. Unset it, or use `wakeful serve`.")
    running = in_own_process if split else services.in_this_process
    with (
        suppress(KeyboardInterrupt),
        sole_use(settings.home),
        database_for(settings) as need_database,
    ):
        supervisor = Supervisor(settings, running, need_database)
        run_until_stopped([supervisor.running()], partial(_announce_gateway, settings, as_json))


def serve(name: str, *, as_json: bool) -> None:
    settings = _prepare()
    announce = (
        partial(_announce_gateway, settings, as_json, alone=True)
        if name == "gateway"
        else partial(_announce_replica, name, as_json)
    )
    with suppress(KeyboardInterrupt), database_for(settings):
        run_until_stopped([services.in_this_process(name, settings)], announce)


def _prepare() -> Settings:
    # Until the event loop takes the signals over, SIGTERM unwinds the stack as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = Settings.load()
    settings.home.create()
    telemetry.configure_logging(settings)
    return settings


async def _announce_replica(name: str, as_json: bool) -> None:
    if as_json:
        terminal.json(GetStatusResponse(replicas=[Replica(service=name, pid=os.getpid())]))
    else:
        terminal.out(f"The {name} service is ready.")


async def _announce_gateway(settings: Settings, as_json: bool, *, alone: bool = False) -> None:
    async with Client.local(settings) as client:
        status = await client.status()
        # A link signs its reader in, so it goes to a terminal and never to a log.
        link = await sign_in_link(client) if sys.stdout.isatty() and not as_json else ""
    if as_json:
        terminal.json(status)
        return
    if alone:
        # The others may be starting too, so their silence is no fault yet.
        reported = dict.fromkeys(fault for one in status.replicas for fault in one.faults)
        status.faults[:] = [*reported, f"`{command('status')}` shows the other services."]
    terminal.out("\n".join(_welcome(settings, status, link)))


def _welcome(settings: Settings, status: GetStatusResponse, link: str) -> Iterator[str]:
    yield "Wakeful is ready. Ctrl-C stops it. In another terminal:\n"
    yield f"  {command('open')}"
    yield f"  {command('chat')}"
    yield f"  {command('send', 'What can you do?')}\n"
    if link:
        yield f"  Open   {link}"
    yield f"  HTTP   {status.http_url}"
    yield f"  gRPC   {status.grpc_address}"
    token = "the gateway.token setting" if settings.gateway.token else settings.home.token
    yield f"  Token  {token}"
    if settings.model.configured:
        yield f"  Model  {settings.model.name} at {settings.model.base_url}"
    for fault in status.faults:
        yield f"\n{fault}"
    if not settings.model.configured:
        yield f"\nChoose a model in the console, or with:\n\n  {command('setup')}"
