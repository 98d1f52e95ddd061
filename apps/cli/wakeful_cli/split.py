"""A service in a process of its own, as `up --split` runs it. Both ends are here.

Parent and child share a socket. The parent writes one line to it: the config that it loaded, which
may no longer be the one on disk. The child answers with one line: empty once it is ready, or else
why it cannot start. When the socket closes, each knows that the other is gone.
"""

import asyncio
import json
import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from wakeful import telemetry
from wakeful.config_file import ConfigFile
from wakeful.errors import UnavailableError, WakefulError
from wakeful.home import Home
from wakeful.settings import Settings
from wakeful_cli import services
from wakeful_cli.main import collect_rarely
from wakeful_cli.signals import run_until_stopped

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 10
_EXIT_SECONDS = 30  # Beyond the time to drain.


@asynccontextmanager
async def in_own_process(name: str, settings: Settings) -> AsyncIterator[None]:
    """As `services.in_this_process`, and started again whenever it dies."""
    child = _Child(name, settings)
    try:
        await child.start()
        keeper = asyncio.create_task(child.keep_running())
        try:
            yield
        finally:
            keeper.cancel()
            await asyncio.wait([keeper])
    finally:
        await child.stop()


class _Child:
    def __init__(self, name: str, settings: Settings) -> None:
        self._name = name
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None

    async def start(self) -> None:
        ours, theirs = socket.socketpair()
        self._reader, self._writer = await asyncio.open_unix_connection(sock=ours)
        with theirs:
            # Not asyncio's subprocess: uvloop forks, which gRPC's threads do not survive.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._name, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Out of Ctrl-C's reach, so that they stop in order.
            )
        loaded = [self._settings.file.text, self._settings.kept_ports]
        self._writer.write(json.dumps(loaded).encode() + b"\n")
        line = await self._reader.readline()
        if line != b"\n":
            cause = line.decode().strip()
            raise UnavailableError(cause or f"The {self._name} service ended while starting.")

    async def keep_running(self) -> None:
        while True:
            await self._reader.read()
            log.warning("The %s service ended. Starting it again.", self._name)
            await self._start_again()
            log.info("The %s service is running again.", self._name)

    async def _start_again(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            await self.stop()
            await asyncio.sleep(pause)
            try:
                return await self.start()
            except (WakefulError, OSError) as error:
                log.error("The %s service did not start: %s", self._name, error)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    async def stop(self) -> None:
        if self._process is None:
            return
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            seconds = self._settings.turns.drain_seconds + _EXIT_SECONDS
            await asyncio.to_thread(self._process.wait, seconds)
        self._process.kill()
        self._process.wait()
        self._writer.close()


def _end_with(parent: socket.socket) -> None:
    with suppress(OSError):
        parent.recv(1)
    os._exit(1)


def _be_child(name: str, parent: socket.socket) -> None:
    collect_rarely()
    parent.set_inheritable(False)
    with parent.makefile() as lines:
        config, ports = json.loads(lines.readline())
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()

    async def announce() -> None:
        parent.sendall(b"\n")

    try:
        home = Home.find()
        settings = Settings.from_file(home, ConfigFile(home.config, config)).keeping_ports(ports)
        telemetry.configure_logging(settings)
        run_until_stopped([services.in_this_process(name, settings)], announce)
    except WakefulError as error:
        parent.sendall(f"{error}\n".encode(errors="replace"))
        sys.exit(1)


if __name__ == "__main__":
    _be_child(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
