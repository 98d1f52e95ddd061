"""The host's end of the channel to a kernel, in bounded memory."""

import asyncio
from collections.abc import Callable, Container
from typing import cast

import orjson

from wakeful_runtime import wire

_LONGEST_TYPE_NAME = 100


class Channel(asyncio.Protocol):
    """Lines wait here until they are taken. A kernel that sends too many is made to wait too."""

    _transport: asyncio.Transport

    def __init__(self) -> None:
        self.on_data: Callable[[], None] = lambda: None
        self._unread = bytearray()
        self._searched = 0
        self._paused = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)

    def data_received(self, data: bytes) -> None:
        self._unread += data
        if len(self._unread) > wire.MAX_FRAME_BYTES:
            self._paused = True
            self._transport.pause_reading()
        self.on_data()

    def take(self, token: str, functions: Container[str]) -> wire.Frame | None:
        """The next frame, if it has come. Raises ValueError or TypeError for anything else."""
        end = self._unread.find(b"\n", self._searched, wire.MAX_FRAME_BYTES) + 1
        if not end:
            self._searched = len(self._unread)
            if self._searched >= wire.MAX_FRAME_BYTES:
                raise ValueError("the line is too long")
            return None
        line, self._searched = self._unread[:end], 0
        del self._unread[:end]
        if self._paused and len(self._unread) <= wire.MAX_FRAME_BYTES:
            self._paused = False
            self._transport.resume_reading()
        return _checked(orjson.loads(line), token, functions)

    def send(self, frame: wire.Frame) -> bool:
        """Return False, and send nothing, to a kernel that has stopped reading."""
        if self._transport.is_closing():
            return True
        if self._transport.get_write_buffer_size() > wire.MAX_FRAME_BYTES:
            return False
        self._transport.write(wire.encode(frame))
        return True

    def close(self) -> None:
        self.on_data = lambda: None
        self._paused = False
        self._transport.abort()


def _checked(frame: object, token: str, functions: Container[str]) -> wire.Frame:
    """Accept only what the runtime itself would send during this cell."""
    match frame:
        case {"cell": cell, "raised": str(raised)} if cell == token:
            return {"raised": wire.valid_text(raised[:_LONGEST_TYPE_NAME])}
        case {"cell": cell, "id": int(number), "call": str(name), "arguments": dict(arguments)} if (
            cell == token and name in functions
        ):
            return {"id": number, "call": name, "arguments": wire.plain(arguments)}
    raise ValueError("not a frame of this cell")
