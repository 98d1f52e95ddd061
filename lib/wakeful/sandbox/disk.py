"""Measures a workspace that untrusted code is changing meanwhile."""

import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from wakeful.sandbox.terms import Limits
from wakeful.sandbox.tree import FOLDER_FLAGS, walk

# Empty files are charged too, or they could use up the disk's inodes.
_LEAST_BYTES = 4096
_UNMEASURABLE = 1 << 60
_SLACK = 1 << 20
_FEW_ENTRIES = 32


class DiskQuota:
    """A workspace that is already too large may still be opened, so that it can be cleared."""

    def __init__(self, limits: Limits, used: int) -> None:
        self._limit = limits.disk_mb << 20
        self._ceiling = used + _SLACK if used > self._limit else self._limit

    @property
    def full(self) -> bool:
        return self._ceiling > self._limit

    def allows(self, used: int) -> bool:
        if used <= self._limit:
            self._ceiling = self._limit
        return used <= self._ceiling


def usage_if_small(workspace: str) -> int | None:
    """`usage` of a workspace that is too small to be worth a thread, or else None."""
    try:
        return _small_usage(workspace, None, iter(range(_FEW_ENTRIES)))
    except (OSError, StopIteration):
        return None


def _small_usage(name: str, parent: int | None, allowance: Iterator[int]) -> int:
    used = 0
    folder = os.open(name, FOLDER_FLAGS, dir_fd=parent)
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                next(allowance)
                status = entry.stat(follow_symlinks=False)
                used += file_usage(status)
                if stat.S_ISDIR(status.st_mode):
                    used += _small_usage(entry.name, folder, allowance)
    finally:
        os.close(folder)
    return used


def usage(workspace: str) -> int:
    """Bytes on disk. No link is followed."""
    try:
        entries = walk(Path(workspace), on_error=_unless_replaced)
        return sum(
            file_usage(entry.status)
            for entry in entries
            if entry.cursor.names and not entry.leaving
        )
    except FileNotFoundError:
        return 0
    except OSError:
        return _UNMEASURABLE


def _unless_replaced(_: str, error: OSError) -> None:
    if error.errno not in (errno.ENOTDIR, errno.ELOOP):
        raise error


def file_usage(status: os.stat_result) -> int:
    return max(status.st_blocks * 512 // max(status.st_nlink, 1), _LEAST_BYTES)
