"""The real services in the test's own event loop, with a scripted model."""

import asyncio
import importlib
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

import aiohttp
import asyncpg

from tests.processes import model, variables_for
from wakeful import Client
from wakeful.home import Home
from wakeful.journal.events import describe, kind_of
from wakeful.settings import Settings
from wakeful_cli.services import NAMES
from wakeful_protos.journal.v1.event_pb2 import Event

PATIENCE = 60


def outcome(found):
    return describe(found.state, found.reason)


def said(found):
    return [speech.text for speech in found.speech]


def last_message(request):
    return request["messages"][-1]["content"]


def context_of(request):
    """All the text that follows the system prompt."""
    return "\n".join(message["content"] or "" for message in request["messages"][1:])


async def events_of(client, kind=None, session="main"):
    return [event async for event in client.events(session) if kind in (None, kind_of(event))]


async def until(client, kind, session="main", *, count=1):
    """Wait for the session's `count`th event of this kind."""
    async with asyncio.timeout(PATIENCE), aclosing(client.watch(session)) as items:
        while count:
            item = await anext(items)
            count -= isinstance(item, Event) and kind_of(item) == kind
    return item


class Gate:
    """A scripted answer that waits until the test lets it through."""

    def __init__(self, answer):
        self.answer = answer
        self.reached = asyncio.Event()
        self._open = asyncio.Event()

    async def __call__(self, request):
        self.reached.set()
        await self._open.wait()
        return self.answer

    def open(self):
        self._open.set()


class Stack:
    def __init__(self, folder, database_url, provider, monkeypatch):
        self.home = Home(folder / "home")
        self.database_url = database_url
        self.provider = provider
        self._monkeypatch = monkeypatch
        self._services = {}
        self.client = None
        self.configure(
            {
                "database.url": database_url,
                "gateway.http_port": 0,
                "gateway.grpc_port": 0,
                **model(provider),
                "turns.drain_seconds": 0.2,
            }
        )

    def configure(self, settings):
        """By dotted key. Services that start later use them."""
        for name, value in variables_for(settings).items():
            self._monkeypatch.setenv(name, value)

    async def start(self, script=None, settings=None, *, services=NAMES):
        self.provider.script = script or self.provider.script
        self.configure(settings or {})
        self.home.create()
        self.settings = Settings.load(self.home)
        for name in services:
            running = importlib.import_module(f"wakeful_{name}.service").running
            self._services[name] = AsyncExitStack()
            await self._services[name].enter_async_context(running(self.settings))
        if self.client is None and "gateway" in services:
            self.client = Client.local(self.settings)
        return self.client

    async def stop(self, *services):
        for name in reversed(services or list(self._services)):
            await self._services.pop(name).aclose()

    async def restart_turns(self, settings=None):
        await self.stop("turns")
        await self.start(settings=settings, services=["turns"])

    async def close(self):
        if self.client:
            await self.client.close()
        await self.stop()

    async def ask(self, text, **options):
        return await self.client.submit(text, wait=True, **options)

    async def settled(self, found):
        return await self.client.get_input(found.id, wait=True)

    async def events(self, kind=None, session="main"):
        return await events_of(self.client, kind, session)

    async def until(self, kind, session="main", *, count=1):
        return await until(self.client, kind, session, count=count)

    async def workspace(self, session="main"):
        return self.home.workspaces / (await self.client.get_session(session)).workspace

    @asynccontextmanager
    async def http(self, *, signed_in=True):
        url = (await self.client.status()).http_url
        headers = {"Authorization": f"Bearer {self.settings.token}"} if signed_in else {}
        async with aiohttp.ClientSession(url, headers=headers) as session:
            yield session

    @asynccontextmanager
    async def sql(self):
        connection = await asyncpg.connect(self.database_url)
        try:
            yield connection
        finally:
            await connection.close()
