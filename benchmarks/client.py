"""The HTTP client that loads every system. It shares their two cores, so it does little."""

import asyncio
import re
import time
import uuid
from typing import Any, Self
from urllib.parse import urlsplit

import orjson

from benchmarks.installation import Door

MESSAGE = "A message of two hundred characters. ".ljust(200, "x")
_HEAD = re.compile(rb"HTTP/1.1 (\d+).*content-length: (\d+)", re.IGNORECASE | re.DOTALL)


class Client:
    """Opens a connection for each call that is out, and keeps them."""

    def __init__(self, door: Door) -> None:
        self._url = urlsplit(door.url)
        headers = {"Host": self._url.netloc, **door.headers}
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for _, writer in self._idle:
            writer.close()

    async def call(self, method: str, request: dict[str, Any]) -> Any:
        if self._idle:
            reader, writer = self._idle.pop()
        else:
            reader, writer = await asyncio.open_connection(self._url.hostname, self._url.port)
        body = orjson.dumps(request)
        head = f"POST /api/{method} HTTP/1.1\r\n{self._headers}Content-Length: {len(body)}\r\n\r\n"
        writer.write(head.encode() + body)
        ((status, length),) = _HEAD.findall(await reader.readuntil(b"\r\n\r\n"))
        reply = await reader.readexactly(int(length))
        self._idle.append((reader, writer))
        if status != b"200":
            raise RuntimeError(f"{method} failed: {reply.decode()}")
        return orjson.loads(reply)

    async def turn(self, session: str) -> float:
        """Seconds from sending a message to seeing that it was replied to."""
        request = {"session": session, "request_id": uuid.uuid4().hex, "text": MESSAGE}
        started = time.perf_counter()
        reply = await self.call("Submit", request | {"wait": True})
        if reply["input"]["state"] != "INPUT_STATE_REPLIED":
            raise RuntimeError(f"A turn did not end in a reply: {reply}")
        return time.perf_counter() - started
