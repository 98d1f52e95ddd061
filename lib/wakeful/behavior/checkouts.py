"""A checkout: a folder that remembers which release it was made from."""

import json
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from wakeful.behavior.folders import write_files
from wakeful.behavior.release import contents, release_of
from wakeful.home import write_private
from wakeful_protos.releases.v1.release_pb2 import Release, ReleaseFile

RECORD = ".wakeful-base"


class Base(NamedTuple):
    release_id: str
    epoch: int


class Changes(NamedTuple):
    added: list[str]
    changed: list[str]
    removed: list[str]


def base_of(folder: Path) -> Base | None:
    """None if the folder has no record, or a damaged one."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return decoded((folder / RECORD).read_bytes())
    return None


def decoded(data: bytes) -> Base | None:
    with suppress(ValueError, RecursionError):
        match json.loads(data):
            case {"release_id": str(release_id), "epoch": int(epoch)} if 0 < epoch < 2**31:
                return Base(release_id, epoch)
    return None


def encoded(base: Base) -> str:
    return json.dumps(base._asdict()) + "\n"


def record(folder: Path, base: Base) -> None:
    write_private(folder / RECORD, encoded(base))


def update(folder: Path, held: Release, wanted: Release) -> Changes:
    """Change only the files that differ. What is no part of a release, such as `.git`, stays."""
    before, after = contents(held), contents(wanted)
    added = sorted(after.keys() - before.keys())
    changed = sorted(path for path in before.keys() & after.keys() if before[path] != after[path])
    removed = sorted(before.keys() - after.keys())
    for path in removed:
        (folder / path).unlink()
        for parent in PurePosixPath(path).parents[:-1]:
            with suppress(OSError):  # It is not empty.
                (folder / parent).rmdir()
    write_files({path: after[path] for path in added + changed}, folder)
    return Changes(added, changed, removed)


def merged(base: Release, ours: Release, theirs: Release) -> tuple[Release, list[str]]:
    """File by file. Also returns the files that both changed, each in their own way."""
    was, mine, other = map(contents, (base, ours, theirs))
    files, conflicts = [], []
    for path in sorted(mine.keys() | other.keys()):
        edited = mine.get(path) != was.get(path)
        if edited and other.get(path) not in (was.get(path), mine.get(path)):
            conflicts.append(path)
        if (data := (mine if edited else other).get(path)) is not None:
            files.append(ReleaseFile(path=path, data=data))
    return release_of(files), conflicts
