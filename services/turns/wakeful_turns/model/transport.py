"""HTTP connections to the model's server.

Requests to a route differ only in their body. So this uses aiohttp's pool, writer and parser, and
not its session, which would work out the rest anew each time at a tenth of a turn's cost.
"""

import asyncio
import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass
from weakref import WeakSet

import aiohttp
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError, StreamWriter
from yarl import URL

from wakeful.sections.routes import Route
from wakeful_turns.model import failures

CONNECT_SECONDS = 15
# All that a connection can raise.
ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError)
_DROPPED = (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError)
_TIMEOUT = aiohttp.ClientTimeout(connect=CONNECT_SECONDS)


@dataclass(slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    content: aiohttp.StreamReader
    _connection: Connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """The pool itself closes a connection whose answer has not been read to its end."""
        transport = self._connection.transport
        if transport and transport.get_write_buffer_size():
            self._connection.close()
        else:
            self._connection.release()


class Transport:
    def __init__(self, route: Route) -> None:
        self._url = f"{route.base_url}/chat/completions"
        self._proxy = proxy_for(route.base_url)
        self._headers = {
            "Content-Type": "application/json",
            "Accept-Encoding": "identity",
            "User-Agent": "wakeful",
        }
        if key := route.api_key.get_secret_value():
            self._headers["Authorization"] = f"Bearer {key}"
        self._used: WeakSet[object] = WeakSet()

    @cached_property
    def _pool(self) -> aiohttp.TCPConnector:
        return aiohttp.TCPConnector(limit=0)

    @cached_property
    def _request(self) -> aiohttp.ClientRequest:
        try:
            url, proxy = URL(self._url), URL(self._proxy) if self._proxy else None
        except ValueError:
            raise aiohttp.InvalidURL("") from None
        loop = asyncio.get_running_loop()
        return aiohttp.ClientRequest("POST", url, headers=self._headers, proxy=proxy, loop=loop)

    @cached_property
    def _request_line(self) -> str:
        request = self._request
        tells_proxy = request.proxy and not request.is_ssl()
        target = request.url.with_user(None) if tells_proxy else request.url.raw_path_qs
        return f"POST {target} HTTP/1.1"

    async def post(self, body: bytes, *, may_resend: bool = True) -> Response:
        """Returns once the headers are in. Raises `Failure` if they never come."""
        reused = False
        try:
            connection = await self._pool.connect(self._request, [], _TIMEOUT)
            if not (reused := connection.protocol in self._used):
                self._used.add(connection.protocol)
            try:
                return await self._exchange(connection, body)
            except BaseException:
                connection.close()
                raise
        except ERRORS as error:
            # A server may close an idle connection just as it is used again.
            if not (may_resend and reused and isinstance(error, _DROPPED)):
                raise failures.unreachable(error, proxied=bool(self._proxy)) from None
        return await self.post(body, may_resend=False)

    async def _exchange(self, connection: Connection, body: bytes) -> Response:
        protocol, headers = connection.protocol, self._request.headers.copy()
        assert protocol is not None
        protocol.set_response_params(read_until_eof=True)
        headers["Content-Length"] = str(len(body))
        writer = StreamWriter(protocol, asyncio.get_running_loop())
        await writer.write_headers(self._request_line, headers)
        # Not drained, since a server may refuse a request without reading it.
        await writer.write(body, drain=False)
        while True:
            head, content = await protocol.read()
            if head.code >= 200:
                return Response(head.code, head.headers, content, connection)

    async def close(self) -> None:
        await self._pool.close()


def proxy_for(url: str) -> str | None:
    """aiohttp can do this too, but in a thread for each request."""
    parts = urlsplit(url)
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or _is_loopback(parts.hostname or "") or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
