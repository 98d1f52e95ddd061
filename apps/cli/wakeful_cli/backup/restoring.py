"""Restores a backup, wholly or not at all. The database's commit is what decides."""

import os
from contextlib import ExitStack
from pathlib import Path
from zipfile import ZipFile

from wakeful.errors import RefusedError
from wakeful.home import Home, write_private
from wakeful.sandbox import tree
from wakeful.settings import Settings
from wakeful_cli.backup import home_files, home_folders, tables
from wakeful_cli.backup.archive import WORKSPACES, Manifest
from wakeful_cli.backup.report import Report
from wakeful_cli.backup.tables import SQL, Connection
from wakeful_cli.backup.unpacking import unpack

_USE_ANOTHER = "Restore into an empty home: set WAKEFUL_HOME to a new folder"
# By table: what the operator would lose with it, and the query that says whether there is any.
_WORTH_KEEPING = {
    "sessions": ("sessions", SQL.any_session),
    "activations": ("published releases", SQL.any_publication),
    "permissions": ("standing permissions", SQL.any_permission),
}


async def restore(settings: Settings, archive: ZipFile, manifest: Manifest, report: Report) -> None:
    home = settings.home
    staging = _Staging(home)
    async with tables.connect(settings) as database:
        await database.execute("BEGIN")
        await _refuse_used_database(database)
        if not staging.worked_in():
            staging.withdraw()  # What a killed restore left.
        _refuse_used_workspaces(home)
        with ExitStack() as undo:
            undo.callback(staging.withdraw)
            report.begin("Restoring the database")
            await tables.rebuild_schema(database, manifest.schema_version)
            await tables.load(database, archive, manifest, report)
            report.begin("Restoring workspaces")
            staging.publish(archive, report)
            report.begin("Restoring packages")
            home_folders.restore(home, archive, manifest, report, undo)
            home_files.write(home_files.plan(home, archive, manifest, report), undo)
            os.sync()
            # A commit that gets no answer may have happened, so from here the files must stay.
            undo.pop_all()
        await database.execute("COMMIT")
    staging.clear()


async def _refuse_used_database(database: Connection) -> None:
    if await database.fetchval(SQL.services_connected):
        raise RefusedError("Wakeful is running on this database. Stop it first.")
    if not await tables.schema_version(database):
        return
    await database.execute("LOCK migrations")
    for table, (what, holds_any) in _WORTH_KEEPING.items():
        if not await database.fetchval("SELECT to_regclass($1)", table):
            continue  # The schema is older than this table.
        await database.execute(f"LOCK {table}")
        if await database.fetchval(holds_any):
            raise RefusedError(
                f"The database already holds {what}. {_USE_ANOTHER}, "
                "and database.url, if you use it, to a new database."
            )


def _refuse_used_workspaces(home: Home) -> None:
    if any(found.name != "lost+found" for found in home.workspaces.iterdir()):
        raise RefusedError(f"{home.workspaces} already holds workspaces. {_USE_ANOTHER}.")


class _Staging:
    """Inside the workspaces' folder, since that may be a volume of its own."""

    def __init__(self, home: Home) -> None:
        self._workspaces = home.workspaces
        self._folder = home.workspaces / ".restoring"
        self._published = self._folder / "published"

    def publish(self, archive: ZipFile, report: Report) -> None:
        unpacked = self._folder / "unpacked"
        unpacked.mkdir(parents=True)
        with archive.open(WORKSPACES) as source:
            unpack(source, unpacked, report)
        names = [workspace.name for workspace in unpacked.iterdir()]
        write_private(self._published, "/".join(names))
        for name in names:
            (unpacked / name).rename(self._workspaces / name)

    def worked_in(self) -> bool:
        """A restore that was killed just after its commit leaves its list behind for good."""
        return any(
            entry.status.st_mtime_ns > self._published.stat().st_mtime_ns
            for workspace in self._listed()
            for entry in tree.walk(workspace)
        )

    def withdraw(self) -> None:
        for workspace in self._listed():
            tree.remove(workspace)
        self.clear()

    def _listed(self) -> list[Path]:
        names = self._published.read_text(encoding="utf-8") if self._published.exists() else ""
        return [self._workspaces / name for name in names.split("/") if name]

    def clear(self) -> None:
        tree.remove(self._folder)
