"""An answer that comes as a list of blocks, as those of Messages and Responses do."""

from abc import abstractmethod
from typing import Any, Generic, TypeVar

import orjson

from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import Usage
from wakeful_protos.turns.v1.turns_pb2 import PROGRESS_KIND_REASONING
from wakeful_turns.model.answer import Answer
from wakeful_turns.model.scrubbing import Field, OnFragment, Scrubber

Item = TypeVar("Item")


class BlockAnswer(Answer, Generic[Item]):
    def __init__(self, scrub: Scrubber, on_fragment: OnFragment | None, origin: str) -> None:
        super().__init__(scrub, on_fragment)
        self.counted = Usage()
        # What must go back with the message. A call's block only marks the call's place.
        self.blocks: list[dict[str, Any]] = []
        self._origin = origin
        self._reasoning = Field(PROGRESS_KIND_REASONING, scrub, on_fragment)
        self._calls_begun = 0

    @abstractmethod
    def read(self, event: Item) -> None:
        """Take one event of the stream."""

    def add_reasoning(self, text: str) -> None:
        self._reasoning.add(text)
        self.count(len(text))

    def begin_call(self, index: int, call_id: str, name: str) -> None:
        self._calls_begun += 1
        self.count(self._calls.add({"index": index, "id": call_id, "function": {"name": name}}))

    def add_arguments(self, index: int, text: str) -> None:
        self.count(self._calls.add({"index": index, "function": {"arguments": text}}))

    def usage(self) -> Usage:
        return self.counted

    def _responded(self, *, returnable: bool) -> Event:
        """Blocks go back whole and unchanged or not at all, as their signatures are checked."""
        event = self._whole()
        message = event.model_responded.message
        self._reasoning.finish()
        if self.blocks:
            blocks = self._scrub.value(self.blocks)
            message.extras_json = orjson.dumps({"blocks": blocks}).decode()
            whole = not self.cut_short and len(message.calls) == self._calls_begun
            if returnable and whole and blocks == self.blocks:
                message.provider = self._origin
        return event
