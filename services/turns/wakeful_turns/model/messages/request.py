"""What is sent to the Messages API."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import orjson

from wakeful.sections.routes import Route
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, ROLE_TOOL, Message
from wakeful_turns.context import Prompt
from wakeful_turns.model import history
from wakeful_turns.model.history import CallIds
from wakeful_turns.model.wire import as_object

Block = dict[str, Any]

_CACHED = {"type": "ephemeral"}
_VERSION = re.compile(r"claude-[a-z]+-(\d+)(?:-(\d\d?)(?!\d))?")


def parameters(route: Route) -> dict[str, Any]:
    cap = route.output_tokens
    # At the top level, this puts a breakpoint at the conversation's end, wherever that is.
    fields = {"model": route.name, "stream": True, "max_tokens": cap, "cache_control": _CACHED}
    version = _VERSION.match(route.name)
    if version and (int(version[1]), int(version[2] or 0)) >= (4, 6):
        fields["thinking"] = {"type": "adaptive", "display": "summarized"}
    return fields


def origins(prompt: Prompt) -> Iterator[str]:
    """For each message, and then for the answer, a name for all that comes before it.

    A thinking block's signature is bound to that, so it goes back only while that is unchanged.
    """
    setup = prompt.setup
    fixed = (setup.parameters_json, setup.tools_json, setup.system_prompt)
    before = hashlib.sha256("\0".join(fixed).encode())
    for entry in (*prompt.entries, None):
        yield f"{setup.provider} messages {before.hexdigest()[:16]}"
        before.update(entry.digest if entry else b"")


def body(prompt: Prompt) -> bytes:
    fields, tools = history.fields_of(prompt.setup.parameters_json, prompt.setup.tools_json)
    if tools:
        fields["tools"] = [_tool(**tool) for tool in tools]
    # A second breakpoint keeps the fixed prompt cached through a compaction, and for all sessions.
    cached = {"cache_control": fields["cache_control"]} if "cache_control" in fields else {}
    fields["system"] = [_text(prompt.setup.system_prompt) | cached]
    fields["messages"] = messages = _messages(prompt)
    if as_object(fields.get("thinking")).get("type") == "enabled" and _began_unthinking(messages):
        del fields["thinking"]
    return orjson.dumps(fields)


def _tool(name: str, description: str, parameters: Block) -> Block:
    return {"name": name, "description": description, "input_schema": parameters}


def _messages(prompt: Prompt) -> list[dict[str, Any]]:
    """Roles alternate, so the results of a step and the messages after them become one."""
    ids = CallIds()
    messages: list[dict[str, Any]] = []
    for entry, origin in zip(prompt.entries, origins(prompt), strict=False):
        if entry.message.role == ROLE_ASSISTANT:
            role, content = "assistant", _assistant(entry.message, origin, ids)
        else:
            role, content = "user", _user(entry.message, prompt.images, ids)
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += content
    return messages


def _user(message: Message, images: Mapping[str, bytes], ids: CallIds) -> list[Block]:
    text = _text(message.text)
    if message.role == ROLE_TOOL:
        return [{"type": "tool_result", "tool_use_id": ids.of_result(message), "content": [text]}]
    return [text, *(_image(file.media_type, images[file.sha256]) for file in message.images)]


def _assistant(message: Message, origin: str, ids: CallIds) -> list[Block]:
    calls = (
        {
            "type": "tool_use",
            "id": ids.of_call(call),
            "name": history.name_of(call),
            "input": orjson.loads(history.arguments_of(call)),
        }
        for call in message.calls
    )
    if kept := history.kept_blocks(message, origin):
        return [next(calls) if block["type"] == "tool_use" else block for block in kept]
    speaks = message.text.strip() or not message.calls
    return [_text(message.text), *calls] if speaks else list(calls)


def _began_unthinking(messages: list[dict[str, Any]]) -> bool:
    """With a fixed thinking budget, a step that awaits its results must open with thinking."""
    if messages[-1]["content"][-1]["type"] != "tool_result":
        return False
    return "thinking" not in messages[-2]["content"][0]["type"]


def _text(text: str) -> Block:
    return {"type": "text", "text": text if text.strip() else history.NO_TEXT}


def _image(media_type: str, data: bytes) -> Block:
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    return {"type": "image", "source": source}
