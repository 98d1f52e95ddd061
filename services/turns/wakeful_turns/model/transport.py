"""HTTP connections to the model's server."""

import ipaddress
from contextvars import ContextVar
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass
from weakref import WeakSet

import aiohttp
from yarl import URL

from wakeful.sections.routes import Route
from wakeful_turns.model import failures

CONNECT_SECONDS = 15
_DROPPED = (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError)
# Whether this task's latest request went over a connection that had been used before.
_reused = ContextVar("reused", default=False)


class _Connector(aiohttp.TCPConnector):
    """A `TraceConfig` would tell this too, at the cost of ten signals for each request."""

    @cached_property
    def _used(self) -> WeakSet[object]:
        return WeakSet()

    async def connect(self, *arguments: Any, **options: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*arguments, **options)
        if connection.protocol in self._used:
            _reused.set(True)
        else:
            self._used.add(connection.protocol)
        return connection


class Transport:
    def __init__(self, route: Route) -> None:
        self._url = URL(f"{route.base_url}/chat/completions")
        self._proxy = proxy_for(route.base_url)
        # Given with each request, because a session's own headers go to the proxy as well.
        self._headers = {
            "Content-Type": "application/json",
            "Accept-Encoding": "identity",
            "User-Agent": "wakeful",
        }
        if key := route.api_key.get_secret_value():
            self._headers["Authorization"] = f"Bearer {key}"

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=_Connector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
        )

    async def post(self, body: bytes, *, may_resend: bool = True) -> aiohttp.ClientResponse:
        """Returns once the headers are in. Raises `Failure` if they never come."""
        _reused.set(False)
        try:
            return await self._session.post(
                self._url,
                data=body,
                headers=self._headers,
                proxy=self._proxy,
                allow_redirects=False,
            )
        except (aiohttp.ClientError, OSError) as error:
            # A server may close an idle connection just as it is used again.
            if not (may_resend and _reused.get() and isinstance(error, _DROPPED)):
                raise failures.unreachable(error, proxied=bool(self._proxy)) from None
        return await self.post(body, may_resend=False)

    async def close(self) -> None:
        await self._session.close()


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
