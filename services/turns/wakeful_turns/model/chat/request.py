"""What is sent for a chat completion."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from wakeful.sections.routes import Route
from wakeful_protos.journal.v1.message_pb2 import (
    ROLE_ASSISTANT,
    ROLE_TOOL,
    Message,
    Setup,
    ToolCall,
)
from wakeful_turns.context import Prompt
from wakeful_turns.model import history
from wakeful_turns.model.history import NO_TEXT

# What Gemini takes in place of its signature, on a call that it did not make.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_OPENAI_MODEL = re.compile(r"(gpt-|o)\d")
_GPT_VERSION = re.compile(r"gpt-(\d)(?:\.(\d+))?(?!\d)")


def parameters(route: Route) -> dict[str, Any]:
    fields: dict[str, Any] = {"model": route.name, "stream": True}
    if route.parameters.get("stream", True):
        fields["stream_options"] = {"include_usage": True}
    if route.parameters.keys().isdisjoint({"max_tokens", "max_completion_tokens"}):
        fields[_output_cap_key(route)] = route.output_tokens
    if _refuses_tools_while_reasoning(route.name):
        fields["reasoning_effort"] = "none"
    return fields


def _output_cap_key(route: Route) -> str:
    hosted_by_openai = _is_under(route.provider, "openai.com", "openai.azure.com")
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


def body(prompt: Prompt) -> bytes:
    """The exact request for `prompt`. Each message is encoded once, and kept on its entry."""
    preamble = prompt.preamble
    opening, dialect, cache_key = preamble.encoded = preamble.encoded or _prepare(preamble.setup)
    parts = [opening]
    for entry in prompt.entries:
        if entry.encoded is None or entry.encoded[0] != cache_key:
            message = _message(entry.message, prompt.images, dialect)
            entry.encoded = cache_key, b"," + orjson.dumps(message)
        parts.append(entry.encoded[1])
    parts.append(b"]}")
    return b"".join(parts)


def _prepare(setup: Setup) -> tuple[bytes, _Dialect, str]:
    """The request up to the end of its system message, its dialect, and that dialect's key."""
    fields, tools = history.fields_of(setup.parameters_json, setup.tools_json)
    if tools:
        fields["tools"] = [{"type": "function", "function": tool} for tool in tools]
    fields["messages"] = [{"role": "system", "content": setup.system_prompt}]
    dialect = _Dialect.of(setup.provider, str(fields.get("model")))
    return orjson.dumps(fields).removesuffix(b"]}"), dialect, repr(dialect)


def _message(message: Message, images: Mapping[str, bytes], dialect: _Dialect) -> dict[str, Any]:
    if message.role == ROLE_ASSISTANT:
        return _assistant_message(message, dialect)
    content = message.text or NO_TEXT
    if message.role == ROLE_TOOL:
        return {"role": "tool", "tool_call_id": message.call_id, "content": content}
    if not message.images:
        return {"role": "user", "content": content}
    urls = (history.data_url(file, images) for file in message.images)
    shown = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": "user", "content": [{"type": "text", "text": content}, *shown]}


def _assistant_message(message: Message, dialect: _Dialect) -> dict[str, Any]:
    made_here = message.provider == dialect.provider
    text = message.text if message.text.strip() else None
    fields: dict[str, Any] = {"role": "assistant", "content": text}
    if made_here and message.extras_json:
        fields |= orjson.loads(message.extras_json)
    if calls := [_call(call, made_here) for call in message.calls[:]]:
        fields["tool_calls"] = calls
        if dialect.needs_signatures:
            calls[0].setdefault("extra_content", _UNSIGNED)
    elif text is None:
        fields["content"] = NO_TEXT
    if dialect.needs_reasoning:
        fields.setdefault("reasoning_content", "")
    return fields


def _call(call: ToolCall, made_here: bool) -> dict[str, Any]:
    function = {"name": history.name_of(call), "arguments": history.arguments_of(call)}
    fields = {"id": call.id, "type": "function", "function": function}
    return fields | orjson.loads(call.extras_json) if made_here and call.extras_json else fields
