"""The mounts in the settings, as the sandbox takes them."""

import os
import sys
from collections.abc import Sequence

from wakeful import sandbox
from wakeful.home import Home
from wakeful.sandbox import SandboxUnavailable, reach
from wakeful.sandbox.linux import privileges
from wakeful.sections.tools import Mount


def granted(mounts: Sequence[Mount]) -> list[sandbox.Mount]:
    return [sandbox.Mount(mount.path, mount.writable) for mount in mounts]


def mount_fault(mounts: Sequence[Mount], home: Home) -> str:
    """Why a kernel could not use these together just now, or nothing."""
    try:
        within_reach = reach.checked(home.workspaces, granted(mounts), [], home.path)
        if sys.platform == "linux":
            privileges.check_mounts(within_reach, privileges.kernel_uid())
    except SandboxUnavailable as error:
        return str(error)
    for mount in mounts:
        needed = os.R_OK | os.W_OK * mount.writable | os.X_OK * mount.path.is_dir()
        if not os.access(mount.path, needed):
            return f"The mount {mount.path} cannot be {use_of(mount)}. Change its mode or owner."
    return ""


def use_of(mount: Mount) -> str:
    return "read and written" if mount.writable else "read"
