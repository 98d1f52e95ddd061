"""The `restart` command."""

from contextlib import suppress

from wakeful import managed, restarting
from wakeful.errors import InvalidError, UnavailableError
from wakeful.home import Home
from wakeful.rpc.sockets import live_addresses
from wakeful.settings import Settings
from wakeful_cli import services, terminal
from wakeful_protos.gateway.v1.operator_pb2 import RestartResponse
from wakeful_protos.replica.v1.launcher_pb2 import RESTART_STAGE_WAITING


async def run(as_json: bool) -> None:
    """It needs no settings, so a changed token or a broken file does not stand in its way."""
    home = Home.find()
    if not is_running(home):
        _refuse_if_managed(home)
        raise UnavailableError(home.not_running)
    await restart(home)
    if as_json:
        terminal.json(RestartResponse())
    else:
        terminal.out("Wakeful has restarted with the config on disk.")


def is_running(home: Home) -> bool:
    return any(live_addresses(home, name) for name in (restarting.LAUNCHER, *services.NAMES))


async def restart(home: Home) -> None:
    _refuse_if_managed(home)
    async for stage in restarting.restart(home):
        if stage == RESTART_STAGE_WAITING:
            terminal.err(
                "Waiting for running steps to finish. Messages are still admitted. "
                "Ctrl-C ends only the waiting."
            )


def _refuse_if_managed(home: Home) -> None:
    with suppress(InvalidError):
        managed.refuse_restart(Settings.load(home))
