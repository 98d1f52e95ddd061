"""The installed packages, and the tool lists that were pinned for MCP servers."""

from contextlib import ExitStack
from pathlib import Path
from zipfile import ZipFile

from wakeful.errors import InvalidError
from wakeful.home import Home
from wakeful.sandbox import tree
from wakeful_cli.backup.archive import Manifest, add, folder_member
from wakeful_cli.backup.packing import pack
from wakeful_cli.backup.report import Report
from wakeful_cli.backup.unpacking import unpack


def _folders(home: Home) -> list[Path]:
    return [home.packages, home.path / "mcp"]


def save(home: Home, archive: ZipFile, report: Report) -> list[str]:
    """Returns the names of those that hold anything."""
    found = list(filter(_in_use, _folders(home)))
    for folder in found:
        with add(archive, folder_member(folder.name)) as member:
            pack([folder.resolve()], member, report)
    return [folder.name for folder in found]


def restore(
    home: Home, archive: ZipFile, manifest: Manifest, report: Report, undo: ExitStack
) -> None:
    """The home's own folder wins, since a mix of two installations' packages might not import."""
    for folder in _folders(home):
        if folder.name not in manifest.home_folders:
            continue
        target = folder
        if _in_use(folder) or folder.is_symlink() or folder.is_mount():
            target = folder.with_suffix(".restored")
            tree.remove(target)
            report.note(f"This home keeps its own {folder.name}. The backup's is {target}.")
        undo.callback(tree.remove, target)
        _unpack_as(target, archive, folder_member(folder.name), report)


def _unpack_as(target: Path, archive: ZipFile, member: str, report: Report) -> None:
    """The folder gets its name only when it is whole."""
    staging = target.with_name(".restoring")
    tree.remove(staging)  # What a killed restore left.
    staging.mkdir(mode=0o700)
    try:
        with archive.open(member) as source:
            unpack(source, staging, report)
        if len(unpacked := list(staging.iterdir())) != 1:
            raise InvalidError(f"The backup's {member} is damaged.")
        unpacked[0].replace(target)
    finally:
        tree.remove(staging)


def _in_use(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())
