"""A scripted site on loopback that records what it receives, and a way to call the web tools."""

import asyncio
import ssl
from collections.abc import Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web

from wakeful.links import is_listed
from wakeful.sections.tools import PackagesSettings, WebSettings
from wakeful_turns.tools.declaring import Permit, Scope
from wakeful_turns.tools.web import web_tools


@dataclass(frozen=True)
class Received:
    method: str
    # The path and query, exactly as they were sent.
    target: str
    headers: Mapping[str, str]
    body: bytes


class Site:
    """Each way of scripting a path returns its URL. Any other path is a 404."""

    def __init__(self, scheme):
        self.scheme = scheme
        self.port = 0
        self.requests = []
        self.arrived = asyncio.Event()
        # Lets the paths that hang answer.
        self.release = asyncio.Event()
        self._handlers = {}

    @property
    def host(self):
        """As `web.allow_hosts` takes it."""
        return f"127.0.0.1:{self.port}"

    def url(self, path="/", host="127.0.0.1"):
        return f"{self.scheme}://{host}:{self.port}{path}"

    def on(self, path, handler):
        self._handlers[path] = handler
        return self.url(path)

    def page(self, path, body, content_type="text/html", status=200, headers=None):
        data = body.encode() if isinstance(body, str) else body

        async def answer(request):
            all_headers = {"Content-Type": content_type, **(headers or {})}
            return web.Response(body=data, status=status, headers=all_headers)

        return self.on(path, answer)

    def redirect(self, path, location, status=302):
        return self.page(path, "", status=status, headers={"Location": location})

    def hang(self, path):
        async def answer(request):
            await self.release.wait()
            return web.Response(text="late")

        return self.on(path, answer)

    def drop(self, path):
        async def answer(request):
            request.transport.abort()
            return web.Response()

        return self.on(path, answer)

    async def handle(self, request):
        body = await request.read()
        self.requests.append(Received(request.method, request.raw_path, request.headers, body))
        self.arrived.set()
        handler = self._handlers.get(request.path)
        return await handler(request) if handler else web.Response(status=404, text="No such page.")


@asynccontextmanager
async def serving(certificate=None):
    """With a `trustme` certificate, over HTTPS."""
    tls = None
    if certificate:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(tls)
    site = Site("https" if tls else "http")
    runner = web.ServerRunner(web.Server(site.handle), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        site.port = runner.addresses[0][1]
        yield site
    finally:
        site.release.set()
        await runner.cleanup()


class Caller:
    """Plans and performs with no gate between. Every name resolves to loopback."""

    def __init__(self, folder, **settings):
        self.workspace = folder / "workspaces" / "one"
        self.workspace.mkdir(parents=True)
        self.settings = settings
        self.index_url = ""
        self.private = True
        self.confined = False
        self.looked_up = []

    @property
    def leftovers(self):
        return [path for path in self.workspace.parent.iterdir() if path != self.workspace]

    async def plan(self, name, **arguments):
        async with self._tool(name) as tool:
            return await tool.plan(Scope(self.private, self.workspace), arguments)

    async def call(self, name, **arguments):
        plan = await self.plan(name, **arguments)
        listed = self.settings.get("allow_hosts", [])
        permit = Permit(self.confined, lambda url: is_listed(url, listed))
        async with self._tool(name) as tool:
            return await tool.perform(Scope(self.private, self.workspace), plan.arguments, permit)

    async def fetch(self, url, **arguments):
        return (await self.call("web.fetch", url=url, **arguments)).value

    @asynccontextmanager
    async def _tool(self, name):
        settings = WebSettings(**self.settings), PackagesSettings(index_url=self.index_url)
        async with web_tools(*settings, resolve=self._resolve) as tools:
            yield next(tool for tool in tools if tool.function.name == name)

    async def _resolve(self, host):
        self.looked_up.append(host)
        return ["127.0.0.1"]
