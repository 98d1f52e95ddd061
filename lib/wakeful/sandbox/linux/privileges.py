"""Gives up root, for the warden and so for everything below it."""

import os
import struct
from pathlib import Path

from wakeful_runtime.template import call_libc, forbid_new_privileges

# In no range that distributions or systemd hand out, and low enough for rootless containers.
_KERNEL_UID = 60917

_PR_SET_SECUREBITS = 28
_PR_CAP_AMBIENT = 47
_PR_CAP_AMBIENT_RAISE = 2
# Without this, setuid() would drop the kept capability, and access() would ignore it.
_SECBIT_NO_SETUID_FIXUP = 4
_CAPABILITY_VERSION = 0x20080522
_CAP_DAC_OVERRIDE = 1
_CAP_DAC_READ_SEARCH = 2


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
    for _, folders, files, parent in os.fwalk(workspace):
        for name in folders + files:
            os.chown(name, uid, uid, dir_fd=parent, follow_symlinks=False)
    os.chown(workspace, uid, uid)


def drop(uid: int | None) -> None:
    forbid_new_privileges()
    if uid is None:
        _keep_capabilities(0)
        return
    call_libc("prctl", _PR_SET_SECUREBITS, _SECBIT_NO_SETUID_FIXUP, 0, 0, 0)
    os.setgroups([])
    os.setresgid(uid, uid, uid)
    os.setresuid(uid, uid, uid)
    # Python or the workspace may lie under a folder that only root can enter. Landlock still
    # decides what is opened. Docker grants only the broader of the two capabilities.
    capability = _CAP_DAC_READ_SEARCH
    try:
        _keep_capabilities(1 << capability)
    except PermissionError:
        capability = _CAP_DAC_OVERRIDE
        _keep_capabilities(1 << capability)
    call_libc("prctl", _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, capability, 0, 0)


def _keep_capabilities(mask: int) -> None:
    header = struct.pack("Ii", _CAPABILITY_VERSION, 0)
    call_libc("capset", header, struct.pack("6I", mask, mask, mask, 0, 0, 0))
