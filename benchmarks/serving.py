"""Servers in processes of their own. Each prints one line once it is ready."""

import asyncio
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from aiohttp import web


async def serve(app: web.Application) -> None:
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    await asyncio.Event().wait()


@contextmanager
def started(command: list[str], environment: dict[str, str] | None = None) -> Iterator[str]:
    """Gives that line."""
    with (
        tempfile.NamedTemporaryFile("r") as log,
        subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            assert process.stdout
            if not (line := process.stdout.readline().strip()):
                log.seek(0)
                sys.exit(log.read())
            yield line
        finally:
            process.terminate()


def served(module: str, *arguments: str) -> AbstractContextManager[str]:
    """Gives the URL of one of this package's servers."""
    return started([sys.executable, "-m", f"benchmarks.{module}", *arguments])
