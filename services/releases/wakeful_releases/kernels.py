"""Kernels that see one release, read-only, and an empty scratch folder."""

import asyncio
import fcntl
import os
import re
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from wakeful.behavior import lay_out
from wakeful.errors import RefusedError
from wakeful.home import Home
from wakeful.sandbox import (
    CellResult,
    HostFunction,
    Kernel,
    Limits,
    Parameter,
    Sandbox,
    SandboxUnavailable,
)
from wakeful.sandbox.tree import remove
from wakeful_protos.releases.v1.release_pb2 import Release

FOLDER = "running-releases"
LIMITS = Limits(memory_mb=512, processes=32, disk_mb=64, output_bytes=4000)

_NEW_SECONDS = 60
_FUNCTIONS = (
    HostFunction("host.events", "The events to decide."),
    HostFunction("host.report", "Tell the host.", (Parameter("what", "dict"),), replies=False),
)


@dataclass(frozen=True)
class ReleaseKernel:
    kernel: Kernel
    folder: Path

    def relative(self, text: str) -> str:
        """With the release's files named as their author knows them."""
        return text.replace(f"{self.folder}/", "")


@contextmanager
def needing_sandbox(what: str) -> Iterator[None]:
    try:
        yield
    except SandboxUnavailable as error:
        raise RefusedError(f"{what} cannot be run. {error}") from None


def output_of(cell: CellResult) -> str:
    """Less what the sandbox tells a model about its variables."""
    return re.sub(r" Variables [a-z ;]+\.\Z", "", cell.output).strip()


class Kernels:
    """The sandbox starts with the first kernel, so it costs nothing until code must run."""

    def __init__(self, home: Home) -> None:
        self._sandbox = Sandbox(LIMITS, _FUNCTIONS, private=home.path)
        self._root = home.path.resolve() / FOLDER

    @asynccontextmanager
    async def open(self, release: Release) -> AsyncIterator[ReleaseKernel]:
        """Raises `SandboxUnavailable`."""
        async with AsyncExitStack() as stack:
            try:
                scratch = stack.enter_context(_scratch(self._root))
                await asyncio.to_thread(lay_out, release, scratch / "release")
            except OSError as error:
                raise SandboxUnavailable(
                    f"Cannot write the release under {self._root}: {error.strerror}."
                ) from error
            folder = scratch / "release"
            kernel = await self._sandbox.open_kernel(scratch / "workspace", library=[folder])
            stack.push_async_callback(kernel.close)
            yield ReleaseKernel(kernel, folder)

    async def close(self) -> None:
        await self._sandbox.close()


@contextmanager
def _scratch(root: Path) -> Iterator[Path]:
    folder = root / secrets.token_hex(8)
    folder.mkdir(parents=True)
    with _locked(folder):
        _sweep(root)
        try:
            yield folder
        finally:
            with suppress(OSError):
                remove(folder)


def _sweep(root: Path) -> None:
    """Remove what a crash left. A folder that any replica uses is locked, or about to be."""
    for folder in root.iterdir():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _NEW_SECONDS:
                with _locked(folder):
                    remove(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
