"""Real `wakeful` processes on a home of the test's own.

    async with Installation(tmp_path, model(provider)) as wakeful:
        launcher = await wakeful.up(split=True, settings={"turns.max_steps": 3})
        result = await wakeful.run("send", "hello")
        await launcher.kill()

Leaving the block stops all that was started.
"""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from wakeful import Client
from wakeful.home import Home, write_private
from wakeful.settings import Settings

PROGRAM = Path(sys.executable).with_name("wakeful")
PATIENCE = 90


def model(provider):
    """The settings that route to a `FakeProvider`."""
    return {"model.base_url": provider.base_url, "model.name": "scripted"}


def variables_for(settings):
    """The environment that gives these settings, which are by dotted key."""
    return {f"WAKEFUL_{k.upper().replace('.', '__')}": str(v) for k, v in settings.items()}


async def eventually(condition):
    """For what sends no signal, such as the end of another process's child."""
    async with asyncio.timeout(PATIENCE):
        while not (value := condition()):
            await asyncio.sleep(0.02)
    return value


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def all_ended(processes):
    await eventually(lambda: not any(map(alive, processes)))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def assert_refused(result, *words):
    """It failed with one line that holds these words."""
    assert result.code != 0
    assert result.out == ""
    assert len(result.err.splitlines()) == 1, result.err
    assert all(word in result.err for word in words), result.err


class Process:
    """A `wakeful` command in the background, leading a process group as a shell's job does."""

    def __init__(self, command, environment, files, stdin=b""):
        self._out, self._err = files.with_suffix(".out"), files.with_suffix(".err")
        files.with_suffix(".in").write_bytes(stdin)
        with (
            files.with_suffix(".in").open("rb") as given,
            self._out.open("wb") as out,
            self._err.open("wb") as err,
        ):
            self._process = subprocess.Popen(
                command,
                env=environment,
                cwd=files.parent,
                stdin=given,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        self.pid = self._process.pid

    @property
    def out(self):
        return self._out.read_bytes().decode(errors="replace")

    @property
    def err(self):
        return self._err.read_bytes().decode(errors="replace")

    @property
    def running(self):
        return self._process.poll() is None

    @property
    def status(self):
        """What it printed once ready, if it was started with `--json`."""
        return json.loads(self.out.splitlines()[0])

    async def printed(self, text):
        await eventually(lambda: text in self.out or not self.running)
        assert text in self.out, f"It ended first:\n{self.out}{self.err}"
        return self

    def descendants(self):
        try:
            return psutil.Process(self.pid).children(recursive=True) if self.running else []
        except psutil.NoSuchProcess:
            return []

    def service_pid(self, name):
        """The present child of `up --split` for this service. None while it is being replaced."""
        for child in psutil.Process(self.pid).children():
            with suppress(psutil.NoSuchProcess):
                if child.cmdline()[-3:-1] == ["wakeful_cli.split", name]:
                    return child.pid
        return None

    async def result(self):
        await eventually(lambda: not self.running)
        return Result(self._process.returncode, self.out, self.err)

    async def stop(self):
        self._process.terminate()
        return await self.result()

    async def interrupt(self):
        """Ctrl-C, which a terminal sends to the whole group."""
        os.killpg(self.pid, signal.SIGINT)
        return await self.result()

    async def kill(self):
        self._process.kill()
        return await self.result()


class Installation:
    """`settings` are by dotted key. Both ports are 0 unless they say otherwise."""

    def __init__(self, folder, settings=None, *, program=PROGRAM):
        self.home = Home(folder / "home")
        self.settings = {"gateway.http_port": 0, "gateway.grpc_port": 0, **(settings or {})}
        self.program = program
        self._files = folder / "output"
        self._files.mkdir(parents=True)
        self._started = []

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exception):
        left = [child for process in self._started for child in process.descendants()]
        for process in reversed(self._started):
            await process.kill()
            print(process.err, end="", file=sys.stderr)  # pytest shows it if the test failed.
        await all_ended(left)

    def environment(self, settings=None):
        variables = variables_for({**self.settings, **(settings or {})})
        return {**os.environ, "WAKEFUL_HOME": str(self.home.path), **variables}

    def write_config(self, settings):
        """Replaces `wakeful.toml`. A key that is also in `self.settings` loses to it."""
        self.home.path.mkdir(mode=0o700, exist_ok=True)
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
        write_private(self.home.config, "".join(lines))

    def start(self, *arguments, settings=None, stdin=b""):
        """Starts any command, and does not wait for it."""
        files = self._files / str(len(self._started))
        process = Process([self.program, *arguments], self.environment(settings), files, stdin)
        self._started.append(process)
        return process

    async def run(self, *arguments, settings=None, stdin=b""):
        return await self.start(*arguments, settings=settings, stdin=stdin).result()

    async def up(self, *, split=False, settings=None):
        """Returns once it is ready."""
        options = ["--split"] if split else []
        return await self.start("up", "--json", *options, settings=settings).printed("\n")

    async def serve(self, name, *, settings=None):
        """Returns once it is ready."""
        return await self.start("serve", name, "--json", settings=settings).printed("\n")

    def client(self):
        return Client.local(Settings.load(self.home))

    def postgres_pid(self):
        """The embedded server's present pid. None while it is being replaced."""
        with suppress(FileNotFoundError, IndexError, psutil.NoSuchProcess):
            pid = int((self.home.path / "postgres/postmaster.pid").read_text().split()[0])
            if alive(process := psutil.Process(pid)) and process.name() == "postgres":
                return pid
        return None
