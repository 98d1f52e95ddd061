"""Runs model-written code with no secrets, no network and no reach beyond its workspace."""

from wakeful.sandbox.kernel import Kernel
from wakeful.sandbox.sandbox import Sandbox
from wakeful.sandbox.terms import (
    CallRefused,
    CellResult,
    HostFunction,
    Limits,
    Parameter,
    SandboxUnavailable,
)

__all__ = [
    "CallRefused",
    "CellResult",
    "HostFunction",
    "Kernel",
    "Limits",
    "Parameter",
    "Sandbox",
    "SandboxUnavailable",
]
