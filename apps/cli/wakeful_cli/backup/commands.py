"""The `backup` and `restore` commands."""

import asyncio
import json
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal

from wakeful.errors import InvalidError, RefusedError
from wakeful.home import Home
from wakeful.rpc.sockets import live_addresses
from wakeful.settings import Settings
from wakeful_cli import services, terminal
from wakeful_cli.backup import restoring, saving
from wakeful_cli.backup.archive import Manifest, verified
from wakeful_cli.backup.report import Report
from wakeful_cli.invocation import command
from wakeful_cli.loaded import running_settings
from wakeful_cli.lock import sole_use
from wakeful_cli.postgres import database_for


def backup(file: Path, *, yes: bool, as_json: bool) -> None:
    settings = running_settings()
    home, file = settings.home, Path(os.path.realpath(file))
    # In a home that never ran, even an outside database's backup would lack its workspaces.
    if not home.workspaces.is_dir():
        raise RefusedError(f"There is nothing to back up: Wakeful never ran on {home.path}.")
    _check_destination(file, settings)
    if file.exists() and not yes:
        terminal.confirm(f"{file} exists, and would be replaced.", "Replace it?")
    home.create()
    with _reporting() as report, database_for(settings):
        manifest = asyncio.run(saving.save(settings, file, report))
    summary = f"Backed up {_sessions(manifest)} to {file} ({decimal(file.stat().st_size)})."
    _conclude(summary, file, manifest, report, as_json)


def restore(file: Path, *, as_json: bool) -> None:
    settings = Settings.load()
    with _reporting() as report:
        report.begin("Checking the backup")
        with verified(file, report) as (archive, manifest):
            settings.home.create()
            with _kept_stopped(settings.home), database_for(settings):
                asyncio.run(restoring.restore(settings, archive, manifest, report))
    summary = (
        f"Restored {_sessions(manifest)} as of {manifest.create_time.astimezone():%Y-%m-%d %H:%M}. "
        f"Start Wakeful with `{command('up')}`."
    )
    _conclude(summary, file, manifest, report, as_json)


def _check_destination(file: Path, settings: Settings) -> None:
    if not file.parent.is_dir():
        raise InvalidError(f"There is no folder {file.parent}.")
    if file.exists() and not file.is_file():
        raise InvalidError(f"{file} is not a file. Name the file to write, such as wakeful.zip.")
    home, mounts = settings.home, settings.files.mounts
    reachable = [home.workspaces, home.packages, *(mount.path for mount in mounts)]
    if any(file.is_relative_to(place.resolve()) for place in reachable):
        raise InvalidError(f"A backup holds secrets, and the agent could read {file}.")


@contextmanager
def _kept_stopped(home: Home) -> Iterator[None]:
    with sole_use(home):
        if any(live_addresses(home, name) for name in services.NAMES):
            raise RefusedError(f"Wakeful is running on {home.path}. Stop it first.")
        yield


@contextmanager
def _reporting() -> Iterator[Report]:
    """Progress shows only on a terminal."""
    # asyncio's own handler would let a long copy finish first.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *received: signal.default_int_handler(*received))
    with Console(stderr=True).status("Starting") as status:
        yield Report(status)


def _sessions(manifest: Manifest) -> str:
    return "1 session" if manifest.sessions == 1 else f"{manifest.sessions:,} sessions"


def _conclude(summary: str, file: Path, manifest: Manifest, report: Report, as_json: bool) -> None:
    if as_json:
        shown = {"wakeful_version", "schema_version", "create_time", "sessions"}
        about = manifest.model_dump(mode="json", include=shown)
        found = {"file": str(file.absolute()), "bytes": file.stat().st_size}
        terminal.out(json.dumps({**found, **about, "notes": report.notes}))
        return
    for note in report.notes:
        terminal.err(note)
    terminal.out(summary)
