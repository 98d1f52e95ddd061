"""A load balancer on loopback whose connections can be cut."""

import asyncio
import random
from contextlib import suppress


class Proxy:
    """Each target is a port on loopback, or the path of a Unix socket."""

    def __init__(self, targets):
        self._targets = targets
        self._open = set()
        self._deaf = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *exception):
        self._server.close()
        for client in self._open:
            client.transport.abort()

    async def cut(self, seconds):
        """Requests still arrive for a while and their answers are lost, which is the hard case."""
        doomed = set(self._open)
        self._deaf |= doomed
        await asyncio.sleep(seconds)
        for client in doomed:
            client.transport.abort()
        self._deaf -= doomed

    async def _serve(self, from_client, client):
        self._open.add(client)
        try:
            with suppress(OSError):
                from_server, server = await self._connect()
                await asyncio.gather(
                    self._pipe(from_client, server), self._pipe(from_server, client)
                )
        finally:
            self._open.discard(client)
            client.close()

    async def _connect(self):
        for target in random.sample(self._targets, len(self._targets)):
            with suppress(OSError):
                if isinstance(target, int):
                    return await asyncio.open_connection("127.0.0.1", target)
                return await asyncio.open_unix_connection(target)
        raise ConnectionRefusedError

    async def _pipe(self, reader, writer):
        with suppress(OSError):
            while (data := await reader.read(1 << 16)) and not writer.is_closing():
                if writer not in self._deaf:
                    writer.write(data)
                    await writer.drain()
        writer.close()
