"""The host's way to read and write a workspace that a kernel may be changing meanwhile.

A path is resolved only to learn which names it means. Those are then opened one at a time with no
link followed, so a link that is swapped in is refused. Every function here blocks.
"""

import errno
import os
import re
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from wakeful.sandbox import tree
from wakeful.sandbox.terms import CallRefused
from wakeful.sandbox.tree import Cursor, Entry

# Opening a FIFO must not wait for a writer.
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_CHUNK_BYTES = 1 << 20
_LONGEST_PATH = 4096
_LONGEST_SHOWN = 200


def read_file(workspace: Path, path: str | Path, *, max_bytes: int) -> bytes:
    """The contents of a regular file in the workspace, or CallRefused."""
    with _refusing("read", path), closing(Cursor(workspace)) as cursor:
        *folders, name = _names(workspace, path) or ["."]
        for folder in folders:
            cursor.enter(folder)
        data = bytearray()
        for chunk in _chunks(cursor.folder, name):
            data += chunk
            if len(data) > max_bytes:
                raise OSError(errno.EFBIG, f"it is over the limit of {max_bytes:,} bytes")
        return bytes(data)


def write_file(workspace: Path, path: str | Path, data: bytes | Iterable[bytes]) -> None:
    """Create or replace a file in the workspace, wholly or not at all, or raise CallRefused."""
    with _refusing("write", path), closing(_Writer(workspace)) as writer:
        if not (names := _names(workspace, path)):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        for folder in names[:-1]:
            writer.descend(folder)
        writer.write(names[-1], [data] if isinstance(data, bytes) else data, 0o644)


def prune(workspace: Path, folder: str, names: re.Pattern[str], *, keep: int) -> None:
    """Of the files with such names in a top folder, remove all but the newest, or CallRefused."""
    with _refusing("clear", folder), closing(Cursor(workspace)) as cursor:
        cursor.enter(folder)
        with os.scandir(cursor.folder) as entries:
            found = sorted(
                (entry.stat(follow_symlinks=False).st_mtime_ns, entry.name)
                for entry in entries
                if names.fullmatch(entry.name) and entry.is_file(follow_symlinks=False)
            )
        for _, name in found[:-keep]:
            os.unlink(name, dir_fd=cursor.folder)


def adopt(workspace: Path, source: Path, path: str | Path) -> None:
    """Move the folder `source`, which no kernel can reach, to `path` in the workspace.

    Folders that are there already are merged into, and files replaced. After CallRefused, some of
    it may have been moved.
    """
    with _refusing("write", path), closing(_Writer(workspace)) as writer:
        for folder in _names(workspace, path):
            writer.descend(folder)
        if not stat.S_ISDIR(source.lstat().st_mode):
            raise OSError(errno.ENOTDIR, "its source is not a folder")
        for entry in tree.walk(source, access=stat.S_IRWXU):
            if entry.cursor.names:
                with _refusing("write", Path(path, *entry.cursor.names[1:], entry.name)):
                    writer.take(entry)
    tree.remove(source)


class _Writer(Cursor):
    """Gives what it makes to the workspace's owner, who under root is the kernels' user."""

    def __init__(self, workspace: Path) -> None:
        workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        super().__init__(workspace)
        top = os.fstat(self.folder)
        self._owner = (-1, -1) if top.st_uid == os.geteuid() else (top.st_uid, top.st_gid)

    def descend(self, name: str) -> None:
        try:
            os.mkdir(name, 0o755, dir_fd=self.folder)
        except FileExistsError:
            self.enter(name)
        else:
            self.enter(name)
            os.fchown(self.folder, *self._owner)

    def write(self, name: str, chunks: Iterable[bytes], mode: int) -> None:
        """Through a draft, since the name may be a FIFO or a hard link to a mounted file."""
        with (
            self._draft(name) as draft,
            os.fdopen(os.open(draft, _CREATE, mode, dir_fd=self.folder), "wb") as file,
        ):
            os.fchown(file.fileno(), *self._owner)
            file.writelines(chunks)

    def take(self, entry: Entry) -> None:
        if entry.leaving:
            depth = len(self.names)
            self.leave()
            if len(self.names) != depth - 1:
                raise OSError(errno.ESTALE, "its folder was moved meanwhile")
        elif entry.is_folder:
            self.descend(entry.name)
        elif stat.S_ISLNK(entry.status.st_mode):
            with self._draft(entry.name) as draft:
                os.symlink(os.readlink(entry.name, dir_fd=entry.parent), draft, dir_fd=self.folder)
        elif not self._move(entry):
            self.write(entry.name, _chunks(entry.parent, entry.name), entry.status.st_mode & 0o777)

    def _move(self, entry: Entry) -> bool:
        # A file with another name, in a cache say, must not come within the kernel's reach.
        if entry.status.st_nlink > 1 or not stat.S_ISREG(entry.status.st_mode):
            return False
        os.chown(entry.name, *self._owner, dir_fd=entry.parent, follow_symlinks=False)
        try:
            os.rename(entry.name, entry.name, src_dir_fd=entry.parent, dst_dir_fd=self.folder)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            return False
        return True

    @contextmanager
    def _draft(self, name: str) -> Iterator[str]:
        draft = f".draft-{secrets.token_hex(8)}"
        try:
            yield draft
            os.rename(draft, name, src_dir_fd=self.folder, dst_dir_fd=self.folder)
        except BaseException:
            with suppress(OSError):
                os.unlink(draft, dir_fd=self.folder)
            raise


def _names(workspace: Path, path: str | Path) -> list[str]:
    if len(str(path)) > _LONGEST_PATH:
        raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
    top = workspace.resolve()
    try:
        real = Path(os.path.realpath(top / path))
    except (ValueError, RecursionError):
        raise OSError(errno.EINVAL, "it is not a usable path") from None
    if not real.is_relative_to(top):
        raise OSError(errno.EACCES, "it is outside the workspace")
    return list(real.relative_to(top).parts)


def _chunks(folder: int, name: str) -> Iterator[bytes]:
    file = os.open(name, _READ, dir_fd=folder)
    try:
        if not stat.S_ISREG(os.fstat(file).st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        yield from iter(partial(os.read, file, _CHUNK_BYTES), b"")
    finally:
        os.close(file)


@contextmanager
def _refusing(verb: str, path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        raise CallRefused(f"Cannot {verb} {str(path)[:_LONGEST_SHOWN]!r}: {cause}.") from None
