"""The parts of a request, made fit for any API, whichever one the conversation began on."""

import base64
import re
from collections.abc import Mapping
from itertools import count
from typing import Any

import orjson

from wakeful_protos.journal.v1.file_pb2 import File
from wakeful_protos.journal.v1.message_pb2 import Message, ToolCall

# Several servers refuse a message with nothing in it.
NO_TEXT = "(empty)"
_ABOUT_TOOLS = ("tool_choice", "parallel_tool_calls")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


def fields_of(parameters_json: str, tools_json: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A request's parameters and tools. With no tools, a parameter about them is an error."""
    fields, tools = orjson.loads(parameters_json or "{}"), orjson.loads(tools_json or "[]")
    for name in ("messages", "tools", *(() if tools else _ABOUT_TOOLS)):
        fields.pop(name, None)
    return fields, tools


def name_of(call: ToolCall) -> str:
    """Servers validate history too, so one broken call would fail every later request."""
    return _NOT_IN_A_NAME.sub("_", call.name[:64]) or "unnamed"


def arguments_of(call: ToolCall) -> str:
    """Always a JSON object."""
    try:
        if isinstance(orjson.loads(call.arguments), dict):
            return call.arguments
    except orjson.JSONDecodeError:
        pass
    return orjson.dumps({"invalid_arguments": call.arguments}).decode()


def data_url(file: File, images: Mapping[str, bytes]) -> str:
    return f"data:{file.media_type};base64,{base64.b64encode(images[file.sha256]).decode()}"


def kept_blocks(message: Message, origin: str) -> list[dict[str, Any]]:
    """The message's blocks as its server gave them, if they may go back to `origin`."""
    return orjson.loads(message.extras_json)["blocks"] if message.provider == origin else []


class CallIds:
    """Ids that are plain, and unique in the whole request. Some servers start afresh each time."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._latest: dict[str, str] = {}
        self._spare = (f"call_{number}" for number in count())

    def of_call(self, call: ToolCall) -> str:
        chosen = call.id
        while chosen in self._taken or not _ID.fullmatch(chosen):
            chosen = next(self._spare)
        self._taken.add(chosen)
        self._latest[call.id] = chosen
        return chosen

    def of_result(self, message: Message) -> str:
        return self._latest[message.call_id]
