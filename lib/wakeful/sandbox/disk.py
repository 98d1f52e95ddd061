"""Measures a workspace that untrusted code is changing meanwhile."""

import contextlib
import os
import stat

from wakeful.sandbox.terms import Limits

# Empty files are charged too, or they could use up the disk's inodes.
_LEAST_BYTES = 4096
_DEEPEST = 200
_UNMEASURABLE = 1 << 60
_SLACK = 1 << 20


class DiskQuota:
    """A workspace that is already too large may still be opened, so that it can be cleared."""

    def __init__(self, limits: Limits, used: int) -> None:
        self._limit = limits.disk_mb << 20
        self._ceiling = max(self._limit, used + _SLACK) if used > self._limit else self._limit

    @property
    def full(self) -> bool:
        return self._ceiling > self._limit

    def allows(self, used: int) -> bool:
        if used <= self._limit:
            self._ceiling = self._limit
        return used <= self._ceiling


def usage(workspace: str) -> int:
    """Bytes on disk. No link is followed."""
    return _folder_usage(workspace, None, 0)


def file_usage(status: os.stat_result) -> int:
    return max(status.st_blocks * 512 // max(status.st_nlink, 1), _LEAST_BYTES)


def _folder_usage(name: str, parent: int | None, depth: int) -> int:
    if depth > _DEEPEST:
        return _UNMEASURABLE
    try:
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except OSError as error:
        # A folder that cannot be listed could hide anything. One that is gone holds nothing.
        return _UNMEASURABLE if isinstance(error, PermissionError) else 0
    total = 0
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                with contextlib.suppress(FileNotFoundError):
                    status = entry.stat(follow_symlinks=False)
                    total += file_usage(status)
                    if stat.S_ISDIR(status.st_mode):
                        total += _folder_usage(entry.name, folder, depth + 1)
    except PermissionError:
        return _UNMEASURABLE
    finally:
        os.close(folder)
    return total
