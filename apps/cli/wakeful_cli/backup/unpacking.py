"""Rebuilds workspaces from the tar stream, in a new folder that no kernel can reach.

Entries come in the order of a walk. Each is created anew under the open folder that the stream
itself made, so none can land outside or go through a link.
"""

import hashlib
import os
import tarfile
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import IO

from wakeful.errors import InvalidError
from wakeful.sandbox.tree import Cursor
from wakeful.text import first_line
from wakeful_cli.backup.archive import CHUNK_BYTES
from wakeful_cli.backup.packing import LINKED, SPARSE_SIZE
from wakeful_cli.backup.report import Report

_PERMISSIONS = 0o1777  # Never setuid or setgid, as the files may now be root's.


def unpack(source: IO[bytes], folder: Path, report: Report) -> None:
    try:
        with (
            tarfile.open(fileobj=source, mode="r|") as tar,
            closing(Cursor(folder)) as cursor,
            tempfile.TemporaryDirectory(dir=folder.parent) as linked,
        ):
            _Unpacker(tar, cursor, Path(linked), report).run()
    except (tarfile.TarError, LookupError, ValueError, ArithmeticError) as error:
        raise InvalidError(f"The backup's files are damaged: {first_line(str(error))}.") from None


class _Unpacker:
    def __init__(self, tar: tarfile.TarFile, cursor: Cursor, linked: Path, report: Report) -> None:
        self._tar = tar
        self._cursor = cursor
        # Holds a spare name for each file that has several, since its own folder may be locked.
        self._linked = linked
        self._report = report
        self._entered: list[tarfile.TarInfo] = []

    def run(self) -> None:
        while member := self._tar.next():
            self._tar.members.clear()  # type: ignore[attr-defined]  # It would keep them all.
            *parents, name = member.name.split("/")
            self._leave_to(len(parents))
            misplaced = parents != self._cursor.names or not (parents or member.isdir())
            if misplaced or name in ("", ".", ".."):
                raise ValueError(f"{member.name} is not in a workspace")
            self._create(member, name)
        self._leave_to(0)

    def _leave_to(self, depth: int) -> None:
        while len(self._entered) > depth:
            name = self._cursor.names[-1]
            self._cursor.leave()
            self._finish(self._entered.pop(), name)

    def _create(self, member: tarfile.TarInfo, name: str) -> None:
        here = self._cursor.folder
        if member.isdir():
            if not self._entered:
                member.mode |= 0o700  # Or it could not be moved into place.
            os.mkdir(name, 0o700, dir_fd=here)
            self._cursor.enter(name)
            self._entered.append(member)
            return
        if member.issym():
            os.symlink(member.linkname, name, dir_fd=here)
        elif member.islnk():
            os.link(self._spare_name(member.linkname), name, dst_dir_fd=here)
        elif member.isfifo():
            os.mkfifo(name, 0o600, dir_fd=here)
        elif member.isreg():
            self._create_file(member, name)
        else:
            raise ValueError(f"{member.name} is a device")
        self._finish(member, name)

    def _create_file(self, member: tarfile.TarInfo, name: str) -> None:
        here = self._cursor.folder
        created = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=here)
        extents: list[tuple[int, int]] = member.sparse or [(0, member.size)]  # type: ignore[assignment]
        with os.fdopen(created, "wb") as file:
            for start, length in extents:
                file.seek(start)
                for done in range(0, length, CHUNK_BYTES):
                    size = min(CHUNK_BYTES, length - done)
                    if file.write(self._tar.fileobj.read(size)) < size:
                        raise ValueError(f"{member.name} is cut short")
                    self._report.advance(size)
            file.truncate(int(member.pax_headers.get(SPARSE_SIZE, member.size)))
        if LINKED in member.pax_headers:
            os.link(name, self._spare_name(member.name), src_dir_fd=here)

    def _spare_name(self, path: str) -> Path:
        return self._linked / hashlib.sha256(os.fsencode(path)).hexdigest()

    def _finish(self, member: tarfile.TarInfo, name: str) -> None:
        here = self._cursor.folder
        if not member.issym():
            os.chmod(name, member.mode & _PERMISSIONS, dir_fd=here)
        time = int(Decimal(member.pax_headers.get("mtime", member.mtime)).scaleb(9))
        os.utime(name, ns=(time, time), dir_fd=here, follow_symlinks=False)
