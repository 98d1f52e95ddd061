"""One request to the Responses API."""

from functools import cached_property
from typing import Any

import openai
import orjson
from openai.types import responses as types

from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.context import Prompt
from wakeful_turns.model import failures
from wakeful_turns.model.blocks import BlockAnswer
from wakeful_turns.model.responses.request import body, origin
from wakeful_turns.model.scrubbing import OnFragment, Scrubber
from wakeful_turns.model.sdk import SdkClient, Stream
from wakeful_turns.model.wire import reported_usage, tokens

# The fields of each kind of item that the API takes back.
_KEPT: dict[str, Any] = {
    "reasoning": {"type", "id", "summary", "encrypted_content"},
    "message": {"type", "id", "role", "status", "phase", "content"},
    "function_call": {"type", "id"},
}
# Between the messages of one answer, and between the parts of a summary.
_BREAK = "\n\n"


class ResponsesAnswer(BlockAnswer[types.ResponseStreamEvent]):
    def __init__(self, scrub: Scrubber, on_fragment: OnFragment | None, origin: str) -> None:
        super().__init__(scrub, on_fragment, origin)
        # The indexes of the items that have had a delta.
        self._streamed: set[int] = set()

    def read(self, event: types.ResponseStreamEvent) -> None:
        match event.type:
            case "response.created":
                self.response_id, self.response_model = event.response.id, event.response.model
            case "response.output_item.added":
                self._begin_item(event.output_index, event.item)
            case "response.output_text.delta" | "response.refusal.delta":
                self._streamed.add(event.output_index)
                self.add_prose(event.delta)
            case "response.reasoning_summary_part.added" if event.summary_index:
                self.add_reasoning(_BREAK)
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.add_reasoning(event.delta)
            case "response.function_call_arguments.delta":
                self._streamed.add(event.output_index)
                self.add_arguments(event.output_index, event.delta)
            case "response.output_item.done":
                self._end_item(event.output_index, event.item)
            case "response.completed" | "response.incomplete" | "response.failed":
                self._end(event.response)
            case "error":
                raise self._reported(event)

    def _begin_item(self, index: int, item: types.ResponseOutputItem) -> None:
        self.count(len(item.type))
        if item.type == "function_call":
            self.begin_call(index, item.call_id, item.name)
        elif item.type == "message" and any(kept["type"] == "message" for kept in self.blocks):
            self.add_prose(_BREAK)

    def _end_item(self, index: int, item: types.ResponseOutputItem) -> None:
        """Only here is the encrypted reasoning whole."""
        if item.type == "function_call" and index not in self._streamed:
            self.add_arguments(index, item.arguments)
        elif item.type == "message" and index not in self._streamed:
            parts = (p.refusal if p.type == "refusal" else p.text for p in item.content)
            self.add_prose("".join(parts))
        if item.type in _KEPT:
            kept = item.model_dump(include=_KEPT[item.type], exclude_none=True, warnings=False)
            self.blocks.append(kept)
            self.count(len(kept.get("encrypted_content", "")))

    def _end(self, response: types.Response) -> None:
        counts = response.usage.model_dump(warnings=False) if response.usage else {}
        self.counted = reported_usage(
            tokens(counts, "input_tokens"),
            tokens(counts, "output_tokens"),
            tokens(counts.get("input_tokens_details"), "cached_tokens"),
            tokens(counts.get("input_tokens_details"), "cache_write_tokens"),
            tokens(counts.get("output_tokens_details"), "reasoning_tokens"),
        )
        if response.error:
            raise self._reported(response.error)
        if response.status == "failed":
            raise failures.broken("broke off its answer")
        if response.incomplete_details and response.incomplete_details.reason == "content_filter":
            raise failures.filtered()
        self.finished, self.cut_short = True, response.status == "incomplete"

    def _reported(self, error: openai.BaseModel) -> failures.Failure:
        report = self._scrub.value(error.model_dump(exclude_none=True, warnings=False))
        return failures.reported(report, orjson.dumps(report))

    def responded(self) -> Event:
        """Reasoning is refused without its content, or without the item that followed it."""
        reasoning = [item for item in self.blocks if item["type"] == "reasoning"]
        if not (reasoning or any("phase" in item for item in self.blocks)):
            self.blocks.clear()
        followed = bool(self.blocks) and self.blocks[-1]["type"] != "reasoning"
        whole = all("encrypted_content" in item for item in reasoning)
        return self._responded(returnable=followed and whole)


class ResponsesModel(SdkClient[types.ResponseStreamEvent]):
    api_error = openai.APIError

    @cached_property
    def _sdk(self) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(
            base_url=self._route.base_url, api_key=self._key, http_client=self._http, max_retries=0
        )

    def _answer(self, prompt: Prompt, on_fragment: OnFragment | None) -> ResponsesAnswer:
        return ResponsesAnswer(self._scrub, on_fragment, origin(prompt.setup))

    async def _open(self, prompt: Prompt) -> Stream[types.ResponseStreamEvent]:
        fields = orjson.loads(body(prompt))
        # `extra_body` goes out as it is.
        return await self._sdk.responses.create(stream=True, extra_body=fields)
