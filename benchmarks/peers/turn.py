"""What the peers share: the model client, on Wakeful's own connections, and the HTTP door."""

from collections.abc import Awaitable, Callable
from typing import Any

import orjson
from aiohttp import web

from benchmarks import serving
from wakeful.sections.routes import Route
from wakeful_turns.model.transport import Transport
from wakeful_turns.setup import TOOLS

Message = dict[str, Any]
# Takes a session, an idempotency key and a text, and gives the reply.
Turn = Callable[[str, str, str], Awaitable[str]]

_SYSTEM = {"role": "system", "content": "You are an assistant. Reply with the tool."}
_TOOLS = [{"type": "function", "function": tool} for tool in TOOLS]


class Model:
    def __init__(self, base_url: str) -> None:
        self._transport = Transport(Route(base_url=base_url))

    async def answer(self, messages: list[Message]) -> Message:
        body = {"model": "scripted", "stream": True, "tools": _TOOLS}
        data = orjson.dumps(body | {"messages": [_SYSTEM, *messages]})
        with await self._transport.post(data) as response:
            first_event = (
                (await response.content.read()).partition(b"\n")[0].removeprefix(b"data: ")
            )
        return {"role": "assistant", **orjson.loads(first_event)["choices"][0]["delta"]}


def reply_to(answer: Message) -> Message:
    """The tool. It runs in the peer's own process, with no sandbox."""
    call_id = answer["tool_calls"][0]["id"]
    return {"role": "tool", "tool_call_id": call_id, "content": "Here is the answer."}


async def serve(turn: Turn) -> None:
    async def submit(request: web.Request) -> web.Response:
        asked = orjson.loads(await request.read())
        reply = await turn(asked["session"], asked["request_id"], asked["text"])
        outcome = {"state": "INPUT_STATE_REPLIED", "speech": [{"text": reply}]}
        return web.Response(body=orjson.dumps({"input": outcome}))

    app = web.Application()
    app.router.add_post("/api/Submit", submit)
    await serving.serve(app)
