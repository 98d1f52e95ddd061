"""A scripted Responses server on loopback, as strict about requests as OpenAI's."""

import base64
import hashlib
import json

from tests.fakes.messages import check_tool_name, event
from tests.fakes.provider import FakeProvider, Raw, check_image, data_url, halves, require

FIELDS = {"model", "input", "instructions", "stream", "store", "tools", "max_output_tokens"}
OPTIONAL = {"include", "reasoning", "tool_choice", "parallel_tool_calls", "prompt_cache_key"}
ITEMS = {
    "message": {"role", "content", "id", "status", "phase"},
    "reasoning": {"id", "summary", "encrypted_content"},
    "function_call": {"id", "call_id", "name", "arguments"},
    "function_call_output": {"call_id", "output"},
}
ID_PREFIXES = {"message": "msg", "reasoning": "rs", "function_call": "fc"}


def response(status, **fields):
    body = {"id": "resp_1", "model": "scripted", "status": status, "output": [], **fields}
    return event(f"response.{'created' if status == 'in_progress' else status}", response=body)


def item(index, whole, opening, kind="", pieces=()):
    yield event("response.output_item.added", output_index=index, item=whole | opening)
    yield from (event(f"response.{kind}.delta", output_index=index, delta=p) for p in pieces)
    yield event("response.output_item.done", output_index=index, item=whole)


class FakeResponses(FakeProvider):
    """It stores nothing. A new `secret` makes the earlier reasoning unreadable."""

    api = "responses"
    path = "/v1/responses"
    secret = "first"

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        # The item that followed each piece of reasoning.
        self._follower = {}

    def _check(self, request):
        require(request.keys() <= FIELDS | OPTIONAL, f"unknown: {request.keys() - FIELDS}")
        require(request["model"] and request["stream"] is True, "no model, or no stream")
        require(request["store"] is False, "this organization may store nothing")
        require(request["max_output_tokens"] >= 16, "max_output_tokens is below the minimum")
        require("tools" in request or "tool_choice" not in request, "tool_choice needs tools")
        for tool in request.get("tools", []):
            require(tool["type"] == "function", "an unknown kind of tool")
            check_tool_name(tool["name"])
            closed = tool["parameters"].get("additionalProperties") is False
            require(closed or tool["strict"] is False, "additionalProperties must be false")
        if request["model"].startswith("gpt-4"):
            require(not request.keys() & {"reasoning", "include"}, "this model does not reason")
        items = request["input"]
        ids = [one["id"] for one in items if "id" in one]
        require(len(set(ids)) == len(ids), "Duplicate item found")
        for position, one in enumerate(items):
            kind = one.get("type", "message")
            require(one.keys() - {"type"} <= ITEMS[kind], f"unknown parameter on a {kind}")
            require("id" not in one or one["id"].startswith(ID_PREFIXES[kind]), "Invalid id")
            if kind == "message":
                self._check_message(one)
            elif kind == "function_call":
                require(isinstance(one["arguments"], str), "arguments must be a string")
                check_tool_name(one["name"])
            elif kind == "function_call_output":
                earlier = [other.get("call_id") for other in items[:position]]
                require(one["call_id"] in earlier, "No tool call found for function call output")
                require(isinstance(one["output"], str | list), "output must be a string or a list")
            elif kind == "reasoning":
                self._check_reasoning(request, one, items[position + 1 : position + 2])
            if one.get("id") in self._follower.values():
                before = self._follower.get(items[position - 1].get("id"))
                require(before == one["id"], "provided without its required 'reasoning' item")
        calls = [one["call_id"] for one in items if one.get("type") == "function_call"]
        outputs = [one["call_id"] for one in items if one.get("type") == "function_call_output"]
        require(calls == outputs, "No tool output found for function call")
        require(len(set(calls)) == len(calls), "Duplicate item found")
        require(all(0 < len(call) <= 64 for call in calls), "call_id is empty or too long")

    def _check_message(self, message):
        require(message["role"] in ("user", "assistant") and message["content"], "a bad message")
        said = ("output_text", "refusal")
        allowed = ("input_text", "input_image") if message["role"] == "user" else said
        for part in [] if isinstance(message["content"], str) else message["content"]:
            require(part["type"] in allowed, f"Invalid value: {part['type']}")
            if part["type"] == "input_image":
                media_type, encoded = data_url(part["image_url"])
                require(self.vision and part["detail"], "this model takes no images")
                check_image(media_type, base64.b64decode(encoded, validate=True))

    def _check_reasoning(self, request, reasoning, following):
        name = reasoning["id"]
        require(isinstance(reasoning["summary"], list), "summary is required")
        require("encrypted_content" in reasoning, f"Item with id '{name}' not found")
        readable = reasoning["encrypted_content"] == self._encrypted(request, name)
        require(readable, "invalid_encrypted_content")
        followed = [one.get("id") for one in following] == [self._follower.get(name, "")]
        require(followed, "provided without its required following item")

    def _encrypted(self, request, name):
        return hashlib.sha256(
            json.dumps([self.secret, request["model"], name]).encode()
        ).hexdigest()

    def _items(self, answer, request):
        if answer.reasoning:
            name = f"rs_{next(self._call_numbers)}"
            summary = [{"type": "summary_text", "text": answer.reasoning}]
            whole = {"type": "reasoning", "id": name, "summary": summary, "content": []}
            if "reasoning.encrypted_content" in request.get("include", []):
                whole["encrypted_content"] = self._encrypted(request, name)
            opening = {"summary": [], "encrypted_content": "incomplete"}
            yield whole, opening, "reasoning_summary_text", halves(answer.reasoning)
        if answer.text:
            content = [{"type": "output_text", "text": answer.text, "annotations": []}]
            whole = {"type": "message", "id": f"msg_{next(self._call_numbers)}", "content": content}
            whole |= {"role": "assistant", "status": "completed"}
            whole["phase"] = "commentary" if answer.calls else "final_answer"
            yield whole, {"content": []}, "output_text", halves(answer.text)
        for name, arguments in answer.calls:
            number = next(self._call_numbers)
            whole = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}"}
            whole |= {"name": name, "arguments": arguments, "status": "completed"}
            yield whole, {"arguments": ""}, "function_call_arguments", halves(arguments)

    def _stream(self, answer, request, request_size):
        items = list(self._items(answer, request))
        if answer.reasoning and len(items) > 1:
            self._follower[items[0][0]["id"]] = items[1][0]["id"]
        chunks = [chunk for index, parts in enumerate(items) for chunk in item(index, *parts)]
        usage = answer.usage or {"input_tokens": request_size // 4, "output_tokens": 10}
        ending = response("completed", usage=usage)
        if reason := answer.finish_reason:
            ending = response("incomplete", usage=usage, incomplete_details={"reason": reason})
        return Raw([response("in_progress"), *chunks, ending])
