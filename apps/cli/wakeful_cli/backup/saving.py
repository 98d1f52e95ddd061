"""Takes a backup. Sessions wait only while the workspaces are copied; the tables follow."""

import importlib.metadata
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

from wakeful.errors import RefusedError, UnavailableError
from wakeful.settings import Settings
from wakeful_cli.backup import home_files, home_folders, tables
from wakeful_cli.backup.archive import WORKSPACES, Manifest, add, add_manifest, drafting
from wakeful_cli.backup.packing import pack
from wakeful_cli.backup.pause import DisturbedError, check_untouched, paused
from wakeful_cli.backup.report import Report
from wakeful_cli.backup.tables import SQL, Connection

_TRIES = 3


async def save(settings: Settings, file: Path, report: Report) -> Manifest:
    for _ in range(_TRIES):
        with suppress(DisturbedError), drafting(file) as archive:
            return await _fill(archive, settings, report)
        report.forget_notes()
    raise UnavailableError(
        f"A turns replica started or stopped during each of {_TRIES} tries, so no backup was "
        "written. Try again once Wakeful is steady."
    )


async def _fill(archive: ZipFile, settings: Settings, report: Report) -> Manifest:
    async with tables.connect(settings) as present, tables.connect(settings) as snapshot:
        if not await tables.schema_version(present):
            raise RefusedError("There is nothing to back up: Wakeful never ran on this database.")
        report.begin("Waiting for running steps to finish")
        async with paused(settings, present):
            await tables.begin_snapshot(snapshot)
            taken = datetime.now(UTC)
            sessions = await snapshot.fetch(SQL.sessions)
            report.begin("Copying workspaces")
            names = [name for session in sessions for name in session["workspaces"]]
            # Compressing would make the pause many times longer.
            with add(archive, WORKSPACES, compressed=False) as member:
                pack((settings.home.workspaces / name for name in names), member, report)
            await check_untouched(present, sessions)
        report.begin("Copying packages")
        folders = home_folders.save(settings.home, archive, report)
        report.begin("Copying the database")
        manifest = Manifest(
            wakeful_version=importlib.metadata.version("wakeful"),
            schema_version=await tables.schema_version(snapshot),
            create_time=taken,
            sessions=len(sessions),
            tables=await tables.dump(snapshot, archive, report),
            sequences=await _sequences(snapshot),
            home_files=home_files.save(settings, archive, report),
            home_folders=folders,
        )
    add_manifest(archive, manifest)
    return manifest


async def _sequences(database: Connection) -> dict[str, int]:
    """Sequences ignore snapshots, so these are at or past every id in the tables."""
    return dict(map(tuple, await database.fetch(SQL.sequences)))
