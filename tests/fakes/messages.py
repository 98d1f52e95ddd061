"""A scripted Messages server on loopback, as strict about requests as Anthropic's."""

import base64
import hashlib
import json
import re

from tests.fakes.provider import FakeProvider, Raw, check_image, halves, require

FIELDS = {"model", "max_tokens", "messages", "stream", "system", "tools", "thinking"}
OPTIONAL = {"cache_control", "metadata", "output_config", "tool_choice"}
BLOCKS = {
    "text": {"text"},
    "image": {"source"},
    "tool_use": {"id", "name", "input"},
    "tool_result": {"tool_use_id", "content"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
}
ROLES = {
    "system": {"text"},
    "user": {"text", "image", "tool_result"},
    "assistant": {"text", "tool_use", "thinking", "redacted_thinking"},
    "result": {"text", "image"},
}


def check_tool_name(name):
    require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), "a tool's name does not match the pattern")


def error(status, kind, message, headers=None, **fields):
    body = {"type": "error", "error": {"type": kind, "message": message, **fields}}
    return Raw([json.dumps(body).encode()], status, "application/json", headers or {})


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def start(**usage):
    usage = {"input_tokens": 10, "output_tokens": 1} | usage
    message = {"id": "msg_1", "role": "assistant", "model": "scripted", "content": []}
    return event("message_start", message=message | {"usage": usage})


def block(index, opening, *deltas):
    yield event("content_block_start", index=index, content_block=opening)
    yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
    yield event("content_block_stop", index=index)


def stop(reason, **usage):
    ending = event("message_delta", delta={"stop_reason": reason}, usage=usage)
    return ending + event("message_stop")


