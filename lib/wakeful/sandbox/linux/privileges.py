"""Gives up root, for the warden and so for everything below it."""

import os
from pathlib import Path

from wakeful.sandbox.reach import Reach
from wakeful.sandbox.terms import SandboxUnavailable
from wakeful.sandbox.tree import walk
from wakeful_runtime.privileges import (
    CAP_DAC_OVERRIDE,
    CAP_DAC_READ_SEARCH,
    CAP_FOWNER,
    forbid_new_privileges,
    held_capabilities,
    keep_capabilities,
    leave_root,
)

# In no range that distributions or systemd hand out, and low enough for rootless containers.
_KERNEL_UID = 60917
_TO_READ = CAP_DAC_READ_SEARCH | CAP_DAC_OVERRIDE
_TO_WRITE = CAP_DAC_OVERRIDE | CAP_FOWNER


def kernel_uid() -> int | None:
    """The user that kernels run as, or None where this process cannot become another."""
    if os.geteuid() != 0:
        return None
    read, write = os.pipe()
    try:
        os.fchown(read, _KERNEL_UID, _KERNEL_UID)
    except OSError:
        return None
    finally:
        os.close(read)
        os.close(write)
    return _KERNEL_UID


def hand_over_if_quick(workspace: str, uid: int) -> bool:
    """Return False, having done nothing, for a workspace that needs `hand_over`."""
    if os.lstat(workspace).st_uid != uid:
        with os.scandir(workspace) as entries:
            if any(entries):
                return False
        os.chown(workspace, uid, uid, follow_symlinks=False)
    return True


def hand_over(workspace: Path, uid: int) -> None:
    """Give a new or restored workspace to the kernels' user."""
    if workspace.stat().st_uid == uid:
        return
    for entry in walk(workspace):
        # The workspace itself goes last, since its owner says that the job is done.
        if entry.leaving or not entry.is_folder:
            os.chown(entry.name, uid, uid, dir_fd=entry.parent, follow_symlinks=False)


def drop(uid: int | None) -> None:
    if uid is None:
        forbid_new_privileges()
        keep_capabilities(0)
    else:
        leave_root(uid, uid, held_capabilities() & (_TO_READ | _TO_WRITE))


def for_kernel(reach: Reach, held: int) -> int:
    """The capabilities that a kernel keeps. Landlock still decides what it opens.

    Python, the workspace or a mount may be open to root alone. Only the broker needs CAP_FOWNER.
    """
    if reach.writable or not held & CAP_DAC_READ_SEARCH:  # Docker grants only the broader.
        return held & _TO_READ
    return CAP_DAC_READ_SEARCH


def check_mounts(reach: Reach, uid: int | None) -> None:
    """Refuse what root could use, but a kernel of another user could not."""
    if uid is None:
        return
    held = held_capabilities()
    if reach.writable and held & _TO_WRITE != _TO_WRITE:
        raise SandboxUnavailable(
            f"The mount {reach.writable[0]} cannot be made writable by a root that lacks "
            "CAP_DAC_OVERRIDE or CAP_FOWNER; run Wakeful as the user who owns it."
        )
    if reach.readable and not held & _TO_READ:
        raise SandboxUnavailable(
            f"{reach.readable[0]} cannot be shared by a root that lacks CAP_DAC_READ_SEARCH; "
            "run Wakeful as the user who owns it."
        )
