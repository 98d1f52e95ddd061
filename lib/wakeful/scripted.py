"""A model that is a Python function, served on loopback as OpenAI-compatible chat completions.

It shows that the machinery works, and nothing about what a real model can do.
"""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import orjson
from aiohttp import web

MODEL_NAME = "scripted"

_BYTES_PER_TOKEN = 4
_LARGEST_REQUEST = 64 << 20


@dataclass(frozen=True)
class Answer:
    """Plain text, a cell to run, or both."""

    text: str = ""
    code: str = ""


@dataclass(frozen=True)
class Request:
    # As it was sent, with `model`, `messages` and `tools`.
    body: dict[str, Any]

    def texts(self, role: str = "") -> list[str]:
        """Of the messages in order. A role is `system`, `user`, `assistant` or `tool`."""
        return [_text(each) for each in self.body["messages"] if role in ("", each["role"])]

    @property
    def follows_cell(self) -> bool:
        """Whether the last message is a cell's result."""
        return bool(self.body["messages"][-1]["role"] == "tool")


Script = Callable[[Request], Answer | Awaitable[Answer]]


def reply(text: str) -> Answer:
    """Say this, and end the turn."""
    return Answer(code=f"await local.send({text!r})\nawait runtime.wait()")


@asynccontextmanager
async def scripted_model(script: Script) -> AsyncIterator[str]:
    """Gives the value for `model.base_url`. Usage is reported as a token for every four bytes."""

    async def complete(request: web.Request) -> web.Response:
        body = await request.read()
        answer = script(Request(orjson.loads(body)))
        answer = await answer if inspect.isawaitable(answer) else answer
        return web.Response(body=_stream(answer, len(body)), content_type="text/event-stream")

    app = web.Application(client_max_size=_LARGEST_REQUEST)
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    finally:
        await runner.cleanup()


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def _stream(answer: Answer, request_bytes: int) -> bytes:
    delta: dict[str, object] = {"content": answer.text}
    if answer.code:
        function = {"name": "python", "arguments": orjson.dumps({"code": answer.code}).decode()}
        delta["tool_calls"] = [{"index": 0, "id": f"call-{request_bytes}", "function": function}]
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if answer.code else "stop"}
    usage = {
        "prompt_tokens": request_bytes // _BYTES_PER_TOKEN,
        "completion_tokens": len((answer.text + answer.code).encode()) // _BYTES_PER_TOKEN,
    }
    chunk = orjson.dumps({"model": MODEL_NAME, "choices": [choice], "usage": usage})
    return b"data: %b\n\ndata: [DONE]\n\n" % chunk
