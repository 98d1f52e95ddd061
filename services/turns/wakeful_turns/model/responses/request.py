"""What is sent to the Responses API. Nothing is stored there, so each request holds it all."""

import re
from collections.abc import Mapping
from typing import Any

import orjson

from wakeful.sections.routes import Route
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, ROLE_TOOL, Message, Setup
from wakeful_turns.context import Prompt
from wakeful_turns.model import history
from wakeful_turns.model.history import CallIds

Item = dict[str, Any]

_REASONS = re.compile(r"(o\d|gpt-[5-9])(?!.*chat)")


def parameters(route: Route) -> dict[str, Any]:
    cap = route.output_tokens
    fields = {"model": route.name, "stream": True, "store": False, "max_output_tokens": cap}
    if _REASONS.match(route.name):
        fields |= {"reasoning": {"effort": "medium"}, "include": ["reasoning.encrypted_content"]}
    return fields


def origin(setup: Setup) -> str:
    """Only the model that encrypted its reasoning can read it."""
    return f"{setup.provider} responses {orjson.loads(setup.parameters_json)['model']}"


def body(prompt: Prompt) -> bytes:
    fields, tools = history.fields_of(prompt.setup.parameters_json, prompt.setup.tools_json)
    if tools:
        fields["tools"] = [{"type": "function", **tool, "strict": False} for tool in tools]
    fields["instructions"] = prompt.setup.system_prompt
    ids, here = CallIds(), origin(prompt.setup)
    items: list[Item] = []
    for message in (entry.message for entry in prompt.entries):
        if message.role == ROLE_ASSISTANT:
            items += _assistant(message, here, ids)
        else:
            items.append(_user(message, prompt.images, ids))
    return orjson.dumps(fields | {"input": items})


def _user(message: Message, images: Mapping[str, bytes], ids: CallIds) -> Item:
    text = message.text or history.NO_TEXT
    if message.role == ROLE_TOOL:
        return {"type": "function_call_output", "call_id": ids.of_result(message), "output": text}
    urls = (history.data_url(file, images) for file in message.images)
    shown = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in urls]
    return {"role": "user", "content": [{"type": "input_text", "text": text}, *shown]}


def _assistant(message: Message, here: str, ids: CallIds) -> list[Item]:
    """An item's id ties it to its reasoning, so ids go back only together with that."""
    calls = (
        {
            "type": "function_call",
            "call_id": ids.of_call(call),
            "name": history.name_of(call),
            "arguments": history.arguments_of(call),
        }
        for call in message.calls
    )
    if kept := history.kept_blocks(message, here):
        return [item | next(calls) if item["type"] == "function_call" else item for item in kept]
    if message.calls and not message.text.strip():
        return list(calls)
    return [{"role": "assistant", "content": message.text or history.NO_TEXT}, *calls]
