"""What an answer has in every API, while it arrives."""

from abc import ABC, abstractmethod

from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, Usage
from wakeful_protos.turns.v1.turns_pb2 import PROGRESS_KIND_PROSE
from wakeful_turns.model import failures
from wakeful_turns.model.calls import Calls
from wakeful_turns.model.scrubbing import Field, OnFragment, Scrubber
from wakeful_turns.model.wire import MAX_CHARACTERS, LimitError


class Answer(ABC):
    """Its methods raise `Failure` or `LimitError` once it is clear that there is no answer."""

    def __init__(self, scrub: Scrubber, on_fragment: OnFragment | None) -> None:
        self.response_id = ""
        self.response_model = ""
        # How much the model has written. Keep-alives and empty deltas add nothing.
        self.characters = 0
        self.finished = False
        self.cut_short = False
        self._scrub = scrub
        self._prose = Field(PROGRESS_KIND_PROSE, scrub, on_fragment)
        self._calls = Calls(scrub, on_fragment)

    @abstractmethod
    def responded(self) -> Event: ...

    @abstractmethod
    def usage(self) -> Usage: ...

    def add_prose(self, text: str) -> None:
        self._prose.add(text)
        self.count(len(text))

    def count(self, characters: int) -> None:
        self.characters += characters
        if self.characters > MAX_CHARACTERS:
            raise LimitError(f"an answer of over {MAX_CHARACTERS:,} characters")

    def _whole(self) -> Event:
        """Without what only its own API takes back. Filled in place, which spares copies."""
        if not self.finished:
            raise failures.unfinished()
        event = Event()
        responded = event.model_responded
        responded.cut_short = self.cut_short
        responded.usage.CopyFrom(self.usage())
        message = responded.message
        message.role, message.text = ROLE_ASSISTANT, self._scrub.text(self._prose.finish())
        if not self.cut_short and (calls := self._calls.finish()):
            message.calls.extend(calls)
        return event
