"""An answer that comes as a list of blocks, as those of Messages and Responses do."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

import orjson

from wakeful_protos.journal.v1.event_pb2 import ModelResponded
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, Message, Usage
from wakeful_protos.turns.v1.turns_pb2 import PROGRESS_KIND_PROSE, PROGRESS_KIND_REASONING
from wakeful_turns.model import failures
from wakeful_turns.model.calls import Calls
from wakeful_turns.model.scrubbing import Field, OnFragment, Scrubber
from wakeful_turns.model.wire import MAX_CHARACTERS, LimitError

Item = TypeVar("Item")


class BlockAnswer(ABC, Generic[Item]):
    def __init__(self, scrub: Scrubber, on_fragment: OnFragment | None, origin: str) -> None:
        self.response_id = ""
        self.response_model = ""
        self.characters = 0
        self.finished = False
        self.cut_short = False
        self.counted = Usage()
        # What must go back with the message. A call's block only marks the call's place.
        self.blocks: list[dict[str, Any]] = []
        self._origin = origin
        self._scrub = scrub
        self._prose = Field(PROGRESS_KIND_PROSE, scrub, on_fragment)
        self._reasoning = Field(PROGRESS_KIND_REASONING, scrub, on_fragment)
        self._calls = Calls(scrub, on_fragment)
        self._calls_begun = 0

    @abstractmethod
    def read(self, event: Item) -> None:
        """Raises `Failure` or `LimitError` once it is clear that there is no answer."""

    @abstractmethod
    def responded(self) -> ModelResponded: ...

    def add_prose(self, text: str) -> None:
        self._prose.add(text)
        self.count(len(text))

    def add_reasoning(self, text: str) -> None:
        self._reasoning.add(text)
        self.count(len(text))

    def begin_call(self, index: int, call_id: str, name: str) -> None:
        self._calls_begun += 1
        self.count(self._calls.add({"index": index, "id": call_id, "function": {"name": name}}))

    def add_arguments(self, index: int, text: str) -> None:
        self.count(self._calls.add({"index": index, "function": {"arguments": text}}))

    def count(self, characters: int) -> None:
        self.characters += characters
        if self.characters > MAX_CHARACTERS:
            raise LimitError(f"an answer of over {MAX_CHARACTERS:,} characters")

    def usage(self) -> Usage:
        return self.counted

    def _responded(self, *, returnable: bool) -> ModelResponded:
        """Blocks go back whole and unchanged or not at all, as their signatures are checked."""
        if not self.finished:
            raise failures.unfinished()
        self._reasoning.finish()
        calls = [] if self.cut_short else self._calls.finish()
        text = self._scrub.text(self._prose.finish())
        message = Message(role=ROLE_ASSISTANT, text=text, calls=calls)
        if self.blocks:
            blocks = self._scrub.value(self.blocks)
            message.extras_json = orjson.dumps({"blocks": blocks}).decode()
            whole = not self.cut_short and len(calls) == self._calls_begun
            if returnable and whole and blocks == self.blocks:
                message.provider = self._origin
        return ModelResponded(message=message, usage=self.counted, cut_short=self.cut_short)
