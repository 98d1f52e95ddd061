"""What one kernel may reach beyond Python and system programs, checked before it is granted.

Paths are handled as text here: with pathlib these checks cost more than the rest of an opening.
"""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import realpath
from pathlib import Path

from wakeful.sandbox.terms import Mount, SandboxUnavailable

_SYSTEM_STATE = ("/proc", "/sys", "/dev")
_OWN_CODE = (
    Path(__file__).parents[2],
    *(Path(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in ("bin", "lib")),
)


@dataclass(frozen=True)
class Reach:
    """Real paths. `library` is for imports, and grants nothing by itself."""

    workspace: str
    readable: list[str]
    writable: list[str]
    library: list[str]


def checked(
    workspace: Path, mounts: Sequence[Mount], library: Sequence[Path], private: Path
) -> Reach:
    reach, real_private = Reach(realpath(workspace), [], [], []), realpath(private)
    changeable = [reach.workspace, *(realpath(mount.path) for mount in mounts if mount.writable)]
    for mount in mounts:
        real = _mount(mount, real_private, changeable)
        (reach.writable if mount.writable else reach.readable).append(real)
    for folder in library:
        imported = _within_workspace(folder, workspace, reach.workspace)
        if imported is None:
            imported = _library(folder, real_private, changeable)
            reach.readable.append(imported)
        if os.pathsep in imported:
            raise SandboxUnavailable(
                f"The library {folder} cannot be on PYTHONPATH; move it to a path without a colon."
            )
        reach.library.append(imported)
    return reach


def _within(path: str, folder: str) -> bool:
    """Whether one normalised path is the other, or lies below it."""
    return path == folder or path.startswith(f"{folder.rstrip('/')}/")


def _mount(mount: Mount, private: str, changeable: list[str]) -> str:
    real = realpath(mount.path)
    if _overlap(real, private):
        fault = f"would expose the Wakeful home {private}; mount a folder apart from it"
    elif any(_within(real, state) for state in _SYSTEM_STATE):
        fault = "would expose processes or devices; mount ordinary files only"
    elif mount.writable and any(_overlap(real, realpath(code)) for code in _OWN_CODE):
        fault = "would let a cell change the code that Wakeful runs; mount it read-only"
    else:
        _require_fixed("mount", mount.path, real, changeable)
        return real
    raise SandboxUnavailable(f"The mount {mount.path} {fault}.")


def _library(folder: Path, private: str, changeable: list[str]) -> str:
    real = realpath(folder)
    if _within(private, real) or _within(changeable[0], real):
        raise SandboxUnavailable(
            f"The library {folder} holds the Wakeful home or workspaces; give it its own folder."
        )
    _require_fixed("library", folder, real, changeable)
    return real


def _require_fixed(kind: str, path: Path, real: str, changeable: list[str]) -> None:
    """A kernel could put a link on the way, and so choose what the next kernel is granted."""
    parents = [real.rpartition("/")[0]]
    if str(path) != real:
        parents += map(realpath, path.absolute().parents)
    for holder in changeable:
        if any(_within(parent, holder) for parent in parents):
            raise SandboxUnavailable(
                f"The {kind} {path} lies inside {holder}, which is writable; list only one of them."
            )
    if not path.exists():
        raise SandboxUnavailable(f"The {kind} {path} does not exist; create it or remove it.")


def _within_workspace(folder: Path, workspace: Path, real_workspace: str) -> str | None:
    """By name alone: where its links lead is the kernel's to choose."""
    name = os.path.normpath(folder.absolute())
    for top in (str(workspace.absolute()), real_workspace):
        if _within(name, top):
            return real_workspace + name.removeprefix(top)
    return None


def _overlap(one: str, other: str) -> bool:
    return _within(one, other) or _within(other, one)
