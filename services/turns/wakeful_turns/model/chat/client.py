"""One request for a chat completion."""

import asyncio
from contextlib import suppress

from wakeful.sections.routes import Route
from wakeful.text import Redactor
from wakeful_turns.context import Prompt
from wakeful_turns.model import failures
from wakeful_turns.model.chat import request
from wakeful_turns.model.chat.answer import ChatAnswer
from wakeful_turns.model.client import END_SECONDS, Client
from wakeful_turns.model.scrubbing import OnFragment
from wakeful_turns.model.transport import ERRORS, Response, Transport

# How long a finished answer waits for its usage.
_USAGE_SECONDS = 5.0
_ERROR_BODY_SECONDS = 5.0
_ERROR_BODY_BYTES = 64 << 10


class ChatModel(Client[ChatAnswer]):
    def __init__(self, route: Route, redact: Redactor) -> None:
        super().__init__(route, redact)
        self._transport = Transport(route)

    async def close(self) -> None:
        await self._transport.close()

    def _answer(self, prompt: Prompt, on_fragment: OnFragment | None) -> ChatAnswer:
        return ChatAnswer(self._scrub, on_fragment, prompt.setup.provider)

    async def _request(self, prompt: Prompt, answer: ChatAnswer) -> None:
        try:
            async with asyncio.timeout(self._stall_seconds) as deadline:
                with await self._transport.post(request.body(prompt)) as response:
                    if response.status >= 300:
                        deadline.reschedule(None)
                        refusal = await self._error_body(response)
                        raise failures.refused(response.status, response.headers, refusal)
                    await self._read(response, answer, deadline)
        except TimeoutError:
            if not answer.finished:
                raise failures.stalled(self._stall_seconds) from None
        except ERRORS:
            if not answer.finished:
                raise failures.dropped() from None

    async def _read(
        self, response: Response, answer: ChatAnswer, deadline: asyncio.Timeout
    ) -> None:
        """Only progress moves the deadline: a stuck server can send keep-alives for ever."""
        progress = (0, False, False)
        while data := await response.content.readany():
            answer.feed(data)
            if response.content.at_eof():
                break
            if progress != (progress := (answer.characters, answer.finished, answer.done)):
                deadline.reschedule(asyncio.get_running_loop().time() + self._patience(answer))
            if answer.done and not answer.finished:
                return
        answer.end()

    def _patience(self, answer: ChatAnswer) -> float:
        if answer.done:
            return END_SECONDS
        return min(self._stall_seconds, _USAGE_SECONDS) if answer.finished else self._stall_seconds

    async def _error_body(self, response: Response) -> bytes:
        """As much as comes promptly. The status says enough without it."""
        body = bytearray()
        with suppress(*ERRORS):
            async with asyncio.timeout(min(self._stall_seconds, _ERROR_BODY_SECONDS)):
                while data := await response.content.read(_ERROR_BODY_BYTES - len(body)):
                    body += data
                if response.content.at_eof():
                    return bytes(body)
        # It may have been cut in the middle of a secret.
        return self._scrub.unfinished_text(body.decode(errors="replace"))[0].encode()
