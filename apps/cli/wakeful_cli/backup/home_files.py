"""The config and the keys, which make a restored home the same installation to its users."""

from contextlib import ExitStack
from pathlib import Path
from zipfile import ZipFile

import tomlkit

from wakeful.errors import InvalidError
from wakeful.home import Home, write_private
from wakeful.settings import Settings
from wakeful_cli.backup.archive import Manifest, add, read_text
from wakeful_cli.backup.report import Report


def _files(home: Home) -> list[Path]:
    return [home.config, home.token, home.signing_key]


def save(settings: Settings, archive: ZipFile, report: Report) -> list[str]:
    """Returns the names of those that the home has."""
    home = settings.home
    found = [file for file in _files(home) if file.exists()]
    for file in found:
        text = _config(settings, report) if file == home.config else file.read_text("utf-8-sig")
        with add(archive, file.name) as member:
            member.write(text.encode())
    return [file.name for file in found]


def _config(running: Settings, report: Report) -> str:
    try:
        return _without_database(Settings.load(running.home).file.text)
    except InvalidError as error:
        report.note(f"{error} The backup holds the config that Wakeful runs on instead.")
        return _without_database(running.file.text)


def _without_database(config: str) -> str:
    """Or the restored home would go back to the old database."""
    document = tomlkit.parse(config)
    document.pop("database", None)
    return tomlkit.dumps(document)


def plan(home: Home, archive: ZipFile, manifest: Manifest, report: Report) -> dict[Path, str]:
    """What to write, in order. The home's own config wins, and the backup's keys do."""
    writes: dict[Path, str] = {}
    for file in _files(home):
        if file.name not in manifest.home_files:
            continue
        text = read_text(archive, file.name)
        if not file.exists():
            writes[file] = text
        elif (own := file.read_text(encoding="utf-8")) == text:
            continue
        elif file == home.config:
            aside = home.path / "wakeful.restored.toml"
            writes[aside] = text
            report.note(f"This home keeps its own {file.name}. The backup's is {aside}.")
        else:
            writes |= {file.with_name(f"{file.name}.replaced"): own, file: text}
    return writes


def write(writes: dict[Path, str], undo: ExitStack) -> None:
    for file, text in writes.items():
        if file.exists():
            undo.callback(write_private, file, file.read_text(encoding="utf-8"))
        else:
            undo.callback(file.unlink, missing_ok=True)
        write_private(file, text)
