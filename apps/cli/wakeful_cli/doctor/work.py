"""The database, and the work in it that does not move. It only reads, and so never migrates."""

from collections.abc import AsyncIterator
from contextlib import suppress
from importlib.resources import files
from typing import Any

import asyncpg

from wakeful import Client
from wakeful.database import cause_of, load_queries, migrations
from wakeful.errors import UnavailableError, WakefulError
from wakeful.rpc.describing import database_faults
from wakeful.settings import Settings
from wakeful_cli.doctor.findings import Finding, fault, note, ok
from wakeful_cli.doctor.patient import Patient
from wakeful_cli.invocation import command
from wakeful_turns.tools.web import wheels

_SQL = load_queries(files(__package__) / "work.sql")
_QUERY_SECONDS = 10
# Beyond a lease, the time that a sweep may take to claim a session on a busy machine.
_CLAIM_SECONDS = 30
_SESSIONS_NAMED = 20


async def database(patient: Patient) -> AsyncIterator[Finding]:
    if strays := database_faults(patient.replicas):
        for stray in strays:
            yield fault(stray)
    elif patient.settings is None:
        yield note("Not checked, since the config does not load.")
    elif _runs_on_another(patient, patient.settings):
        yield await _through_gateway()
    elif patient.settings.database.url or patient.running:
        yield await _schema(patient.settings)
    else:
        yield note("Not checked, since the embedded Postgres runs only while Wakeful does.")


async def work(patient: Patient) -> AsyncIterator[Finding]:
    settings, sessions, caps = patient.settings, None, []
    split = database_faults(patient.replicas)
    if settings and not split and not _runs_on_another(patient, settings):
        with suppress(UnavailableError):
            caps = await _fetch(settings, _SQL.reached_caps)
            sessions = await _fetch(settings, _SQL.open_work)
    if sessions is None or settings is None:
        yield note("Not checked, since that needs the database.")
        return
    stuck = [problem for session in sessions if (problem := _stuck(session, settings))]
    for problem in stuck[:_SESSIONS_NAMED]:
        yield fault(problem)
    if unnamed := stuck[_SESSIONS_NAMED:]:
        yield fault(f"{len(unnamed):,} more sessions are stuck.")
    for cap in caps:
        yield _reached(cap)
    if not (stuck or caps):
        yield ok("Nothing is stuck.")


async def _schema(settings: Settings) -> Finding:
    try:
        rows = await _fetch(settings, _SQL.schema)
    except UnavailableError as error:
        return fault(str(error))
    applied, known = rows[0][0] if rows else 0, len(migrations())
    if applied > known:
        return fault(f"It has schema {applied}, and this Wakeful knows {known}. Upgrade Wakeful.")
    return ok(f"It answers, and has schema {applied} of {known}.")


def _reached(cap: Any) -> Finding:
    """The half for outsiders and repairs holds none of the operator's work, so it is no fault."""
    holds = f"is used up, and holds {cap['inputs']:,} input{'s' * (cap['inputs'] > 1)}"
    fix = f"Raise it and run `{command('restart')}`, or wait for the next day (UTC)."
    if cap["halved"]:
        return note(f"The half of {cap['setting']} for outsiders and repairs {holds}. {fix}")
    return fault(f"The daily cap, {cap['setting']}, {holds}. {fix}")


def _stuck(session: Any, settings: Settings) -> str:
    name, quiet = session["name"], session["quiet_seconds"]
    has = f"Session {name} has {session['inputs']} open input{'s' * (session['inputs'] > 1)}"
    if session["stopped"]:
        return f"{has}, and is stopped. Run `{command('session', 'resume', name)}`."
    if not session["runnable"]:
        return ""
    if not session["any_worker"]:
        return f"{has}, and no worker is alive. Start the turns service."
    if not session["owned"] and quiet > settings.turns.lease_seconds + _CLAIM_SECONDS:
        return (
            f"{has}, which no worker has taken for {quiet:.0f} s. "
            f"Unless a restart or backup is under way, run `{command('restart')}`."
        )
    if quiet > 2 * _longest_silence(settings):
        return (
            f"{has}, and no progress for {quiet:.0f} s. "
            f"Find the running one with `{command('inputs', '--session', name)}`, and cancel it."
        )
    return ""


def _longest_silence(settings: Settings) -> float:
    """How long a healthy step may go without an event."""
    return max(
        settings.model.stall_seconds,
        settings.turns.cell_seconds,
        settings.web.seconds,
        settings.web.download_seconds,
        wheels.SECONDS,
        *(server.seconds for server in settings.mcp.servers.values()),
    )


def _runs_on_another(patient: Patient, settings: Settings) -> bool:
    ours = settings.described()["database.url"]
    return any(replica.settings["database.url"] != ours for replica in patient.replicas)


async def _through_gateway() -> Finding:
    other = "Wakeful runs with another database.url than this command has"
    try:
        async with Client.local() as client:
            await anext(client.sessions(), None)
    except WakefulError as error:
        return fault(f"{other}, and the gateway could not vouch for it. {error}")
    return ok(f"{other}, and that database answers the gateway.")


async def _fetch(settings: Settings, query: str) -> list[Any]:
    """No rows if Wakeful has never run on this database."""
    try:
        connection = await asyncpg.connect(settings.database_url, timeout=_QUERY_SECONDS)
        try:
            return await connection.fetch(query, timeout=_QUERY_SECONDS)
        finally:
            connection.terminate()
    except asyncpg.UndefinedTableError:
        return []
    except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        cause = cause_of(error, settings)
        log = settings.home.path / "postgres.log"
        fix = "Check database.url and its server" if settings.database.url else f"See {log}"
        raise UnavailableError(f"Cannot use the database: {cause}. {fix}.") from None


async def repair(patient: Patient) -> AsyncIterator[Finding]:
    for replica in patient.replicas:
        if replica.service == "maintenance":
            for problem in replica.faults:
                if problem not in replica.config_faults:
                    yield fault(problem)
