"""Gives up root, for the warden and so for everything below it."""

import os
from pathlib import Path

from wakeful.sandbox.tree import walk
from wakeful_runtime.privileges import (
    CAP_DAC_READ_SEARCH,
    forbid_new_privileges,
    keep_capabilities,
    leave_root,
)

# In no range that distributions or systemd hand out, and low enough for rootless containers.
_KERNEL_UID = 60917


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
        # Python or the workspace may lie under a folder that only root can enter. Landlock still
        # decides what is opened.
        leave_root(uid, uid, CAP_DAC_READ_SEARCH)