class FakeMessages(FakeProvider):
    """Signatures are bound to all that came before, and the cache is one of whole messages.

    A new `secret` makes the earlier signatures invalid.
    """

    api = "messages"
    path = "/v1/messages"
    secret = "first"

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._cached = set()

    @property
    def base_url(self):
        return f"http://127.0.0.1:{self.port}"

    def _unauthorized(self, http):
        key = (
            http.headers.get("x-api-key") or http.headers.get("Authorization", "")[len("Bearer ") :]
        )
        if not key or self.api_key not in (None, key):
            return error(401, "authentication_error", f"invalid x-api-key {key}")
        if "anthropic-version" not in http.headers:
            return error(400, "invalid_request_error", "anthropic-version: header is required")
        return None

    def _refusal(self, problem):
        return error(400, "invalid_request_error", problem)

    def _check(self, request):
        require(request.keys() <= FIELDS | OPTIONAL, f"extra inputs: {request.keys() - FIELDS}")
        require(request["model"] and request["stream"] is True, "no model, or no stream")
        require(request["max_tokens"] >= 1, "max_tokens must be at least 1")
        require("tools" in request or "tool_choice" not in request, "tool_choice needs tools")
        for tool in request.get("tools", []):
            require(tool.keys() == {"name", "description", "input_schema"}, "a malformed tool")
            require(tool["input_schema"]["type"] == "object", "input_schema must be an object")
            check_tool_name(tool["name"])
        self._check_cache(request)
        require(json.dumps(request).count('"cache_control"') <= 4, "over 4 cache_control blocks")
        self._check_order(messages := request["messages"])
        for part in request["system"]:
            self._check_block(part, "system")
        for position, message in enumerate(messages):
            require(message.keys() == {"role", "content"} and message["content"], "no content")
            for part in message["content"]:
                self._check_block(part, message["role"])
                if part["type"] == "thinking":
                    right = self._signature(request, position, part["thinking"])
                    require(part["signature"] == right, "Invalid `signature` in `thinking` block")
            require("thinking" not in message["content"][-1]["type"], "it ends with thinking")
        thinking = request.get("thinking", {"type": "disabled"})
        require(thinking["type"] in ("adaptive", "enabled", "disabled"), "a bad thinking type")
        require(("budget_tokens" in thinking) == (thinking["type"] == "enabled"), "a bad budget")
        if thinking["type"] == "enabled":
            require(1024 <= thinking["budget_tokens"] < request["max_tokens"], "a bad budget")
            if messages[-1]["content"][-1]["type"] == "tool_result":
                first = messages[-2]["content"][0]["type"]
                require("thinking" in first, f"Expected `thinking`, but found `{first}`")

    def _check_cache(self, holder):
        control = holder.get("cache_control", {"type": "ephemeral"})
        known = control["type"] == "ephemeral" and control.get("ttl", "5m") in ("5m", "1h")
        require(known, "a bad cache_control")

    def _check_order(self, messages):
        roles = [message["role"] for message in messages]
        require(roles == (["user", "assistant"] * len(roles))[: len(roles) | 1], "roles alternate")
        open_calls, seen = [], []
        for message in messages:
            results = [part.get("tool_use_id") for part in message["content"]]
            require(results[: len(open_calls)] == open_calls, "a tool_use has no tool_result first")
            require(not any(results[len(open_calls) :]), "an unexpected tool_use_id")
            open_calls = [part["id"] for part in message["content"] if part["type"] == "tool_use"]
            seen += open_calls
        require(len(set(seen)) == len(seen), "tool_use ids must be unique")

    def _check_block(self, part, role):
        kind = part["type"]
        require(part.keys() - {"type", "cache_control"} == BLOCKS[kind], f"a malformed {kind}")
        require(kind in ROLES[role], f"a misplaced {kind}")
        require("thinking" not in kind or "cache_control" not in part, "thinking is not cached")
        self._check_cache(part)
        if kind == "text":
            require(part["text"].strip().encode(), "text blocks must contain non-whitespace text")
        elif kind == "tool_use":
            require(re.fullmatch(r"[a-zA-Z0-9_-]+", part["id"]), "a tool_use id has other letters")
            require(isinstance(part["input"], dict), "a tool_use's input must be an object")
            check_tool_name(part["name"])
        elif kind == "tool_result":
            for inner in part["content"]:
                self._check_block(inner, "result")
        elif kind == "image":
            source = part["source"]
            require(source["type"] == "base64", "an unknown source")
            require(len(source["data"]) <= self.max_image_bytes, "image exceeds the maximum")
            check_image(source["media_type"], base64.b64decode(source["data"], validate=True))

    def _prefix(self, request, count):
        return json.dumps([request.get("tools"), request["system"], request["messages"][:count]])

    def _signature(self, request, position, thinking):
        signed = [self.secret, request["model"], self._prefix(request, position), thinking]
        return hashlib.sha256(json.dumps(signed).encode()).hexdigest()

    def _usage(self, request):
        prefixes = [self._prefix(request, n + 1) for n in range(len(request["messages"]))]
        if "cache_control" not in request:
            return {"input_tokens": len(prefixes[-1]) // 4}
        read = max((len(prefix) for prefix in prefixes if prefix in self._cached), default=0) // 4
        self._cached.add(prefixes[-1])
        written = len(prefixes[-1]) // 4 - read
        return {
            "input_tokens": 3,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }

    def _stream(self, answer, request, request_size):
        blocks = []
        if answer.reasoning and "thinking" in request:
            signature = self._signature(request, len(request["messages"]), answer.reasoning)
            deltas = [{"type": "thinking_delta", "thinking": p} for p in halves(answer.reasoning)]
            deltas.append({"type": "signature_delta", "signature": signature})
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, *deltas))
        deltas = [{"type": "text_delta", "text": piece} for piece in halves(answer.text or "\n\n")]
        blocks.append(({"type": "text", "text": ""}, *deltas))
        for name, arguments in answer.calls:
            call = {"type": "tool_use", "id": f"toolu_{next(self._call_numbers)}", "name": name}
            pieces = ["", *halves(arguments)]
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            blocks.append((call | {"input": {}}, *deltas))
        chunks = [chunk for index, parts in enumerate(blocks) for chunk in block(index, *parts)]
        reason = answer.finish_reason or ("tool_use" if answer.calls else "end_turn")
        opening = start(**answer.usage or self._usage(request))
        return Raw([opening, event("ping"), *chunks, stop(reason, output_tokens=10)])
