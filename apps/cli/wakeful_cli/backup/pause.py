"""Keeps cells from running while the workspaces are copied, and checks that none did."""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from wakeful.errors import RefusedError
from wakeful.rpc.replicas import replicas_of
from wakeful.settings import Settings
from wakeful_cli.backup.tables import SQL, Connection
from wakeful_cli.pausing import steps_finished


class DisturbedError(Exception):
    """The workspaces may not match the snapshot. Another try may go better."""


@asynccontextmanager
async def paused(settings: Settings, database: Connection) -> AsyncIterator[None]:
    # A replica listens before it takes a lease, so each of these that lives is paused below.
    workers = await database.fetch(SQL.workers)
    known = {worker["id"] for worker in workers}
    await _refuse_unreachable(settings, workers)
    async with steps_finished(settings) as all_answered:
        if not all_answered:
            raise DisturbedError
        yield
        if any(worker["id"] not in known for worker in await database.fetch(SQL.workers)):
            raise DisturbedError


async def check_untouched(database: Connection, sessions: Sequence[Any]) -> None:
    """Catches what the pause cannot, such as a replica that came and went meanwhile."""
    ids, seqs = ([session[key] for session in sessions] for key in ("id", "last_seq"))
    if await database.fetchval(SQL.workspaces_touched, ids, seqs):
        raise DisturbedError


async def _refuse_unreachable(settings: Settings, workers: Sequence[Any]) -> None:
    async with replicas_of(settings, "turns") as turns:
        reachable = {(one.host, one.socket) for one in await turns.describe() if one}
    for worker in workers:
        host, _, address = worker["place"].partition(" ")
        # One of this home's that does not answer is dead, whatever its lease says.
        local = host == socket.gethostname() and address.startswith(f"unix:{settings.home.run}/")
        if worker["living"] and not local and (host, address) not in reachable:
            raise RefusedError(
                f"The turns replica at {worker['place']} cannot be paused from here. "
                "Run the backup where it runs, list it in cluster.turns, or stop it."
            )
