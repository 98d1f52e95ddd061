"""What the sandbox is given, and what it gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

Status = Literal["ok", "error", "timeout", "out_of_memory", "limit", "died", "ended"]


@dataclass(frozen=True)
class Limits:
    """For one kernel together with everything it starts."""

    memory_mb: int = 2048
    processes: int = 256
    disk_mb: int = 4096
    output_bytes: int = 1 << 20


@dataclass(frozen=True)
class Mount:
    """A folder or file that a kernel may use at its real path."""

    path: Path
    writable: bool = False


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    required: bool = True
    default: Any = None


@dataclass(frozen=True)
class HostFunction:
    """An async function that cells have without an import, such as `local.send`."""

    name: str
    description: str
    parameters: tuple[Parameter, ...] = ()
    replies: bool = True  # False: the kernel does not wait for an answer.
    returns_path: bool = False  # True: the cell gets the answer as a `pathlib.Path`.


class CellResult(NamedTuple):
    status: Status
    output: str
    error_type: str
    kernel_lost: bool


class SandboxUnavailable(Exception):
    """No code can be run. The message is one line: the cause and the fix."""


class CellEnded(Exception):
    """Raised by the host to stop the cell at this call. The cell cannot catch it."""


class CallRefused(Exception):
    """Raised by the host for a call it will not make, and raised again inside the cell."""
