"""A scripted model with no latency, cheap enough not to be what is measured.

It answers an input with a cell that speaks, and a cell's result with prose.
"""

import asyncio
import json
import re
from contextlib import suppress

import uvloop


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


_HEAD = re.compile(rb"POST /([\w-]+)/.*content-length: (\d+)", re.IGNORECASE | re.DOTALL)
_OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: %d\r\n\r\n%b"


async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """By hand, since a web framework would take its time from what is measured."""
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := _HEAD.match(await reader.readuntil(b"\r\n\r\n")):
            turn, body = head[1].decode(), await reader.readexactly(int(head[2]))
            if turn == "slow":
                await asyncio.sleep(SLOW_SECONDS)
            after_cell = body.rfind(b'"role":"tool"') > body.rfind(b'"role":"user"')
            answer = DONE if after_cell else FIRST_ANSWERS[turn]
            writer.write(_OK % (len(answer), answer))
    writer.close()


async def main() -> None:
    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main())
