"""What is sent to the model's server."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import orjson

from wakeful.route_settings import Route
from wakeful_protos.journal.v1.file_pb2 import File
from wakeful_protos.journal.v1.message_pb2 import (
    ROLE_ASSISTANT,
    ROLE_TOOL,
    Message,
    ToolCall,
)
from wakeful_turns.context import Entry, Prompt

# Several servers refuse a message with nothing in it.
_NO_TEXT = "(empty)"
# What Gemini takes in place of its signature, on a call that it did not make.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_OPENAI_MODEL = re.compile(r"(gpt-|o)\d")
_GPT_VERSION = re.compile(r"gpt-(\d)(?:\.(\d+))?(?!\d)")


def provider_of(route: Route) -> str:
    """The server's host, with its port if the route gives one."""
    return urlsplit(route.base_url).netloc.lower()


def request_parameters(route: Route) -> dict[str, Any]:
    """A request's fields other than its messages and tools."""
    parameters: dict[str, Any] = {"model": route.name, "stream": True}
    if route.parameters.get("stream", True):
        parameters["stream_options"] = {"include_usage": True}
    if route.parameters.keys().isdisjoint({"max_tokens", "max_completion_tokens"}):
        parameters[_output_cap_key(route)] = route.max_output_tokens
    if _refuses_tools_while_reasoning(route.name):
        parameters["reasoning_effort"] = "none"
    parameters |= route.parameters
    return {key: value for key, value in parameters.items() if value is not None}


def output_cap(route: Route) -> int:
    """The most tokens that an answer may have, or 0 if the request sets no limit."""
    parameters = request_parameters(route)
    caps = (parameters.get(key) for key in ("max_tokens", "max_completion_tokens"))
    return next((cap for cap in caps if isinstance(cap, int) and cap > 0), 0)


def _output_cap_key(route: Route) -> str:
    hosted_by_openai = _is_under(provider_of(route), "openai.com", "openai.azure.com")
    if hosted_by_openai or _OPENAI_MODEL.match(route.name):
        return "max_completion_tokens"
    return "max_tokens"


def _refuses_tools_while_reasoning(model: str) -> bool:
    version = _GPT_VERSION.match(model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 4)


def _is_under(provider: str, *domains: str) -> bool:
    host = "." + provider.partition(":")[0]
    return any(host.endswith("." + domain) for domain in domains)


@dataclass(frozen=True, slots=True)
class _Dialect:
    """All that a message's encoding depends on besides the message."""

    provider: str
    needs_reasoning: bool
    needs_signatures: bool

    @classmethod
    def of(cls, provider: str, model: str) -> "_Dialect":
        """The model's name counts too, since a relay hides the host but not its rules."""
        return cls(
            provider,
            needs_reasoning=_is_under(provider, "deepseek.com") or model.startswith("deepseek-"),
            needs_signatures=_is_under(provider, "googleapis.com") or model.startswith("gemini-"),
        )


def request_body(prompt: Prompt) -> bytes:
    """The exact request for `prompt`. Each message is encoded once, and kept on its entry."""
    setup = prompt.setup
    opening, dialect, cache_key = _prepare(
        setup.provider, setup.parameters_json, setup.tools_json, setup.system_prompt
    )
    parts = [opening]
    parts += [_encoded(entry, prompt.images, dialect, cache_key) for entry in prompt.entries]
    parts.append(b"]}")
    return b"".join(parts)


@lru_cache(maxsize=16)
def _prepare(
    provider: str, parameters_json: str, tools_json: str, system_prompt: str
) -> tuple[bytes, _Dialect, str]:
    """The request up to the end of its system message, its dialect, and that dialect's key."""
    fields = orjson.loads(parameters_json or "{}")
    for ours in ("tools", "messages"):
        fields.pop(ours, None)
    if tools := orjson.loads(tools_json or "[]"):
        fields["tools"] = [{"type": "function", "function": tool} for tool in tools]
    fields["messages"] = [{"role": "system", "content": system_prompt}]
    dialect = _Dialect.of(provider, str(fields.get("model")))
    return orjson.dumps(fields).removesuffix(b"]}"), dialect, repr(dialect)


def _encoded(entry: Entry, images: Mapping[str, bytes], dialect: _Dialect, cache_key: str) -> bytes:
    if entry.encoded is None or entry.encoded[0] != cache_key:
        entry.encoded = cache_key, b"," + orjson.dumps(_message(entry.message, images, dialect))
    return entry.encoded[1]


def _message(message: Message, images: Mapping[str, bytes], dialect: _Dialect) -> dict[str, Any]:
    if message.role == ROLE_ASSISTANT:
        return _assistant_message(message, dialect)
    content = message.text or _NO_TEXT
    if message.role == ROLE_TOOL:
        return {"role": "tool", "tool_call_id": message.call_id, "content": content}
    if not message.images:
        return {"role": "user", "content": content}
    shown = [_image(file, images[file.sha256]) for file in message.images]
    return {"role": "user", "content": [{"type": "text", "text": content}, *shown]}


def _image(file: File, data: bytes) -> dict[str, Any]:
    url = f"data:{file.media_type};base64,{base64.b64encode(data).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _assistant_message(message: Message, dialect: _Dialect) -> dict[str, Any]:
    def extras(holder: Message | ToolCall) -> Any:
        made_here = message.provider == dialect.provider
        return orjson.loads(holder.extras_json) if made_here and holder.extras_json else {}

    text = message.text if message.text.strip() else None
    fields: dict[str, Any] = {"role": "assistant", "content": text, **extras(message)}
    if calls := [_call(call) | extras(call) for call in message.calls]:
        fields["tool_calls"] = calls
        if dialect.needs_signatures:
            calls[0].setdefault("extra_content", _UNSIGNED)
    elif text is None:
        fields["content"] = _NO_TEXT
    if dialect.needs_reasoning:
        fields.setdefault("reasoning_content", "")
    return fields


def _call(call: ToolCall) -> dict[str, Any]:
    """Servers validate history too, so one broken call would fail every later request."""
    name = _NOT_IN_A_NAME.sub("_", call.name[:64]) or "unnamed"
    arguments = call.arguments
    if not _is_json_object(arguments):
        arguments = orjson.dumps({"invalid_arguments": arguments}).decode()
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(orjson.loads(text), dict)
    except orjson.JSONDecodeError:
        return False
