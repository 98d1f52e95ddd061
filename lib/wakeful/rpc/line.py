"""A busy caller's calls over one stream, where each costs a third of a call of its own."""

import asyncio
from contextlib import suppress
from typing import Any

import grpc

from wakeful.rpc.replicas import Replicas

# Short, so that calls still spread over the replicas and none waits long to stop.
_OPEN_SECONDS = 0.25
_PATIENCE_SECONDS = 2.5


class Line:
    """For a repeatable method `M` with a twin `MEach`, and for one call at a time.

    If anything goes wrong on the stream, the call is made again alone, and so fails over.
    """

    def __init__(self, replicas: Replicas, method: str) -> None:
        self._replicas = replicas
        self._method = method
        self._stream: Any = None
        self._in_use: Any = None

    async def call(self, request: Any) -> Any:
        stream = self._in_use = self._stream or await self._open()
        reply = grpc.aio.EOF
        try:
            with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError, TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await stream.write(request)
                    reply = await stream.read()
        finally:
            self._in_use = None
            if reply is grpc.aio.EOF or stream is not self._stream:
                self._hang_up(stream)
        if reply is grpc.aio.EOF:
            return await self._replicas.call(self._method, request, repeatable=True)
        return reply

    async def _open(self) -> Any:
        self._stream = (await self._replicas.pick()).converse(f"{self._method}Each")
        asyncio.get_running_loop().call_later(_OPEN_SECONDS, self._hang_up, self._stream)
        return self._stream

    def _hang_up(self, stream: Any) -> None:
        if stream is self._stream:
            self._stream = None
        if stream is not self._in_use:
            stream.cancel()
