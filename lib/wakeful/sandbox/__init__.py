"""Runs model-written code with no secrets, no network and no reach beyond its workspace."""

import importlib
from typing import TYPE_CHECKING

from wakeful.sandbox.files import adopt, prune, read_file, write_file
from wakeful.sandbox.terms import (
    CallRefused,
    CellEnded,
    CellResult,
    HostFunction,
    Limits,
    Mount,
    Parameter,
    SandboxUnavailable,
)

if TYPE_CHECKING:
    from wakeful.sandbox.kernel import Kernel
    from wakeful.sandbox.sandbox import Sandbox
else:

    def __getattr__(name: str) -> object:
        # The warden imports this package too, and has no use for the host's side.
        if name not in ("Kernel", "Sandbox"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{name.lower()}"), name)


__all__ = [
    "CallRefused",
    "CellEnded",
    "CellResult",
    "HostFunction",
    "Kernel",
    "Limits",
    "Mount",
    "Parameter",
    "Sandbox",
    "SandboxUnavailable",
    "adopt",
    "prune",
    "read_file",
    "write_file",
]
