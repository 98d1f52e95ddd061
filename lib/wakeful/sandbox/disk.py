"""Measures a workspace that untrusted code is changing meanwhile."""

import errno
import os
from pathlib import Path

from wakeful.sandbox.terms import Limits
from wakeful.sandbox.tree import walk

# Empty files are charged too, or they could use up the disk's inodes.
_LEAST_BYTES = 4096
_UNMEASURABLE = 1 << 60
_SLACK = 1 << 20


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
