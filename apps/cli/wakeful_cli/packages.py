"""The packages in the home, which every session can import."""

import asyncio
import json
from collections.abc import Sequence
from importlib.metadata import Distribution
from pathlib import Path

from wakeful.errors import RefusedError
from wakeful.home import Home
from wakeful.sandbox import CallRefused, adopt
from wakeful.sections.tools import PackagesSettings
from wakeful.settings import Settings
from wakeful_cli import invocation, terminal
from wakeful_turns.tools.declaring import ToolError
from wakeful_turns.tools.web import programs, wheels


async def add(home: Home, settings: PackagesSettings, names: Sequence[str]) -> list[str]:
    """Returns what was installed, dependencies included. Raises `RefusedError`."""
    try:
        wanted = wheels.requirements(names)
        async with programs.staging(home.packages) as folder:
            staged = await wheels.install(settings, wanted, folder)
            added = wheels.installed(staged)
            await asyncio.to_thread(_move_in, staged, home.packages)
    except (ToolError, CallRefused) as error:
        raise RefusedError(str(error)) from None
    return added


def installed_names(home: Home) -> set[str]:
    return set(map(wheels.name_of, wheels.installed(home.packages)))


def add_and_show(names: Sequence[str], *, as_json: bool) -> None:
    settings = Settings.load()
    settings.home.create()
    _show(asyncio.run(add(settings.home, settings.packages, names)), as_json)


def show_all(*, as_json: bool) -> None:
    packages = wheels.installed(Home.find().packages)
    _show(packages, as_json)
    if not packages and not as_json:
        terminal.out(f"None yet. Add some with: {invocation.command('packages', 'add', 'pandas')}")


def _show(packages: Sequence[str], as_json: bool) -> None:
    rows = [package.split("==", 1) for package in packages]
    if as_json:
        listed = [{"name": name, "version": version} for name, version in rows]
        terminal.out(json.dumps({"packages": listed}))
    else:
        terminal.table(rows)


def _move_in(staged: Path, site: Path) -> None:
    # Under root, kernels run as another user.
    site.mkdir(mode=0o755, exist_ok=True)
    arriving = set(map(wheels.name_of, wheels.installed(staged)))
    for record in list(site.glob("*.dist-info")):
        if wheels.name_of(record.name.partition("-")[0]) in arriving:
            _uninstall(record, site.resolve())
    adopt(site, staged, ".")


def _uninstall(record: Path, site: Path) -> None:
    """An old version's leftover module could hide the new one's."""
    for listed in Distribution.at(record).files or []:
        file = (site / listed).resolve()
        if site in file.parents and file.is_file():
            file.unlink()
            for folder in file.parents:
                if folder == site or any(folder.iterdir()):
                    break
                folder.rmdir()
