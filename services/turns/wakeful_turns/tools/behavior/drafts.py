"""The draft in a workspace, which a kernel may be changing meanwhile. Each function blocks."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wakeful.behavior import release_of
from wakeful.behavior.checkouts import RECORD, Base, decoded, encoded
from wakeful.behavior.release import MAX_FILE_BYTES, Tally, check_path, fault, is_litter
from wakeful.errors import InvalidError
from wakeful.sandbox import CallRefused, read_file, tree, write_file
from wakeful_protos.releases.v1.release_pb2 import Release, ReleaseFile

FOLDER = "behavior-draft"
ASIDE = f"{FOLDER}.old"

_MOST_ENTRIES = 5000
_LARGEST_RECORD = 1000


def exists(workspace: Path) -> bool:
    return os.path.lexists(workspace / FOLDER)


def write(workspace: Path, release: Release, epoch: int) -> Path:
    try:
        if exists(workspace) and _is_edited(workspace):
            tree.remove(workspace / ASIDE)
            (workspace / FOLDER).rename(workspace / ASIDE)
        elif exists(workspace):
            tree.remove(workspace / FOLDER)
    except OSError as error:
        raise InvalidError(f"Cannot replace {FOLDER}: {error.strerror}.") from None
    for file in release.files:
        write_file(workspace, f"{FOLDER}/{file.path}", file.data)
    write_file(workspace, f"{FOLDER}/{RECORD}", encoded(Base(release.id, epoch)).encode())
    return workspace.resolve() / FOLDER


def read(workspace: Path) -> tuple[Release, Base]:
    """A forged base gains nothing, as the gate compares the files with the active release's."""
    base = None
    with suppress(CallRefused):
        base = decoded(read_file(workspace, f"{FOLDER}/{RECORD}", max_bytes=_LARGEST_RECORD))
    if base is None:
        raise InvalidError("There is no draft. Make one with `await behavior.draft()`.")
    try:
        return release_of(_files(workspace)), base
    except OSError as error:
        raise InvalidError(f"Cannot read the draft: {error.strerror}.") from None


def _is_edited(workspace: Path) -> bool:
    with suppress(InvalidError, CallRefused):
        draft, base = read(workspace)
        return draft.id != base.release_id
    return True


def _files(workspace: Path) -> Iterator[ReleaseFile]:
    tally = Tally()
    entries = tree.walk(workspace / FOLDER, enters=lambda entry: not is_litter(entry.name))
    for count, entry in enumerate(each for each in entries if not each.leaving):
        if count > _MOST_ENTRIES:
            raise InvalidError(f"The draft has over {_MOST_ENTRIES:,} files and folders.")
        if is_litter(entry.name):
            continue
        check_path(path := entry.path.removeprefix(f"{FOLDER}/"))
        if stat.S_ISREG(entry.status.st_mode):
            tally.add(path, entry.status.st_size)
            data = read_file(workspace, entry.path, max_bytes=MAX_FILE_BYTES)
            yield ReleaseFile(path=path, data=data)
        elif not entry.is_folder:
            raise fault(path, "is a link, or no ordinary file")
