"""From a response's bytes to JSON values, whose types cannot be relied on."""

import codecs
import json
from typing import Any

import orjson

from wakeful_protos.journal.v1.message_pb2 import Usage

MAX_CHARACTERS = 4_000_000
MAX_EVENT_BYTES = 16 << 20
# Each token comes wrapped in some 300 bytes.
MAX_STREAM_BYTES = 256 << 20
_START_BYTES = 64 << 10
_NUMBERS = (int, float)
# A larger count is a server's bug. Believing it would spend the whole budget.
_MOST_TOKENS = 100_000_000


class LimitError(Exception):
    """The response passed a limit. The message completes "sent ..."."""


class Payloads:
    """Splits a body into the data of its server-sent events, unless it is one JSON document.

    The first byte tells which, because servers that ignore `stream` also mislabel their answers.
    """

    def __init__(self) -> None:
        # Enough of the body to tell what it is, and more if it is foreign.
        self.start = b""
        self._received = 0
        self._after_carriage_return = False
        self._unsplit = bytearray()
        self._data: list[bytes] = []
        self._data_bytes = 0

    @property
    def is_document(self) -> bool:
        return self.start.startswith((b"{", b"["))

    @property
    def is_foreign(self) -> bool:
        """Whether it is neither JSON nor events, such as a web page."""
        openings = (b"{", b"[", b":", b"data", b"event", b"id:", b"retry:")
        return bool(self.start) and not self.start.startswith(openings)

    def feed(self, chunk: bytes) -> list[bytes]:
        """The payloads that `chunk` completes."""
        self._received += len(chunk)
        if not self.start:
            chunk = chunk.lstrip(codecs.BOM_UTF8 + b" \t\r\n")
        if not self.start or self.is_foreign:
            self.start += chunk[: _START_BYTES - len(self.start)]
        payloads = []
        if self.is_document:
            self._unsplit += chunk
        else:
            payloads = self._events(self._lines(chunk))
        if len(self._unsplit) + self._data_bytes > MAX_EVENT_BYTES:
            raise LimitError(f"over {MAX_EVENT_BYTES >> 20} MiB in one piece")
        if self._received > MAX_STREAM_BYTES:
            raise LimitError(f"a stream of over {MAX_STREAM_BYTES >> 20} MiB")
        return payloads

    def end(self) -> list[bytes]:
        """The payload that the end of the body completes, if any."""
        rest = bytes(self._unsplit)
        return [rest] if self.is_document else self._events([rest, b""])

    def _lines(self, chunk: bytes) -> list[bytes]:
        if self._after_carriage_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_carriage_return = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        unfinished = lines.pop() if lines and not chunk.endswith((b"\n", b"\r")) else b""
        if lines and self._unsplit:
            lines[0] = bytes(self._unsplit) + lines[0]
            self._unsplit.clear()
        self._unsplit += unfinished
        return lines

    def _events(self, lines: list[bytes]) -> list[bytes]:
        payloads = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
                self._data_bytes += len(line)
            elif not line and self._data:
                if payload := b"\n".join(self._data).strip():
                    payloads.append(payload)
                self._data, self._data_bytes = [], 0
        return payloads


def parse(data: bytes | str) -> Any:
    """Raises `ValueError`. Strings may hold surrogates, whose other halves may follow later."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        return json.loads(text)  # Slower, but it takes the lone surrogates that orjson refuses.
    except RecursionError:
        raise ValueError("nested too deeply") from None


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[dict[str, Any]]:
    if isinstance(value, list):
        return [item for item in value if isinstance(item, dict)]
    return [value] if isinstance(value, dict) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def tokens(counts: object, key: str) -> int:
    count = counts.get(key) if isinstance(counts, dict) else None
    return int(count) if isinstance(count, _NUMBERS) and 0 < count <= _MOST_TOKENS else 0


def reported_usage(inputs: int, outputs: int, cached: int, written: int, reasoning: int) -> Usage:
    """With no part of the input larger than the whole."""
    return Usage(
        input_tokens=inputs,
        output_tokens=outputs,
        cached_tokens=min(cached, inputs),
        cache_write_tokens=min(written, max(0, inputs - cached)),
        reasoning_tokens=reasoning,
    )
