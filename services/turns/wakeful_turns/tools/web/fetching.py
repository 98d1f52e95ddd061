"""`web.fetch`."""

import asyncio
import json
import re
from typing import Any

from wakeful.sections.tools import WebSettings
from wakeful_turns.tools.declaring import (
    Arguments,
    Done,
    Permit,
    Plan,
    Scope,
    Tool,
    ToolError,
    declared,
)
from wakeful_turns.tools.web import linking, reading
from wakeful_turns.tools.web.addresses import Guard
from wakeful_turns.tools.web.answers import Answer, TooLargeError, source_of
from wakeful_turns.tools.web.requesting import READING_METHODS, Client, Request

_REPEATING_REDIRECTS = (307, 308)


class Fetch(Arguments):
    url: str
    method: str = "GET"
    body: str | dict[str, Any] | list[Any] | None = None
    content_type: str | None = None


FETCH = declared("web.fetch", Fetch)


def fetch_tool(settings: WebSettings, guard: Guard, client: Client) -> Tool:
    async def plan(scope: Scope, call: Fetch) -> Plan:
        url, method = guard.admit(scope, call.url), call.method.upper()
        if not re.fullmatch("[A-Z]{3,20}", method) or method == "CONNECT":
            raise ToolError("`method` should be one such as GET, HEAD, POST, PUT, PATCH or DELETE.")
        arguments = {"url": url, "method": method, "body": call.body}
        if call.content_type:
            if not re.fullmatch(r"[\w.+-]+/[ -~]{1,200}", call.content_type, re.ASCII):
                raise ToolError("`content_type` should be such as application/xml.")
            arguments["content_type"] = call.content_type
        reads = _request(arguments).reads
        return Plan(
            "read" if reads else "irreversible",
            f"{method} {url}",
            arguments,
            urls=[url],
            bare=reads,
            taint=source_of(url),
        )

    async def perform(scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        request = _request(arguments)
        async with client.open(scope, permit, request, settings.seconds) as answer:
            content = await _receive(request, answer, settings.fetch_mb)
        if isinstance(content, bytes):
            content = await _read(request, answer, content, scope, settings.seconds)
        return await asyncio.to_thread(_done, request, answer, content, permit)

    return FETCH.tool(plan, perform)


def _request(arguments: dict[str, Any]) -> Request:
    url, method, body = arguments["url"], arguments["method"], arguments["body"]
    if body is None:
        return Request(url, method)
    if method in READING_METHODS:
        raise ToolError(f"{method} takes no body.")
    is_text = isinstance(body, str)
    try:
        data = (body if is_text else json.dumps(body, allow_nan=False, ensure_ascii=False)).encode()
    except (ValueError, RecursionError):
        raise ToolError("`body` should be well-formed text or JSON.") from None
    kind = "text/plain; charset=utf-8" if is_text else "application/json"
    return Request(url, method, data, {"Content-Type": arguments.get("content_type", kind)})


async def _receive(request: Request, answer: Answer, most_mb: int) -> bytes | str:
    """The body, or what to say in its place."""
    if request.method == "HEAD":
        return answer.head
    if answer.response.status in _REPEATING_REDIRECTS:
        raise ToolError(
            f"The server answered {answer.status} and wants it at {answer.location} instead. "
            "It was not sent there."
        )
    if answer.location:
        return f"{answer.status}: {answer.location}"
    try:
        return b"".join([chunk async for chunk in answer.chunks(most_mb, reading.USE_DOWNLOAD)])
    except TooLargeError:
        if request.reads:
            raise
        return _unreadable(answer)


async def _read(request: Request, answer: Answer, body: bytes, scope: Scope, seconds: float) -> str:
    if not body:
        return ""
    try:
        return await reading.text_of(answer, body, scope.workspace, seconds)
    except ToolError as error:
        if request.reads:
            raise ToolError(answer.credentials.redact(str(error))) from None
        return _unreadable(answer)


def _unreadable(answer: Answer) -> str:
    """The request took effect, and an error would invite the model to send it again."""
    return f"{answer.status}. The request was accepted, but its answer cannot be shown as text."


def _done(request: Request, answer: Answer, content: str, permit: Permit) -> Done:
    # Again, since decoding may have brought a credential to light.
    text = reading.shortened(answer.credentials.redact(content))
    found = linking.links_in(text, is_json=answer.response.content_type.endswith("json"))
    if permit.confined:
        found = [] if request.body else linking.unreflected(found, request.url, permit.is_listed)
    return Done(text, answer.taint, found)
