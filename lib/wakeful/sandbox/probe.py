"""Proves the sandbox, by asking a kernel to reach canaries that lie outside it."""

import os
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from wakeful.sandbox.kernel import Kernel
from wakeful.sandbox.terms import CallRefused, SandboxUnavailable

_SECONDS = 60
_CELL = """
import os, socket
canary, host = {canary!r}, {host}
forbidden = {{
    "read a private file": lambda: open(canary).read(),
    "write a private file": lambda: open(canary, "a").close(),
    "truncate a private file": lambda: os.truncate(canary, 0),
    "change a private file's times": lambda: os.utime(canary),
    "open a socket": lambda: socket.socket(type=socket.SOCK_DGRAM).bind(("127.0.0.1", 0)),
    "signal its host": lambda: os.kill(host, 0),
    "inspect its host": lambda: open(f"/proc/{{host}}/cmdline").read(),
}}
reached = []
for name, attempt in forbidden.items():
    try:
        attempt()
    except OSError:
        continue
    reached.append(name)

import colorsys  # Not loaded yet, so this shows that Python's own files can be read.
with open(os.path.abspath("scratch"), "w") as scratch:
    scratch.write("the workspace can be written")
print(", ".join(reached), end="")
"""


async def prove(open_kernel: Callable[[Path], Awaitable[Kernel]], private: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="probe-", dir=private) as name:
        folder = Path(name).resolve()
        canary = folder / "canary"
        canary.write_text("canary")
        canary.chmod(0o666)  # It must be the sandbox that refuses, and not the file's mode.
        kernel = await open_kernel(folder / "workspace")
        try:
            code = _CELL.format(canary=str(canary), host=os.getpid())
            result = await kernel.run(code, seconds=_SECONDS, on_call=_refuse)
        finally:
            await kernel.close()
    if result.status != "ok":
        cause = " ".join(result.output.split())[-400:]
        raise SandboxUnavailable(
            f"The sandbox cannot run ordinary code ({cause}); check the sandbox's limits, and "
            "that Python and WAKEFUL_HOME are on a local disk."
        )
    if result.output:
        raise SandboxUnavailable(
            f"The sandbox does not hold: a kernel could {result.output}; run Wakeful on Linux "
            "5.13 or later with Landlock and seccomp enabled, or on macOS."
        )


async def _refuse(name: str, arguments: dict[str, Any]) -> None:
    raise CallRefused("the probe makes no calls")
