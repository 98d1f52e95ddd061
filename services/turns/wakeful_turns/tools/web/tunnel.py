"""A proxy that leads to one place, whatever it is asked for.

It pins git to addresses that were checked. Git's own setting for that is ignored without a word
before version 2.37.
"""

import asyncio
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress

from wakeful_turns.tools.web.addresses import Address

_CONNECT_SECONDS = 10
_CHUNK_BYTES = 1 << 16


@asynccontextmanager
async def tunnel(addresses: Sequence[Address], port: int) -> AsyncIterator[str]:
    """Gives the proxy's URL."""
    relays: list[asyncio.Task[None]] = []

    def accept(reader: StreamReader, writer: StreamWriter) -> None:
        relays.append(asyncio.create_task(_relay(reader, writer, addresses, port)))

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        for relay in relays:
            relay.cancel()
        await asyncio.gather(*relays, return_exceptions=True)


async def _relay(
    reader: StreamReader, writer: StreamWriter, addresses: Sequence[Address], port: int
) -> None:
    with closing(writer):
        await reader.readuntil(b"\r\n\r\n")
        if far := await _connect(addresses, port):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_copy(reader, far[1]), _copy(far[0], writer))
        else:
            writer.write(b"HTTP/1.1 502 Bad Gateway\r\n\r\n")


async def _connect(
    addresses: Sequence[Address], port: int
) -> tuple[StreamReader, StreamWriter] | None:
    for address in addresses:
        with suppress(OSError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                return await asyncio.open_connection(str(address), port)
    return None


async def _copy(source: StreamReader, sink: StreamWriter) -> None:
    with closing(sink), suppress(OSError):
        while data := await source.read(_CHUNK_BYTES):
            sink.write(data)
            await sink.drain()
