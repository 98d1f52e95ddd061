"""Walks a workspace that untrusted code built, and may be changing meanwhile.

Each step is one name under an open folder, so no link is followed, and neither the length of a
path, the call stack nor the number of descriptors limits the depth.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class Cursor:
    """One open `folder`, which `names` lead to from the top."""

    def __init__(self, top: Path) -> None:
        self._top = top.resolve()
        self._above: list[os.stat_result] = []
        self.names: list[str] = []
        self.folder = os.open(self._top, FOLDER_FLAGS)

    def enter(self, name: str) -> None:
        here = os.fstat(self.folder)
        self._open(name)
        self._above.append(here)
        self.names.append(name)

    def leave(self) -> None:
        """Goes up one level, or further if the folders above have been moved."""
        self.names.pop()
        parent = self._above.pop()
        with suppress(OSError):
            self._open("..")
            if os.path.samestat(os.fstat(self.folder), parent):
                return
        self._retrace()

    def close(self) -> None:
        os.close(self.folder)

    def _retrace(self) -> None:
        names = self.names.copy()
        self.names.clear()
        self._above.clear()
        self._open(str(self._top))
        with suppress(OSError):
            for name in names:
                self.enter(name)

    def _open(self, name: str) -> None:
        opened = os.open(name, FOLDER_FLAGS, dir_fd=self.folder)
        os.close(self.folder)
        self.folder = opened


@dataclass(frozen=True)
class Entry:
    """`parent` and `path` hold only until the walk goes on."""

    cursor: Cursor
    name: str
    status: os.stat_result
    # A folder comes twice: before what it holds, and after.
    leaving: bool = False

    @property
    def parent(self) -> int:
        return self.cursor.folder

    @property
    def path(self) -> str:
        return "/".join([*self.cursor.names, self.name])

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    def locks_out(self, access: int) -> bool:
        """Whether it is ours, and its mode denies its owner some of `access`."""
        return self.status.st_uid == os.geteuid() and self.status.st_mode & access != access

    def set_mode(self, added: int = 0) -> None:
        """To the mode that it was found with, plus `added`."""
        mode = stat.S_IMODE(self.status.st_mode) | added
        try:
            os.chmod(self.name, mode, dir_fd=self.parent, follow_symlinks=False)
        except (NotImplementedError, ValueError):  # How Python reports that it is now a link.
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), self.name) from None


def _raise(path: str, error: OSError) -> None:
    raise error


def walk(
    root: Path,
    *,
    access: int = stat.S_IRUSR | stat.S_IXUSR,
    enters: Callable[[Entry], bool] = lambda _: True,
    on_error: Callable[[str, OSError], None] = _raise,
) -> Iterator[Entry]:
    """`root` and all below it, but for what vanishes.

    A folder that denies its owner `access` is unlocked for as long as the walk is inside it.
    """
    with closing(Cursor(root.parent)) as cursor:
        entered: list[Entry] = []
        waiting = [[root.name]]
        while waiting[-1] or entered:
            if not waiting[-1]:
                yield from _leave(cursor, entered, access)
                del waiting[len(entered) + 1 :]
                continue
            name = waiting[-1].pop()
            try:
                entry = Entry(cursor, name, os.lstat(name, dir_fd=cursor.folder))
                yield entry
                if entry.is_folder and enters(entry):
                    if entry.locks_out(access):
                        entry.set_mode(access)
                    cursor.enter(name)
                    entered.append(entry)
                    waiting.append([])
                    waiting[-1] += os.listdir(cursor.folder)  # noqa: PTH208
            except FileNotFoundError:
                continue
            except OSError as error:
                on_error("/".join([*cursor.names, name]), error)


def _leave(cursor: Cursor, entered: list[Entry], access: int) -> Iterator[Entry]:
    folder = entered.pop()
    cursor.leave()
    if len(cursor.names) < len(entered):
        del entered[len(cursor.names) :]
        return
    if folder.locks_out(access):
        with suppress(OSError):
            folder.set_mode()
    yield replace(folder, leaving=True)


def remove(root: Path) -> None:
    """Whatever modes it has: tools such as Go leave folders that their owner may not write to."""
    for entry in walk(root, access=stat.S_IRWXU):
        if entry.leaving:
            os.rmdir(entry.name, dir_fd=entry.parent)
        elif not entry.is_folder:
            os.unlink(entry.name, dir_fd=entry.parent)
