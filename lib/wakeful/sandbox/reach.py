"""What one kernel may reach beyond Python and system programs, checked before it is granted."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wakeful.sandbox.terms import Mount, SandboxUnavailable

_SYSTEM_STATE = (Path("/proc"), Path("/sys"), Path("/dev"))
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
    real_workspace, private = _real(workspace), _real(private)
    changeable = [real_workspace, *(_real(mount.path) for mount in mounts if mount.writable)]
    readable: list[str] = []
    writable: list[str] = []
    imports: list[str] = []
    for mount in mounts:
        real = _mount(mount, private, changeable)
        (writable if mount.writable else readable).append(str(real))
    for folder in library:
        if own := _within_workspace(folder, workspace):
            imports.append(str(own))
        else:
            imports.append(str(_library(folder, private, changeable)))
            readable.append(imports[-1])
        if os.pathsep in imports[-1]:
            raise SandboxUnavailable(
                f"The library {folder} cannot be on PYTHONPATH; move it to a path without a colon."
            )
    return Reach(str(real_workspace), readable, writable, imports)


def _mount(mount: Mount, private: Path, changeable: list[Path]) -> Path:
    real = _real(mount.path)
    if _overlap(real, private):
        fault = f"would expose the Wakeful home {private}; mount a folder apart from it"
    elif any(map(real.is_relative_to, _SYSTEM_STATE)):
        fault = "would expose processes or devices; mount ordinary files only"
    elif mount.writable and any(_overlap(real, _real(code)) for code in _OWN_CODE):
        fault = "would let a cell change the code that Wakeful runs; mount it read-only"
    else:
        return _existing("mount", mount.path, changeable)
    raise SandboxUnavailable(f"The mount {mount.path} {fault}.")


def _library(folder: Path, private: Path, changeable: list[Path]) -> Path:
    real = _real(folder)
    if private.is_relative_to(real) or changeable[0].is_relative_to(real):
        raise SandboxUnavailable(
            f"The library {folder} holds the Wakeful home or workspaces; give it its own folder."
        )
    return _existing("library", folder, changeable)


def _existing(kind: str, path: Path, changeable: list[Path]) -> Path:
    # A kernel could put a link on the way, and so choose what the next kernel is granted.
    for parent in map(_real, [*path.absolute().parents, _real(path).parent]):
        if holder := next(filter(parent.is_relative_to, changeable), None):
            raise SandboxUnavailable(
                f"The {kind} {path} lies inside {holder}, which is writable; list only one of them."
            )
    if not path.exists():
        raise SandboxUnavailable(f"The {kind} {path} does not exist; create it or remove it.")
    return _real(path)


def _within_workspace(folder: Path, workspace: Path) -> Path | None:
    """By name alone: where its links lead is the kernel's to choose."""
    folder = Path(os.path.normpath(folder.absolute()))
    for top in (workspace.absolute(), _real(workspace)):
        if folder.is_relative_to(top):
            return _real(workspace) / folder.relative_to(top)
    return None


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
