"""Finds and measures the processes below the warden, without cgroups or namespaces."""

import contextlib
import os
from collections.abc import Container, Iterator
from typing import NamedTuple

from wakeful.sandbox import disk

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Stat(NamedTuple):
    parent: int
    threads: int
    resident_bytes: int


def every_pid() -> list[int]:
    """Newest first, to catch a process that keeps forking and exiting."""
    return _ids("/proc")[::-1]


def in_sessions(sessions: Container[int]) -> Iterator[tuple[int, int]]:
    """Each process whose POSIX session is one of these, with that session's id."""
    for pid in every_pid():
        try:
            session = os.getsid(pid)
        except OSError:
            continue
        if session in sessions:
            yield pid, session


def stat(pid: int) -> Stat | None:
    try:
        fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
        return Stat(int(fields[1]), int(fields[17]), int(fields[21]) * _PAGE_BYTES)
    except (OSError, IndexError):
        return None


def measure(pids: list[int]) -> dict[int, Stat]:
    """Each process under the id of a live thread: one whose first has exited shows no memory."""
    stats = {}
    for pid in pids:
        status = stat(pid)
        if status and status.threads > 1 and status.resident_bytes == 0:
            with contextlib.suppress(OSError, IndexError):
                pid = _ids(f"/proc/{pid}/task")[-1]
                status = stat(pid)
        if status:
            stats[pid] = status
    return stats


def is_descendant(pid: int) -> bool:
    """Whether `pid` is below this process. As a subreaper, it loses no orphan."""
    ancestor = os.getpid()
    while status := stat(pid):
        if status.parent == ancestor:
            return True
        pid = status.parent
    return False


def thread_group(thread: int) -> int:
    return _field(f"/proc/{thread}/status", b"\nTgid:")


def proportional_bytes(pid: int, resident_bytes: int) -> int:
    """Memory with shared pages divided among their users. Slower to read than `stat`."""
    try:
        return _field(f"/proc/{pid}/smaps_rollup", b"\nPss:") << 10
    except (OSError, IndexError):
        return resident_bytes


def processor_clock(pid: int) -> int:
    """The clock that counts the processor time of all its threads."""
    return (~pid << 3) | 2


def deleted_file_bytes(pids: list[int]) -> int:
    """Disk held by files that are open but no longer in any folder."""
    files = {}
    for pid in pids:
        with contextlib.suppress(OSError), os.scandir(f"/proc/{pid}/fd") as entries:
            for entry in filter(_may_be_deleted, entries):
                try:
                    status = entry.stat()
                except OSError:
                    continue
                if status.st_nlink == 0:
                    files[status.st_dev, status.st_ino] = disk.file_usage(status)
    return sum(files.values())


def _may_be_deleted(descriptor: os.DirEntry[str]) -> bool:
    """Going by its name, since a question to a mount that hangs would block."""
    try:
        return os.readlink(descriptor).endswith(" (deleted)")  # noqa: PTH115
    except OSError:
        return True  # The name may be too long to read.


def tasks_on_machine() -> int:
    return int(_read("/proc/loadavg").split()[3].partition(b"/")[2])


def signal_with_group(pid: int, number: int) -> None:
    """The group too, because that also reaches a child being forked at this moment."""
    with contextlib.suppress(OSError):
        os.killpg(os.getpgid(pid), number)
    with contextlib.suppress(OSError):
        os.kill(pid, number)


def _field(path: str, label: bytes) -> int:
    return int(_read(path).partition(label)[2].split(maxsplit=1)[0])


def _read(path: str) -> bytes:
    file = os.open(path, os.O_RDONLY)
    try:
        return os.read(file, 4096)
    finally:
        os.close(file)


def _ids(folder: str) -> list[int]:
    return [int(name) for name in os.listdir(folder) if name.isdigit()]  # noqa: PTH208
