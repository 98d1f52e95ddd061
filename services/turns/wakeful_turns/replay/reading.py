"""Reads a trace: first its seal, then its events, with only a line in memory at a time."""

import codecs
import hashlib
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import orjson
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from google.protobuf import json_format

from wakeful.journal.events import encode, id_of, link
from wakeful.text import first_line
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import Setup
from wakeful_turns.replay.errors import TraceCorrupted, TraceExhausted
from wakeful_turns.replay.format import FORMAT, VERSION, last_line, sha256, signed_text

# The largest checkpoint, with every byte escaped, is smaller.
_LONGEST_LINE = 1 << 30


class Place(NamedTuple):
    """Where reading can start: just before event `seq`."""

    seq: int
    line: int
    offset: int
    head: bytes


class Record(NamedTuple):
    event: Event
    # The whole line, which may also say what the event's hashes stand for.
    fields: dict[str, Any]


@dataclass
class Trace:
    """A trace whose seal has been checked. Get one from `open_trace`."""

    _file: BinaryIO
    session: str
    key: str
    events: int
    compact: bool
    head: str = ""
    setups: dict[str, Setup] = field(default_factory=dict)
    # The first event, and each checkpoint.
    starts: list[Place] = field(default_factory=list)

    def start_for(self, seq: int) -> Place:
        """The last place from which the state before event `seq` can be folded."""
        return self.starts[max(0, bisect_right(self.starts, seq - 1, key=lambda p: p.seq) - 1)]

    def records(self, start: Place) -> Iterator[Record]:
        """Checks the chain as it goes."""
        self._file.seek(start.offset)
        seq, head = start.seq, start.head
        for number, line in _lines(self._file, start.line):
            with _blaming(number):
                fields = orjson.loads(line)
                if "end" in fields:
                    return
                if "event" not in fields:
                    continue
                event = json_format.ParseDict(fields["event"], Event())
                if event.seq != seq:
                    raise ValueError(f"it holds event {event.seq} where event {seq} belongs")
                head = _linked(head, event, fields)
            yield Record(event, fields)
            seq += 1


@contextmanager
def open_trace(path: Path | str, *, key: str | None = None) -> Iterator[Trace]:
    """Raises unless the file is whole and signed: by `key`, or else by the key that it names."""
    with Path(path).open("rb") as file:
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            file.seek(0)
        trace = _survey(file)
        if key is not None and key != trace.key:
            raise TraceCorrupted(f"The trace is signed by the key {trace.key}, not by {key}.")
        yield trace


def _survey(file: BinaryIO) -> Trace:
    """One quick pass that parses no event."""
    lines = _lines(file, 1)
    number, line = next(lines)
    trace, digest = _header(file, line), hashlib.sha256(line)
    trace.starts.append(Place(1, 2, file.tell(), b""))
    events, offset = 0, file.tell()
    for number, line in lines:
        with _blaming(number):
            match orjson.loads(line):
                case {"event": {"hash": str(head), **body}}:
                    events += 1
                    if "compacted" in body:
                        place = Place(events, number, offset, bytes.fromhex(trace.head))
                        trace.starts.append(place)
                    trace.head = head
                case {"setup": dict(fields)}:
                    setup = json_format.ParseDict(fields, Setup())
                    trace.setups[id_of(setup)] = setup
                case {"end": {"signature": str(signature)}}:
                    break
                case _:
                    raise ValueError("it is no event, setup or end")
        digest.update(line)
        offset = file.tell()
    if file.read(1):
        raise TraceCorrupted(
            f"The trace ends on line {number}, and more follows, if only a blank line."
        )
    if not _is_sealed(trace.key, digest.digest(), signature, line):
        # The chain can say where, if the change is in an event.
        deque(trace.records(trace.starts[0]), maxlen=0)
        raise TraceCorrupted("The signature does not match: the file was changed after export.")
    if events != trace.events:
        raise TraceCorrupted(f"The trace announces {trace.events} events and holds {events}.")
    return trace


def _header(file: BinaryIO, line: bytes) -> Trace:
    with _blaming(1):
        fields = orjson.loads(line)
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise ValueError("it is not the first line of a Wakeful trace")
        if fields["version"] != VERSION:
            raise ValueError(f"this Wakeful reads version {VERSION}, not {fields['version']!r}")
        match fields:
            case {"session": str(name), "key": str(key), "events": int(n), "compact": bool(small)}:
                return Trace(file, name, key, n, small)
        raise ValueError("it lacks the session, the key or the number of events")


def _lines(file: BinaryIO, number: int) -> Iterator[tuple[int, bytes]]:
    """Never ends: whoever reads stops at the trace's last line."""
    while (line := file.readline(_LONGEST_LINE)).endswith(b"\n"):
        # Git and Windows may have changed the line ends.
        yield number, line.removesuffix(b"\r\n") + b"\n" if line.endswith(b"\r\n") else line
        number += 1
    place = f"in the middle of line {number}" if line else f"after line {number - 1}"
    raise TraceExhausted(f"The file ends {place}, before the end of the trace.")


def _linked(head: bytes, event: Event, fields: dict[str, Any]) -> bytes:
    payload, diagnostics = encode(event)
    left_out = bytes.fromhex(fields.get("diagnostics_sha256", ""))
    head = link(head, event.seq, sha256(payload), left_out or sha256(diagnostics))
    if head.hex() != event.hash:
        raise ValueError(f"event {event.seq} does not match its hash")
    return head


def _is_sealed(key: str, digest: bytes, signature: str, line: bytes) -> bool:
    try:
        signed = bytes.fromhex(signature)
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(signed, signed_text(digest))
    except (ValueError, InvalidSignature):
        return False
    return line == last_line(digest, signed)


@contextmanager
def _blaming(number: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, json_format.ParseError) as error:
        problem = first_line(str(error)).rstrip(".")
        raise TraceCorrupted(f"Line {number} is corrupt: {problem}.") from None
