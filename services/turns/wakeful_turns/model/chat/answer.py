"""One answer, put together from a response's body."""

from typing import Any

import orjson

from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import Usage
from wakeful_turns.model import failures
from wakeful_turns.model.answer import Answer
from wakeful_turns.model.chat.reasoning import Reasoning
from wakeful_turns.model.scrubbing import OnFragment, Scrubber
from wakeful_turns.model.wire import (
    Payloads,
    as_object,
    as_objects,
    as_text,
    parse,
    reported_usage,
    tokens,
)

_CUT_SHORT = frozenset({"length", "max_tokens", "model_length"})


class ChatAnswer(Answer):
    def __init__(self, scrub: Scrubber, on_fragment: OnFragment | None, provider: str) -> None:
        super().__init__(scrub, on_fragment)
        # Whether the server has finished too, with the usage.
        self.done = False
        self._provider = provider
        self._payloads = Payloads()
        self._reasoning = Reasoning(scrub, on_fragment)
        self._usage: dict[str, Any] = {}
        self._timings: dict[str, Any] = {}

    def feed(self, data: bytes) -> None:
        for payload in self._payloads.feed(data):
            self._read(payload)

    def end(self) -> None:
        """The body has ended as the server meant it to."""
        if self._payloads.is_foreign and not (self.characters or self.finished):
            raise failures.not_a_model(self._payloads.start)
        if not self.done:
            for payload in self._payloads.end():
                self._read(payload)

    def _read(self, payload: bytes) -> None:
        if self.done or payload == b"[DONE]":
            self.done = True
            return
        try:
            value = parse(payload)
        except ValueError:
            # Skipping it could drop a piece from the middle of a cell's code.
            raise failures.broken("sent an answer that is not valid JSON", payload) from None
        chunks = as_objects(value)
        for chunk in chunks:
            self._read_chunk(chunk, payload)
        if self._payloads.is_document and not any("choices" in chunk for chunk in chunks):
            raise failures.not_a_model(payload)

    def _read_chunk(self, chunk: dict[str, Any], payload: bytes) -> None:
        self.response_id = self.response_id or as_text(chunk.get("id"))
        self.response_model = self.response_model or as_text(chunk.get("model"))
        if "usage" in chunk or "timings" in chunk:
            self._usage = as_object(chunk.get("usage")) or self._usage
            self._timings = as_object(chunk.get("timings")) or self._timings
        if chunk.get("error") or chunk.get("object") == "error":
            raise failures.reported(chunk, payload)
        for choice in as_objects(chunk.get("choices")):
            if choice.get("error"):
                raise failures.reported(choice, payload)
            if not choice.get("index"):
                self._read_choice(choice, payload)

    def _read_choice(self, choice: dict[str, Any], payload: bytes) -> None:
        finish_reason = as_text(choice.get("finish_reason")).lower()
        if self._payloads.is_document and (message := as_object(choice.get("message"))):
            calls = enumerate(as_objects(message.get("tool_calls")))
            self._read_delta(message | {"tool_calls": [call | {"index": n} for n, call in calls]})
            self.finished = True
        else:
            self._read_delta(as_object(choice.get("delta")))
        if finish_reason:
            if failure := failures.of_finish_reason(finish_reason, payload):
                raise failure
            self.finished = True
            self.cut_short |= finish_reason in _CUT_SHORT

    def _read_delta(self, delta: dict[str, Any]) -> None:
        self.count(self._reasoning.add(delta))
        if prose := _prose(delta.get("content") or delta.get("refusal")):
            self.add_prose(prose)
        if calls := delta.get("tool_calls"):
            self.count(sum(map(self._calls.add, as_objects(calls))))

    def responded(self) -> Event:
        event = self._whole()
        message = event.model_responded.message
        if extras := self._reasoning.finish():
            message.extras_json = orjson.dumps(extras).decode()
        if extras or any(call.extras_json for call in message.calls[:]):
            message.provider = self._provider
        return event

    def usage(self) -> Usage:
        usage = self._usage
        input_tokens = tokens(usage, "prompt_tokens")
        output_tokens = tokens(usage, "completion_tokens")
        if input_tokens:
            # Some servers count reasoning in the total alone.
            output_tokens = max(output_tokens, tokens(usage, "total_tokens") - input_tokens)
        details = usage.get("prompt_tokens_details")
        cached_tokens = (
            tokens(details, "cached_tokens")
            or tokens(usage, "prompt_cache_hit_tokens")
            or tokens(self._timings, "cache_n")
        )
        written = tokens(details, "cache_write_tokens")
        reasoning = tokens(usage.get("completion_tokens_details"), "reasoning_tokens")
        return reported_usage(input_tokens, output_tokens, cached_tokens, written, reasoning)


def _prose(content: object) -> str:
    if isinstance(content, list):
        return "".join(as_text(part.get("text")) for part in as_objects(content))
    return as_text(content)
