"""One request to the Messages API."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import anthropic
import orjson
from anthropic import types

from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.context import Prompt
from wakeful_turns.model import failures
from wakeful_turns.model.blocks import BlockAnswer
from wakeful_turns.model.messages.request import body, origins
from wakeful_turns.model.scrubbing import OnFragment, Scrubber
from wakeful_turns.model.sdk import SdkClient, Stream
from wakeful_turns.model.wire import reported_usage, tokens

_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")


class MessagesAnswer(BlockAnswer[types.RawMessageStreamEvent]):
    def __init__(self, scrub: Scrubber, on_fragment: OnFragment | None, origin: str) -> None:
        super().__init__(scrub, on_fragment, origin)
        self._counts: dict[str, Any] = {}
        # The fragments of each field of the block that is open.
        self._fields: dict[str, list[str]] = defaultdict(list)

    def read(self, event: types.RawMessageStreamEvent) -> None:
        if event.type == "message_start":
            self.response_id, self.response_model = event.message.id, event.message.model
            self._read_usage(event.message.usage)
        elif event.type == "content_block_start":
            self._begin_block(event.index, event.content_block)
        elif event.type == "content_block_delta":
            self._extend_block(event.index, event.delta)
        elif event.type == "content_block_stop":
            self._end_block()
        elif event.type == "message_delta":
            self._read_usage(event.usage)
            self._stop(event.delta.stop_reason)

    def _begin_block(self, index: int, block: types.ContentBlock) -> None:
        self.count(len(block.type))
        self._fields.clear()
        self._fields["type"].append(block.type)
        if block.type == "tool_use":
            self.begin_call(index, block.id, block.name)
        elif block.type == "thinking":
            self._fields["thinking"].append(block.thinking)
        elif block.type == "redacted_thinking":
            self._fields["data"].append(block.data)
            self.count(len(block.data))

    def _extend_block(self, index: int, delta: types.RawContentBlockDelta) -> None:
        if delta.type == "input_json_delta":
            self.add_arguments(index, delta.partial_json)
        elif delta.type == "text_delta":
            self._fields["text"].append(delta.text)
            self.add_prose(delta.text)
        elif delta.type == "thinking_delta":
            self._fields["thinking"].append(delta.thinking)
            self.add_reasoning(delta.thinking)
        elif delta.type == "signature_delta":
            self._fields["signature"].append(delta.signature)
            self.count(len(delta.signature))

    def _end_block(self) -> None:
        block = {name: "".join(fragments) for name, fragments in self._fields.items()}
        # The API gives blank text blocks, and refuses to take them back.
        if block.get("text", "").strip() or block["type"].endswith(("thinking", "tool_use")):
            self.blocks.append(block)

    def _stop(self, reason: types.StopReason | None) -> None:
        if reason == "refusal":
            raise failures.filtered()
        if reason == "schema_enforcement_failed":
            raise failures.broken("broke off its answer")
        self.finished, self.cut_short = reason is not None, reason in _CUT_SHORT

    def _read_usage(self, usage: types.Usage | types.MessageDeltaUsage) -> None:
        """Counts are running totals, and the input leaves out what the cache read or wrote."""
        self._counts |= usage.model_dump(exclude_none=True, warnings=False)
        counts = self._counts
        cached = tokens(counts, "cache_read_input_tokens")
        written = tokens(counts, "cache_creation_input_tokens")
        self.counted = reported_usage(
            tokens(counts, "input_tokens") + cached + written,
            tokens(counts, "output_tokens"),
            cached,
            written,
            tokens(counts.get("output_tokens_details"), "thinking_tokens"),
        )

    def responded(self) -> Event:
        thinking = [block for block in self.blocks if block["type"].endswith("thinking")]
        signed = all(block.get("signature") or block.get("data") for block in thinking)
        if not thinking:
            self.blocks.clear()
        return self._responded(returnable=signed and len(thinking) < len(self.blocks))


class MessagesModel(SdkClient[types.RawMessageStreamEvent]):
    api_error = anthropic.APIError

    @cached_property
    def _sdk(self) -> anthropic.AsyncAnthropic:
        return anthropic.AsyncAnthropic(
            base_url=self._route.base_url.removesuffix("/v1"),
            api_key=self._key,
            http_client=self._http,
            max_retries=0,
        )

    def _answer(self, prompt: Prompt, on_fragment: OnFragment | None) -> MessagesAnswer:
        *_, origin = origins(prompt)
        return MessagesAnswer(self._scrub, on_fragment, origin)

    async def _open(self, prompt: Prompt) -> Stream[types.RawMessageStreamEvent]:
        fields = orjson.loads(body(prompt))
        # `extra_body` replaces the named fields, and goes out as it is.
        return await self._sdk.messages.create(
            model=fields["model"], max_tokens=1, messages=[], stream=True, extra_body=fields
        )
