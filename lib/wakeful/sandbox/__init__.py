"""Runs model-written code with no secrets, no network and no reach beyond its workspace."""

from wakeful.sandbox.files import adopt, prune, read_file, write_file
from wakeful.sandbox.kernel import Kernel
from wakeful.sandbox.sandbox import Sandbox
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
