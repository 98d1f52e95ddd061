"""Writes workspaces as a POSIX tar stream.

`tarfile` makes the headers. Its own `add` goes by path, so a link swapped in could lead it out.
"""

import errno
import os
import stat
import tarfile
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import IO

from wakeful.sandbox.tree import Entry, walk
from wakeful_cli.backup.archive import CHUNK_BYTES
from wakeful_cli.backup.report import Report

LINKED = "SCHILY.nlink"
SPARSE_SIZE = "GNU.sparse.size"

# Each header holds a whole path, so without a limit the archive would grow as the depth squared.
_LONGEST_PATH = 16_384
# A FIFO that is swapped in must not block the open.
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def pack(folders: Iterable[Path], output: IO[bytes], report: Report) -> None:
    packer = Packer(output, report)
    for folder in folders:
        packer.add(folder)
    packer.finish()


class Packer:
    def __init__(self, output: IO[bytes], report: Report) -> None:
        self._output = output
        self._report = report
        # Where each file with several names was first stored.
        self._linked: dict[tuple[int, int], str] = {}

    def add(self, workspace: Path) -> None:
        self._linked.clear()
        for entry in walk(workspace, enters=_fits, on_error=self._unreadable):
            if not entry.leaving:
                self._add_entry(entry)

    def finish(self) -> None:
        self._write(bytes(2 * tarfile.BLOCKSIZE))

    def _add_entry(self, entry: Entry) -> None:
        mode = entry.status.st_mode
        if not _fits(entry):
            self._report.left_out(entry.path, f"its path is over {_LONGEST_PATH:,} characters")
        elif stat.S_ISREG(mode):
            self._add_file(entry)
        elif stat.S_ISLNK(mode):
            self._add_symlink(entry)
        elif stat.S_ISDIR(mode):
            self._add_header(_header(entry, tarfile.DIRTYPE))
        elif stat.S_ISFIFO(mode):
            self._add_header(_header(entry, tarfile.FIFOTYPE))
        else:
            self._report.left_out(entry.path, "it is a socket or a device")

    def _add_symlink(self, entry: Entry) -> None:
        try:
            target = os.readlink(entry.name, dir_fd=entry.parent)
        except OSError as error:
            self._unreadable(entry.path, error)
        else:
            self._add_header(_header(entry, tarfile.SYMTYPE, target))

    def _add_file(self, entry: Entry) -> None:
        if first := self._linked.get((entry.status.st_dev, entry.status.st_ino)):
            self._add_header(_header(entry, tarfile.LNKTYPE, first))
            return
        try:
            file = _open(entry)
        except OSError as error:
            self._unreadable(entry.path, error)
            return
        try:
            if stat.S_ISREG((before := os.fstat(file)).st_mode):
                self._add_contents(entry, file, before)
            else:
                self._report.left_out(entry.path, "it was replaced while it was read")
        finally:
            os.close(file)

    def _add_contents(self, entry: Entry, file: int, before: os.stat_result) -> None:
        extents = list(_extents(file, before.st_size))
        header = _header(entry, tarfile.REGTYPE)
        header.size = sum(length for _, length in extents)
        if header.size < before.st_size:
            header.pax_headers = {**header.pax_headers, **_sparse_map(extents, before.st_size)}
        if before.st_nlink > 1:
            header.pax_headers = {**header.pax_headers, LINKED: str(before.st_nlink)}
            self._linked[before.st_dev, before.st_ino] = header.name
        self._add_header(header)
        for start, length in extents:
            for offset in range(start, start + length, CHUNK_BYTES):
                size = min(CHUNK_BYTES, start + length - offset)
                # The header has promised this many bytes, even if the file has shrunk since.
                self._write(os.pread(file, size, offset).ljust(size, b"\0"))
        self._write(bytes(-header.size % tarfile.BLOCKSIZE))
        after = os.fstat(file)
        if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
            self._report.changed(entry.path)

    def _add_header(self, header: tarfile.TarInfo) -> None:
        self._write(header.tobuf(tarfile.PAX_FORMAT))

    def _write(self, data: bytes) -> None:
        self._output.write(data)
        self._report.advance(len(data))

    def _unreadable(self, path: str, error: OSError) -> None:
        """What a cell can cause is noted. A failing disk or a foreign owner fails the backup."""
        if error.errno not in (errno.ENOENT, errno.ELOOP, errno.ENOTDIR, errno.EINVAL):
            raise OSError(error.errno, error.strerror, path)
        self._report.left_out(path, "it was replaced while it was read")


def _fits(entry: Entry) -> bool:
    return len(entry.path) <= _LONGEST_PATH


def _header(entry: Entry, kind: bytes, target: str = "") -> tarfile.TarInfo:
    header = tarfile.TarInfo(entry.path)
    header.type, header.linkname = kind, target
    header.mode = entry.status.st_mode & ~(stat.S_ISUID | stat.S_ISGID)
    header.pax_headers = {"mtime": f"{Decimal(entry.status.st_mtime_ns).scaleb(-9):f}"}
    return header


def _open(entry: Entry) -> int:
    if not entry.locks_out(stat.S_IRUSR):
        return os.open(entry.name, _READ, dir_fd=entry.parent)
    entry.set_mode(stat.S_IRUSR)
    try:
        return os.open(entry.name, _READ, dir_fd=entry.parent)
    finally:
        entry.set_mode()


def _extents(file: int, size: int) -> Iterator[tuple[int, int]]:
    """The start and length of each stretch that is not a hole."""
    end = 0
    while end < size:
        try:
            start = os.lseek(file, end, os.SEEK_DATA)
            end = min(os.lseek(file, start, os.SEEK_HOLE), size)
        except OSError as error:
            if error.errno == errno.ENXIO:  # Only a hole is left.
                return
            raise
        if start < end:
            yield start, end - start


def _sparse_map(extents: list[tuple[int, int]], size: int) -> dict[str, str]:
    """GNU tar's sparse format 0.1, in which an empty last extent marks the end."""
    return {
        SPARSE_SIZE: str(size),
        "GNU.sparse.numblocks": str(len(extents) + 1),
        "GNU.sparse.map": ",".join(f"{start},{length}" for start, length in [*extents, (size, 0)]),
    }
