"""One installation, with its own home, Postgres and sandbox, that lives for one attempt."""

import asyncio
import json
import os
import secrets
import shutil
import signal
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

import tomlkit

from wakeful import Client, restarting
from wakeful.client import LONG_CALL_SECONDS
from wakeful.errors import RefusedError, UnavailableError
from wakeful.home import Home, write_private
from wakeful.text import first_line
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.releases.v1.release_pb2 import Release, ReleaseFile
from wakeful_trials.room_settings import by_section

_START_SECONDS = 300
_STOP_SECONDS = 60
# Kills the room once standard input closes, so that no room spends on after the runner has died.
_TETHER = 'exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null & exec "$@"'
_INHERITED = ("PATH", "PYTHONPATH", "TMPDIR")


class Room:
    client: Client

    def __init__(self, folder: Path, program: Path, environment: Mapping[str, str]) -> None:
        """`environment` is all that it gets from outside, besides where programs are."""
        self.folder = folder
        self.home = Home(folder / "home")
        self._program = program
        self._log = folder / "wakeful.log"
        self._token = secrets.token_urlsafe()
        self._environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self._environment |= {"LANG": "C.UTF-8", "TZ": "UTC", "HOME": str(folder), **environment}
        self._environment["WAKEFUL_HOME"] = str(self.home.path)
        self._process: asyncio.subprocess.Process | None = None
        self._address = ""
        self._clients = AsyncExitStack()
        self.home.path.mkdir(mode=0o700, parents=True)

    def configure(self, settings: Mapping[str, Any]) -> None:
        own = {"gateway.http_port": 0, "gateway.grpc_port": 0, "gateway.token": self._token}
        sections = by_section({"turns.drain_seconds": 0.2, **settings, **own})
        write_private(self.home.config, tomlkit.dumps(sections))

    async def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _TETHER, "sh", self._program, "up", "--json"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                cwd=self.folder,
                env=self._environment,
                start_new_session=True,
                limit=1 << 24,
            )
        assert self._process.stdout
        ready = b""
        with suppress(TimeoutError):
            ready = await asyncio.wait_for(self._process.stdout.readline(), _START_SECONDS)
        if not ready:
            lines = self._log.read_text(errors="replace").splitlines() or ["It gave no reason."]
            raise UnavailableError(f"The room did not start: {first_line(lines[-1], 400)}")
        self._address = json.loads(ready)["grpc_address"]
        await self._connect()

    async def restart(self) -> None:
        """With the settings last configured."""
        await self._hang_up()
        async for _ in restarting.restart(self.home):
            pass
        await self._connect()

    async def crash(self) -> None:
        await self.stop(signal.SIGKILL)
        await self.start()

    async def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        assert process.stdin and process.stdout
        await self._hang_up()
        with suppress(ProcessLookupError, TimeoutError):
            if process.returncode is None:
                os.kill(process.pid, how)
            await asyncio.wait_for(process.stdout.read(), _STOP_SECONDS)
        process.stdin.close()
        await process.wait()

    async def release(self) -> api.GetReleaseResponse:
        reply: api.GetReleaseResponse = await self.client.call(
            "GetRelease", api.GetReleaseRequest()
        )
        return reply

    async def lay_over_behavior(self, overlays: list[Release]) -> None:
        active = await self.release()
        files: dict[str, ReleaseFile] = {
            file.path: file for release in (active.release, *overlays) for file in release.files
        }
        request = api.PublishReleaseRequest(
            files=files.values(), base_epoch=active.epoch, summary="Update the behavior"
        )
        reply = await self.client.call("PublishRelease", request, seconds=LONG_CALL_SECONDS)
        if reply.refusal:
            failed = [f"{r.name}: {r.detail[-300:]}" for r in reply.receipt.results if not r.passed]
            raise RefusedError(" ".join(["The behavior was refused.", reply.refusal, *failed[:1]]))

    async def aclose(self) -> None:
        await self.stop()
        for folder in (self.home.run, self.folder):
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def _connect(self) -> None:
        self.client = await self._clients.enter_async_context(Client(self._address, self._token))

    async def _hang_up(self) -> None:
        """A gateway that stops would wait for an open channel."""
        await self._clients.aclose()
