"""What the clients that go through a vendor's SDK share."""

import asyncio
import logging
import os
from abc import abstractmethod
from collections.abc import AsyncIterable
from typing import Protocol, TypeVar

import httpx2
import orjson

from wakeful.sections.routes import Route
from wakeful.text import Redactor
from wakeful_turns.context import Prompt
from wakeful_turns.model import failures
from wakeful_turns.model.blocks import BlockAnswer
from wakeful_turns.model.client import END_SECONDS, Client
from wakeful_turns.model.transport import CONNECT_SECONDS, proxy_for
from wakeful_turns.model.wire import as_object

# It would log a line for each request.
logging.getLogger("httpx2").setLevel(logging.WARNING)

# The SDKs would send these to any host, and a custom header can replace the route's key.
_SENT_AS_HEADERS = (
    "ANTHROPIC_CUSTOM_HEADERS",
    "OPENAI_CUSTOM_HEADERS",
    "OPENAI_ORG_ID",
    "OPENAI_PROJECT_ID",
)

Item = TypeVar("Item")
Item_co = TypeVar("Item_co", covariant=True)


class Stream(AsyncIterable[Item_co], Protocol):
    response: httpx2.Response

    async def close(self) -> None: ...


class SdkClient(Client[BlockAnswer[Item]]):
    # The root of the SDK's errors.
    api_error: type[Exception]

    def __init__(self, route: Route, redact: Redactor) -> None:
        super().__init__(route, redact)
        self._proxy = proxy_for(route.base_url)
        # Without a key of its own, an SDK would send the one in the environment, to any host.
        self._key = route.api_key.get_secret_value() or "none"
        for name in _SENT_AS_HEADERS:
            os.environ.pop(name, None)
        unlimited = httpx2.Limits(max_connections=None)
        self._http = httpx2.AsyncClient(
            transport=httpx2.AsyncHTTPTransport(proxy=self._proxy, limits=unlimited),
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            follow_redirects=False,
        )

    async def close(self) -> None:
        await self._http.aclose()

    @abstractmethod
    async def _open(self, prompt: Prompt) -> Stream[Item]: ...

    async def _request(self, prompt: Prompt, answer: BlockAnswer[Item]) -> None:
        stream = None
        try:
            async with asyncio.timeout(self._stall_seconds) as deadline:
                stream = await self._open(prompt)
                await self._follow(stream, answer, deadline)
        except TimeoutError:
            if not answer.finished:
                raise failures.stalled(self._stall_seconds) from None
        except (self.api_error, httpx2.HTTPError) as error:
            if not answer.finished:
                raise self._failure(error, began=stream is not None) from None
        finally:
            if stream:
                await stream.close()

    async def _follow(
        self, stream: Stream[Item], answer: BlockAnswer[Item], deadline: asyncio.Timeout
    ) -> None:
        """Only progress moves the deadline: a stuck server can send keep-alives for ever."""
        if "text/event-stream" not in stream.response.headers.get("Content-Type", ""):
            raise failures.not_a_model(b"")
        progress = (0, False)
        async for event in stream:
            answer.read(event)
            if progress != (progress := (answer.characters, answer.finished)):
                patience = END_SECONDS if answer.finished else self._stall_seconds
                deadline.reschedule(asyncio.get_running_loop().time() + patience)

    def _failure(self, error: Exception, *, began: bool) -> failures.Failure:
        if not began and (response := getattr(error, "response", None)):
            body = response.content if response.is_stream_consumed else b""
            return failures.refused(response.status_code, response.headers, body)
        if not began:
            return failures.unreachable(_root_cause(error), proxied=bool(self._proxy))
        if report := as_object(getattr(error, "body", None)):
            return failures.reported(report, orjson.dumps(self._scrub.value(report)))
        return failures.dropped()


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        if isinstance(error, OSError) and error.errno:
            break
        error = cause
    return error
