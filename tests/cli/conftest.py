import asyncio

import pytest

from tests.fakes.provider import FakeProvider, cells, error, prose, reply
from tests.processes import Installation, model


class Script:
    """A model that does what the newest `@verb` says, until it is `mended`."""

    def __init__(self):
        self.mended = False
        self.release = asyncio.Event()

    async def __call__(self, request):
        said = [m["content"] for m in request["messages"] if m["role"] == "user"]
        newest = next((text for text in reversed(said) if "@" in text), "@say")
        verb, _, rest = newest.rpartition("@")[2].strip().partition(" ")
        after_cell = request["messages"][-1]["role"] == "tool"
        if verb == "slow":
            await self.release.wait()
        if self.mended:
            return reply("mended")
        if verb == "mumble":
            return prose("a private thought")
        if verb == "loop" or (verb == "work-then-break" and not after_cell):
            return cells("print(1)")
        if verb in ("break", "work-then-break"):
            return error(503, "The model is down.")
        return reply(rest or "done")


@pytest.fixture
async def provider():
    async with FakeProvider(Script()) as provider:
        yield provider


@pytest.fixture
async def wakeful(tmp_path, provider, database_url):
    """An installation that is not yet running, on the tests' Postgres."""
    settings = {**model(provider), "model.tries": 1, "database.url": database_url}
    async with Installation(tmp_path, settings) as installation:
        yield installation


@pytest.fixture
async def embedded(tmp_path, provider):
    """An installation that is not yet running, with its own Postgres."""
    async with Installation(tmp_path, model(provider)) as installation:
        yield installation
