"""The calls that stay inside a conversation. They need no gate, and speech is its own record."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wakeful import limits
from wakeful.attachments import describe
from wakeful.sandbox import HostFunction, read_file
from wakeful.text import Redactor
from wakeful_protos.journal.v1.file_pb2 import File
from wakeful_turns.loop.cells import speech
from wakeful_turns.loop.drivers import Record
from wakeful_turns.tools.declaring import A, Arguments, Signature
from wakeful_turns.tools.schedules import TIMER, Timer


@dataclass(frozen=True)
class Conversation:
    """What a session has stored."""

    read_input: Callable[[str], Awaitable[str]]
    load_file: Callable[[str], Awaitable[bytes]]
    store_files: Callable[[Mapping[str, bytes]], Awaitable[None]]
    redact: Redactor


@dataclass(slots=True)
class CellScope:
    """What the calls of one running cell can reach, and what they have done."""

    conversation: Conversation
    workspace: Path
    record: Record
    # Makes a call to the world, through the gate.
    call: Callable[[str, dict[str, Any]], Awaitable[Any]]
    sent: int = 0
    waits: bool = False
    # The model must read why, so no other wait of the cell ends the turn.
    wait_refused: bool = False
    # What to tell the model, if a call ended the cell.
    ended: str = ""


Handler = Callable[[CellScope, A], Awaitable[Any]]

FUNCTIONS: list[HostFunction] = []
HANDLERS: dict[str, Callable[[CellScope, dict[str, Any]], Awaitable[Any]]] = {}


def host_call(
    name: str, arguments: type[A], *, replies: bool = True
) -> Callable[[Handler[A]], None]:
    """The handler's docstring is what the model reads."""

    def declare(handler: Handler[A]) -> None:
        signature = Signature(name, arguments, handler.__doc__ or "")
        FUNCTIONS.append(signature.function(replies=replies))
        HANDLERS[name] = lambda scope, given: handler(scope, signature.check(given))

    return declare


class Send(Arguments):
    text: str
    files: list[str] | None = None


@host_call("local.send", Send)
async def send(scope: CellScope, arguments: Send) -> None:
    """Say something in this conversation, as Markdown. Returns once it is committed.

    `files` are paths in the workspace: up to 10, and 20 MiB in all. Images show inline.
    """
    paths = arguments.files or []
    limits.check_text(arguments.text, has_files=bool(paths))
    files: list[File] = []
    if paths:
        files, blobs = await asyncio.to_thread(_read_all, scope, paths)
        await scope.conversation.store_files(blobs)
    text = scope.conversation.redact(arguments.text)
    await scope.record(
        lambda state, rules: speech(state, rules, text, files, next(iter(state.standing.taint), ""))
    )
    scope.sent += 1


def _read_all(scope: CellScope, paths: list[str]) -> tuple[list[File], dict[str, bytes]]:
    limits.check_files([0] * len(paths))
    files, blobs = [], {}
    for path in paths:
        data = read_file(scope.workspace, path, max_bytes=limits.MAX_FILE_BYTES)
        data = scope.conversation.redact.in_bytes(data)
        files.append(describe(Path(path).name, data))
        limits.check_files([file.size for file in files])
        blobs[files[-1].sha256] = data
    return files, blobs


class ReadMessage(Arguments):
    input_id: str


@host_call("local.message", ReadMessage)
async def message(scope: CellScope, arguments: ReadMessage) -> str:
    """Return the whole text of a message that was shortened for you."""
    return await scope.conversation.read_input(arguments.input_id)


@host_call("runtime.wait", Timer, replies=False)
async def wait(scope: CellScope, arguments: Timer) -> None:
    """End the turn when this cell ends, unless it raises. The next message wakes you.

    With `seconds` or `until`, you are also woken then, as by `schedules.timer`.
    """
    if arguments.seconds is not None or arguments.until is not None:
        await scope.call(TIMER.name, arguments.model_dump())
    scope.waits = True
