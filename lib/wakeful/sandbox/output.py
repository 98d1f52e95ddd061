"""Collects what a kernel and its subprocesses print, in bounded memory."""

import asyncio
import os
from collections.abc import Callable

# Reading costs the host time even when the bytes are dropped, so a cell is stopped past this.
_MOST_DROPPED = 64 << 20
_READ_BYTES = 1 << 16
_LARGEST_PIPE = 1 << 20


class Excerpt:
    """The head and tail of a stream of bytes."""

    def __init__(self, limit: int) -> None:
        self._head_bytes = limit // 2
        self._limit = limit
        self._kept = bytearray()
        self.dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if len(self._kept) > 2 * self._limit:
            self._trim()

    def text(self) -> str:
        self._trim()
        if self.dropped:
            gap = f"\n[... {self.dropped:,} bytes of output left out ...]\n"
            self._kept[self._head_bytes : self._head_bytes] = gap.encode()
        return self._kept.decode(errors="replace")

    def _trim(self) -> None:
        excess = max(0, len(self._kept) - self._limit)
        del self._kept[self._head_bytes : self._head_bytes + excess]
        self.dropped += excess


class Output:
    """The read end of a kernel's stdout and stderr.

    Between cells nothing is read, so a background process that prints fills the pipe and waits.
    """

    def __init__(self, pipe: int, limit: int, on_flood: Callable[[], None]) -> None:
        os.set_blocking(pipe, False)
        self._loop = asyncio.get_running_loop()
        self._pipe: int | None = pipe
        self._limit = limit
        self._on_flood = on_flood
        self._excerpt: Excerpt | None = None
        self._watching = False

    def begin(self) -> None:
        self._excerpt = Excerpt(self._limit)
        if not self._watching and self._pipe is not None:
            self._loop.add_reader(self._pipe, self._on_readable)
            self._watching = True

    def end(self) -> str:
        self._drain()
        excerpt, self._excerpt = self._excerpt, None
        return excerpt.text() if excerpt else ""

    def close(self) -> None:
        self._drain()
        self._stop_watching()
        if self._pipe is not None:
            os.close(self._pipe)
            self._pipe = None

    def _on_readable(self) -> None:
        if self._excerpt is None or self._read() == 0:
            self._stop_watching()
        elif self._excerpt.dropped > _MOST_DROPPED:
            self._on_flood()

    def _drain(self) -> None:
        for _ in range(_LARGEST_PIPE // _READ_BYTES):
            if self._read() != _READ_BYTES:
                return

    def _read(self) -> int | None:
        """Return the number of bytes read: 0 at the end of the pipe, None if there are none yet."""
        if self._pipe is None or self._excerpt is None:
            return None
        try:
            data = os.read(self._pipe, _READ_BYTES)
        except BlockingIOError:
            return None
        self._excerpt.add(data)
        return len(data)

    def _stop_watching(self) -> None:
        if self._watching and self._pipe is not None:
            self._loop.remove_reader(self._pipe)
            self._watching = False
