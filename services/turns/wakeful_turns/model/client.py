"""One request to a model, from prompt to event, whatever the API."""

import time
import traceback
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from wakeful.sections.routes import Route
from wakeful.text import Redactor
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.context import Prompt
from wakeful_turns.model import failures
from wakeful_turns.model.answer import Answer
from wakeful_turns.model.failures import Failure
from wakeful_turns.model.scrubbing import OnFragment, Scrubber
from wakeful_turns.model.wire import LimitError, as_text

# How long a whole answer waits for the end of the body, without which the connection cannot be
# used again.
END_SECONDS = 0.25
_RAW_CHARACTERS = 8000
_LABEL_CHARACTERS = 200


A = TypeVar("A", bound=Answer)


class Client(ABC, Generic[A]):
    """The model behind one route. Any number of requests may run at once."""

    def __init__(self, route: Route, redact: Redactor) -> None:
        self._route = route
        self._stall_seconds = route.stall_seconds
        self._scrub = Scrubber([*redact.secrets, route.api_key.get_secret_value()])

    async def complete(self, prompt: Prompt, on_fragment: OnFragment | None) -> Event:
        """Makes one try, and returns `model_responded` or `model_failed`. It does not raise."""
        started = time.monotonic()
        answer = self._answer(prompt, on_fragment)
        try:
            await self._request(prompt, answer)
            event = answer.responded()
        except Exception as error:
            event = self._failed(_as_failure(error), answer)
        diagnostics = event.diagnostics
        diagnostics.duration_ms = round((time.monotonic() - started) * 1000)
        diagnostics.response_id = self._label(answer.response_id)
        diagnostics.response_model = self._label(answer.response_model)
        return event

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    def _answer(self, prompt: Prompt, on_fragment: OnFragment | None) -> A:
        """An empty one."""

    @abstractmethod
    async def _request(self, prompt: Prompt, answer: A) -> None:
        """Fills in the answer, or raises `Failure` or `LimitError`."""

    def _label(self, text: object) -> str:
        return self._scrub.text(as_text(text))[:_LABEL_CHARACTERS]

    def _failed(self, failure: Failure, answer: A) -> Event:
        event = Event(model_failed=failure.recorded(self._route, self._scrub))
        event.model_failed.usage.CopyFrom(answer.usage())
        raw = self._scrub.json_text(failure.body.decode(errors="replace"))
        event.diagnostics.raw = raw[:_RAW_CHARACTERS]
        return event


def _as_failure(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, LimitError):
        return failures.too_large(str(error))
    trace = "".join(traceback.format_exception(error)).encode(errors="replace")
    return failures.broken(f"gave an answer that raised {type(error).__name__}", trace)
