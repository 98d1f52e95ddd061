"""One request to the model, from prompt to event."""

import asyncio
import time
import traceback
from contextlib import suppress

import aiohttp

from wakeful.settings import ModelSettings
from wakeful.text import Redactor
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.context import Prompt
from wakeful_turns.model import failures
from wakeful_turns.model.answer import Answer
from wakeful_turns.model.failures import Failure
from wakeful_turns.model.request import provider_of, request_body
from wakeful_turns.model.scrubbing import OnFragment, Scrubber
from wakeful_turns.model.transport import Transport
from wakeful_turns.model.wire import LimitError

# How long a finished answer waits for its usage, and then for the end of the body, without which
# the connection cannot be used again.
_USAGE_SECONDS = 5.0
_END_SECONDS = 0.25
_ERROR_BODY_SECONDS = 5.0
_ERROR_BODY_BYTES = 64 << 10
_RAW_CHARACTERS = 8000
_LABEL_CHARACTERS = 200


class ChatModel:
    """The model behind one route. Any number of requests may run at once."""

    def __init__(self, route: ModelSettings, redact: Redactor) -> None:
        self._provider = provider_of(route)
        self._stall_seconds = route.stall_seconds
        self._scrub = Scrubber([*redact.secrets, route.api_key.get_secret_value()])
        self._transport = Transport(route)

    async def complete(self, prompt: Prompt, on_fragment: OnFragment | None) -> Event:
        """Makes one try, and returns `model_responded` or `model_failed`. It does not raise."""
        started = time.monotonic()
        answer = Answer(self._scrub, on_fragment)
        try:
            await self._request(request_body(prompt), answer)
            event = Event(model_responded=answer.responded(self._provider))
        except Exception as error:
            event = self._failed(_as_failure(error), answer)
        diagnostics = event.diagnostics
        diagnostics.duration_ms = round((time.monotonic() - started) * 1000)
        diagnostics.response_id = self._scrub.text(answer.response_id)[:_LABEL_CHARACTERS]
        diagnostics.response_model = self._scrub.text(answer.response_model)[:_LABEL_CHARACTERS]
        return event

    async def close(self) -> None:
        await self._transport.close()

    async def _request(self, body: bytes, answer: Answer) -> None:
        try:
            async with (
                asyncio.timeout(self._stall_seconds) as deadline,
                await self._transport.post(body) as response,
            ):
                if response.status >= 300:
                    deadline.reschedule(None)
                    refusal = await self._error_body(response)
                    raise failures.refused(response.status, response.headers, refusal)
                await self._read(response, answer, deadline)
        except TimeoutError:
            if not answer.finished:
                raise failures.stalled(self._stall_seconds) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
            if not answer.finished:
                raise failures.broken("dropped the connection in mid-answer") from None

    async def _read(
        self, response: aiohttp.ClientResponse, answer: Answer, deadline: asyncio.Timeout
    ) -> None:
        """Only progress moves the deadline: a stuck server can send keep-alives for ever."""
        progress = (0, False, False)
        while data := await response.content.readany():
            answer.feed(data)
            if progress != (progress := (answer.characters, answer.finished, answer.done)):
                deadline.reschedule(asyncio.get_running_loop().time() + self._patience(answer))
            if answer.done and not answer.finished:
                return
        answer.end()

    def _patience(self, answer: Answer) -> float:
        if answer.done:
            return _END_SECONDS
        return min(self._stall_seconds, _USAGE_SECONDS) if answer.finished else self._stall_seconds

    async def _error_body(self, response: aiohttp.ClientResponse) -> bytes:
        """As much as comes promptly. The status says enough without it."""
        body = bytearray()
        with suppress(aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
            async with asyncio.timeout(min(self._stall_seconds, _ERROR_BODY_SECONDS)):
                while data := await response.content.read(_ERROR_BODY_BYTES - len(body)):
                    body += data
                if response.content.at_eof():
                    return bytes(body)
        # It may have been cut in the middle of a secret.
        return self._scrub.unfinished_text(body.decode(errors="replace"))[0].encode()

    def _failed(self, failure: Failure, answer: Answer) -> Event:
        event = Event(model_failed=failure.recorded(self._provider, self._scrub))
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
