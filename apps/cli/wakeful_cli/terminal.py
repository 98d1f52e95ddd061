"""All that the commands read and print passes through here, so that text stays text."""

import getpass
import json as json_text
import re
import signal
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from wakeful.errors import RefusedError
from wakeful.text import well_formed

if TYPE_CHECKING:
    from google.protobuf.message import Message
    from google.protobuf.timestamp_pb2 import Timestamp

# Control characters but for tab and newline, and the ones that reorder what follows them.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """`text` with whatever a terminal would obey spelled out, such as `\\x1b`."""
    text = well_formed(text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def out(text: str) -> None:
    print(inert(text), flush=True)


def err(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)


def json(*messages: "Message") -> None:
    """One line, in the shape that HTTP gives. It is ASCII, so it holds no control character."""
    from wakeful.protojson import to_dict

    fields = {name: value for each in messages for name, value in to_dict(each).items()}
    print(json_text.dumps(fields), flush=True)


def table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[inert(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)
    print("".join(lines), end="", flush=True)


def local_time(time: "Timestamp") -> str:
    return str(datetime.fromtimestamp(time.seconds))


def read_line(limit: int = -1) -> bytes:
    """Ctrl-C interrupts this, which it would not under asyncio's handler."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return sys.stdin.buffer.readline(limit)
    finally:
        signal.signal(signal.SIGINT, handler)


def confirm(consequence: str, question: str) -> None:
    """Raises `RefusedError` unless the operator says yes."""
    if not sys.stdin.isatty():
        raise RefusedError(f"{consequence} To go ahead, add --yes.")
    print(inert(f"{consequence}\n{question} [y/N] "), end="", file=sys.stderr, flush=True)
    if not agrees(read_line().decode(errors="replace")):
        raise RefusedError("Nothing was changed.")


def agrees(answer: str) -> bool:
    return answer.strip().lower() in ("y", "yes")


def ask(question: str, default: str = "") -> str:
    prompt = f"{question} [{default}]: " if default else f"{question}: "
    print(inert(prompt), end="", file=sys.stderr, flush=True)
    line = read_line()
    if not line:
        raise RefusedError("Nothing was changed.")
    return line.decode(errors="replace").strip() or default


def ask_secret(question: str) -> str:
    try:
        return getpass.getpass(inert(f"{question}: "), sys.stderr).strip()
    except (EOFError, UnicodeDecodeError):
        raise RefusedError("Nothing was changed.") from None
