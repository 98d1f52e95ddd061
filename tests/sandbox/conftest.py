import asyncio
import contextlib
import functools
import secrets
import textwrap

import psutil
import pytest
import uvloop

from wakeful.sandbox import HostFunction, Limits, Parameter, Sandbox
from wakeful.sandbox.linux.launcher import LinuxLauncher

PATIENCE = 60
FUNCTIONS = (
    HostFunction(
        "local.send",
        "Speak to the user.",
        (Parameter("text", "str"), Parameter("loud", "bool", required=False, default=False)),
    ),
    HostFunction("runtime.wait", "End the turn.", replies=False),
)


class Session:
    """Runs cells as a turn does, opening a new kernel when the last one is gone."""

    def __init__(self, sandbox, workspace):
        self.sandbox = sandbox
        self.workspace = workspace
        self.kernel = None
        self.calls = []
        self.reach = {}

    async def record(self, name, arguments):
        self.calls.append((name, arguments))
        return len(self.calls)

    async def run(self, code, seconds=PATIENCE, on_call=None):
        if self.kernel is None or not self.kernel.alive:
            self.kernel = await self.sandbox.open_kernel(self.workspace, **self.reach)
        code = textwrap.dedent(code)
        return await self.kernel.run(code, seconds=seconds, on_call=on_call or self.record)

    async def output(self, code):
        result = await self.run(code)
        assert result.status == "ok", result.output
        return result.output.strip()


def pytest_asyncio_loop_factories():
    return {"uvloop": uvloop.new_event_loop}


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "home"
    home.mkdir(mode=0o700)
    return home


@pytest.fixture
def secret():
    return secrets.token_hex(16)


@pytest.fixture
async def open_session(home):
    async with contextlib.AsyncExitStack() as stack:

        async def open_session(*, abi=None, private=home, launcher=None, **limits):
            options = {"launcher": launcher} if launcher else {}
            if abi:
                options["launcher"] = functools.partial(LinuxLauncher, max_landlock_abi=abi)
            sandbox = Sandbox(Limits(**limits), FUNCTIONS, private=private, **options)
            stack.push_async_callback(sandbox.close)
            await sandbox.start()
            return Session(sandbox, private / "workspaces" / "main")

        yield open_session


@pytest.fixture
async def session(open_session):
    return await open_session()


@pytest.fixture
def neighbour(home):
    """Another session of the same sandbox."""
    return lambda session, name="other": Session(session.sandbox, home / "workspaces" / name)


@pytest.fixture
def eventually():
    """Waits for something that another process does, and of which no signal reaches the test."""

    async def eventually(condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await asyncio.sleep(0.02)

    return eventually


@pytest.fixture
def gone():
    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return gone
