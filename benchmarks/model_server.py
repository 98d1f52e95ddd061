"""A scripted model with no latency, cheap enough not to be what is measured.

It answers an input with a cell that speaks, and a cell's result with prose.
"""

import asyncio
import json

import uvloop
from aiohttp import web

from benchmarks.serving import serve


def stream(delta: dict[str, object], finish_reason: str) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\ndata: [DONE]\n\n".encode()


def cell(code: str) -> bytes:
    function = {"name": "python", "arguments": json.dumps({"code": code})}
    return stream({"tool_calls": [{"index": 0, "id": "call", "function": function}]}, "tool_calls")


SPEAK = "await local.send('Here is the answer.')"
FIRST_ANSWERS = {"plain": cell(f"{SPEAK}\nawait runtime.wait()"), "two-calls": cell(SPEAK)}
FIRST_ANSWERS["importing"] = cell(f"import json\n{SPEAK}")
FIRST_ANSWERS["slow"] = FIRST_ANSWERS["two-calls"]
SLOW_SECONDS = 2
DONE = stream({"content": "Done."}, "stop")


async def complete(request: web.Request) -> web.Response:
    body = await request.read()
    if request.match_info["turn"] == "slow":
        await asyncio.sleep(SLOW_SECONDS)
    after_cell = body.rfind(b'"role":"tool"') > body.rfind(b'"role":"user"')
    answer = DONE if after_cell else FIRST_ANSWERS[request.match_info["turn"]]
    return web.Response(body=answer, content_type="text/event-stream")


if __name__ == "__main__":
    app = web.Application(client_max_size=8 << 20)
    app.router.add_post("/{turn}/chat/completions", complete)
    uvloop.run(serve(app))
