"""One HTTP request and its redirects, each on a new connection to an address that was checked."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from wakeful import links
from wakeful.sections.tools import WebSettings
from wakeful_turns.tools.declaring import OutcomeUnknownError, Permit, Scope, ToolError
from wakeful_turns.tools.web.addresses import Address, Guard
from wakeful_turns.tools.web.answers import Answer
from wakeful_turns.tools.web.credentials import Credentials

READING_METHODS = ("GET", "HEAD")
MOST_REDIRECTS = 10

# The request may have got through to the server behind the proxy.
_LOST_ANSWER = (502, 504)
_USER_AGENT = "Mozilla/5.0 (compatible; Wakeful)"


class _DroppedError(Exception):
    """Unlike aiohttp's own errors, this does not make it send a PUT or DELETE again."""


@dataclass(frozen=True)
class Request:
    url: str
    method: str = "GET"
    body: bytes | None = None
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def reads(self) -> bool:
        return self.method in READING_METHODS


class Client:
    def __init__(self, settings: WebSettings, guard: Guard) -> None:
        self._guard = guard
        self._credentials = Credentials(settings)

    @asynccontextmanager
    async def open(
        self, scope: Scope, permit: Permit, request: Request, seconds: float
    ) -> AsyncIterator[Answer]:
        """An answer that is no error. `seconds` covers reading it too."""
        visited = [request.url]
        sent = asyncio.Event()
        try:
            async with asyncio.timeout(seconds):
                while True:
                    async with self._send(scope, request, visited, sent) as answer:
                        if answer.response.status in _LOST_ANSWER and not request.reads:
                            raise OutcomeUnknownError(f"A proxy answered {answer.response.status}.")
                        if answer.response.status >= 400:
                            raise await answer.refusal()
                        if not (request.reads and answer.location):
                            yield answer
                            return
                        visited.append(self._next_hop(scope, permit, answer))
        except ToolError as error:
            raise ToolError(self._credentials.redact(str(error))) from None
        except (aiohttp.ClientError, _DroppedError, OSError, ValueError) as error:
            failed = (
                f"The request to {links.host_of(visited[-1])} failed: {_cause(error, seconds)}."
            )
            kind = OutcomeUnknownError if sent.is_set() and not request.reads else ToolError
            raise kind(self._credentials.redact(failed)) from None

    def _next_hop(self, scope: Scope, permit: Permit, answer: Answer) -> str:
        if len(answer.visited) > MOST_REDIRECTS:
            raise ToolError(f"Gave up after {MOST_REDIRECTS} redirects.")
        # No part of a credential goes on to another host, or into a shortened message.
        target = self._guard.admit(scope, self._credentials.redact(answer.location))
        if permit.confined and not permit.is_listed(target):
            raise ToolError(
                f"It redirects to {target}, on a host that the operator has not listed. "
                "Ask for that URL itself if you need it."
            )
        return target

    @asynccontextmanager
    async def _send(
        self, scope: Scope, request: Request, visited: list[str], sent: asyncio.Event
    ) -> AsyncIterator[Answer]:
        async def note_sending(*_: object) -> None:
            sent.set()

        trace = aiohttp.TraceConfig()
        trace.on_request_headers_sent.append(note_sending)
        url = URL(visited[-1], encoded=True)
        pinned = _Pinned(await self._guard.addresses(scope, visited[-1]))
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(resolver=pinned, force_close=True),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": _USER_AGENT, **request.headers},
                middlewares=[_send_once],
                timeout=aiohttp.ClientTimeout(),
                trace_configs=[trace],
            ) as session,
            session.request(
                request.method,
                url,
                data=request.body,
                headers=self._credentials.headers(scope, visited),
                allow_redirects=False,
                ssl=self._tls if url.scheme == "https" else True,
            ) as response,
        ):
            yield Answer(response, visited, self._credentials)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()


@dataclass
class _Pinned(AbstractResolver):
    addresses: list[Address]

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self.addresses
        ]

    async def close(self) -> None:
        """It holds nothing."""


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _DroppedError from error


def _cause(error: Exception, seconds: float) -> str:
    """In our words, since a parser's message quotes what the server sent."""
    match error:
        case TimeoutError():
            return f"it took more than {seconds:g} seconds"
        case aiohttp.ClientConnectorCertificateError():
            return "its certificate could not be verified"
        case aiohttp.ClientConnectorError():
            return "no connection could be made"
        case _DroppedError() | aiohttp.ClientConnectionError():
            return "the connection was dropped"
        case aiohttp.InvalidURL():
            return "its address is not written in the usual way"
        case aiohttp.ClientError() | ValueError():
            return "the answer was cut short or malformed"
        case _:
            return str(error)
