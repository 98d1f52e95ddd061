"""Opens kernels, once the canary probe has shown that they are confined."""

import asyncio
import contextlib
import os
import resource
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from wakeful.sandbox import probe, reach
from wakeful.sandbox.channel import Channel
from wakeful.sandbox.kernel import Kernel
from wakeful.sandbox.launcher import Launcher, Plan
from wakeful.sandbox.linux.launcher import LinuxLauncher
from wakeful.sandbox.macos import MacLauncher
from wakeful.sandbox.terms import HostFunction, Limits, Mount, SandboxUnavailable

_NATIVE: Callable[[Plan], Launcher] = MacLauncher if sys.platform == "darwin" else LinuxLauncher
# Descriptors in transit count against a per-user limit, so a burst of opens takes turns.
_OPENING_AT_ONCE = 16


class Sandbox:
    def __init__(
        self,
        limits: Limits,
        functions: Sequence[HostFunction],
        *,
        private: Path,
        launcher: Callable[[Plan], Launcher] = _NATIVE,
    ) -> None:
        """`private` holds secrets and workspaces: a kernel reads only its own part of it."""
        self._limits = limits
        self._functions = {function.name: function for function in functions}
        self._private = private
        self._launcher = launcher(Plan(limits, [asdict(each) for each in functions], private))
        self._proven = False
        self._proving = asyncio.Lock()
        self._opening = asyncio.Semaphore(_OPENING_AT_ONCE)

    async def start(self) -> None:
        """Run the canary probe, or raise SandboxUnavailable. It may be tried again."""
        async with self._proving:
            if self._proven:
                return
            _allow_many_descriptors()
            try:
                with _unavailable_on_error():
                    self._private.mkdir(mode=0o700, parents=True, exist_ok=True)
                    await probe.prove(self._open, self._private)
            except BaseException:
                await self._launcher.close()
                raise
            self._proven = True

    async def open_kernel(
        self, workspace: Path, *, mounts: Sequence[Mount] = (), library: Sequence[Path] = ()
    ) -> Kernel:
        """`library` folders are for imports. One inside the workspace need not exist yet."""
        if not self._proven:
            await self.start()
        async with self._opening:
            with _unavailable_on_error():
                return await self._open(workspace, mounts, library)

    async def close(self) -> None:
        await self._launcher.close()

    async def _open(
        self, workspace: Path, mounts: Sequence[Mount] = (), library: Sequence[Path] = ()
    ) -> Kernel:
        granted = reach.checked(workspace, mounts, library, self._private)
        workspace.mkdir(parents=True, exist_ok=True)
        workspace.chmod(0o700)  # An earlier kernel may have locked itself out.
        near, far = socket.socketpair()
        with far, contextlib.ExitStack() as on_failure:
            on_failure.callback(near.close)
            output, far_output = os.pipe()
            on_failure.callback(os.close, output)
            try:
                process = await self._launcher.launch(granted, far.fileno(), far_output)
            finally:
                os.close(far_output)
            on_failure.callback(process.end)
            _, channel = await asyncio.get_running_loop().create_unix_connection(Channel, sock=near)
            on_failure.pop_all()
        return Kernel(process, channel, output, self._limits, self._functions, granted.library)


@contextlib.contextmanager
def _unavailable_on_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SandboxUnavailable(
            f"A kernel could not be opened ({error}); check that WAKEFUL_HOME can be written, and "
            "that the machine has disk, memory and file descriptors to spare."
        ) from error


def _allow_many_descriptors() -> None:
    """Each kernel takes two, and the usual soft limit is 1,024."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):  # macOS reports a hard limit that it will not grant.
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
