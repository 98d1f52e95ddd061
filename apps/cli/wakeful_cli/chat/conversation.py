"""A prompt that is always open, under a transcript that follows the session's journal."""

import asyncio
import re
import uuid
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console

from wakeful import Client, limits
from wakeful.errors import NotFoundError, RefusedError, WakefulError
from wakeful.journal.events import REPLIED, is_settled
from wakeful_cli import files, outcome
from wakeful_cli.chat.activity import Activity
from wakeful_cli.chat.remedies import Remedies
from wakeful_cli.chat.transcript import Transcript
from wakeful_protos.gateway.v1.operator_pb2 import ListInputsRequest, ListInputsResponse
from wakeful_protos.journal.v1.event_pb2 import Event, Spoke, StateChange
from wakeful_protos.journal.v1.input_pb2 import Input, Speech

_RECALLED = 100  # Inputs that the up arrow reaches.
_SHOWN = 3  # Inputs shown on opening.
_QUIET_SECONDS = 2
_KEYS = "Typing during a turn steers it. Ctrl-C cancels the turn, and Ctrl-D leaves."
_HELP = f"""\
/retry           Try again at the latest input that failed or got no reply.
/continue        Give new budgets to the latest input that ran out.
/approve         Show the latest held call, and ask whether to make it.
/deny [NOTE]     Refuse it.
/resolve [NOTE]  Say whether a call with no known result happened.
/quit            Leave. A running turn carries on.
{_KEYS}"""
# A path, such as /etc/hosts, is no command.
_COMMAND = re.compile(r"/[A-Za-z?]+(?!\S)")


async def converse(client: Client, session: str) -> None:
    with patch_stdout(raw=True):
        await _Conversation(client, session).hold()


class _Conversation:
    def __init__(self, client: Client, session: str) -> None:
        self._client = client
        self._session = session
        self._console = Console()
        self._transcript = Transcript(self._console)
        self._activity = Activity()
        self._prompt: PromptSession[str] = PromptSession(
            self._prompt_text, erase_when_done=True, refresh_interval=0.1
        )
        self._shown_speech: set[int] = set()
        self._remedies = Remedies(client, session, self._transcript)
        # A message stays in the prompt until it is admitted, and is resent under the same id.
        self._unadmitted = ""
        self._request_id = ""

    async def hold(self) -> None:
        self._transcript.note(f"Session {self._session}. {_KEYS} /help lists commands.")
        last_seq = await self._recall()
        tasks = [asyncio.create_task(self._follow(last_seq)), asyncio.create_task(self._listen())]
        ended, others = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in others:
            task.cancel()
        await asyncio.wait(tasks)
        ended.pop().result()
        if self._activity.under_way:
            self._transcript.note("The turn carries on without you.")

    async def _recall(self) -> int:
        """Show how the conversation stands. Returns the event to follow it from."""
        session = limits.session_name(self._session)
        request = ListInputsRequest(session=session, page_size=_RECALLED, newest_first=True)
        page = ListInputsResponse()
        with suppress(NotFoundError):
            page = await self._client.call("ListInputs", request)
        for each in reversed(page.inputs):
            if each.source == limits.OPERATOR:
                self._prompt.history.append_string(each.text)
            if not is_settled(each.state):
                self._activity.under_way[each.id] = None
        undecided = [each for each in page.inputs[_SHOWN:] if each.HasField("effect")]
        for each in reversed([*page.inputs[:_SHOWN], *undecided]):
            self._transcript.message(files.with_names(each.text, each.files), each.source)
            for speech in each.speech:
                self._show_speech(speech.seq, speech, each.id)
            self._show_outcome(each, each.id)
        return page.last_seq

    async def _follow(self, after_seq: int) -> None:
        async for item in self._client.watch(self._session, after_seq=after_seq):
            if isinstance(item, Event):
                self._activity.apply(item)
                self._show(item)
            else:
                self._activity.advance(item)

    def _show(self, event: Event) -> None:
        match event.WhichOneof("body"):
            case "input_admitted":
                admitted = event.input_admitted
                text = files.with_names(admitted.text, [each.file for each in admitted.attachments])
                self._transcript.message(text, admitted.source)
            case "spoke":
                answered = next((each.input_id for each in event.spoke.answers), "INPUT")
                self._show_speech(event.seq, event.spoke, answered)
            case "session_reset":
                self._transcript.note("The session was reset, so the model starts afresh.")
        for change in event.changes:
            self._show_outcome(change, change.input_id)

    def _show_speech(self, seq: int, speech: Speech | Spoke, input_id: str) -> None:
        if seq in self._shown_speech:  # Inputs that shared a turn share its speech.
            return
        self._shown_speech.add(seq)
        self._transcript.speech(speech.text)
        if speech.files:
            self._transcript.note(files.offer(speech.files, input_id))

    def _show_outcome(self, of: Input | StateChange, input_id: str) -> None:
        offer = self._remedies.offer(of, input_id)
        if is_settled(of.state) and (text := outcome.explain(of)):
            show = self._transcript.note if of.state == REPLIED else self._transcript.trouble
            show(f"{text}\n{offer}".rstrip())

    def _prompt_text(self) -> StyleAndTextTuples:
        line = self._activity.line(self._console.width)
        return [("fg:ansibrightblack", line and f"{line}\n"), ("bold fg:ansicyan", "> ")]

    async def _listen(self) -> None:
        while True:
            try:
                await self._take_line()
            except EOFError:
                return
            except WakefulError as error:
                self._transcript.trouble(str(error))

    async def _take_line(self) -> None:
        try:
            await self._obey(await self._prompt.prompt_async(default=self._unadmitted))
        except KeyboardInterrupt:
            self._unadmitted = ""
            await self._cancel()

    async def _obey(self, line: str) -> None:
        match line.strip():
            case "":
                self._unadmitted = ""
            case "/quit" | "/exit":
                raise EOFError
            case "/help":
                self._transcript.note(_HELP)
            case typed if command := _COMMAND.match(typed):
                if not await self._remedies.obey(typed):
                    await self._submit_if_path(line, command[0])
            case _:
                await self._submit(line)

    async def _submit_if_path(self, line: str, word: str) -> None:
        if not Path(word).exists():
            raise RefusedError(
                f"{word} is not a command, and nothing was sent. /help lists the commands. "
                "To send this as a message, put another word first."
            )
        await self._submit(line)

    async def _submit(self, text: str) -> None:
        if text != self._unadmitted:
            self._unadmitted, self._request_id = text, str(uuid.uuid4())
        slow = asyncio.get_running_loop().call_later(
            _QUIET_SECONDS, self._transcript.note, f"Waiting for Wakeful to admit: {text}"
        )
        try:
            await self._client.submit(text, session=self._session, request_id=self._request_id)
        finally:
            slow.cancel()
        self._unadmitted = ""

    async def _cancel(self) -> None:
        if not self._activity.under_way:
            self._transcript.note("Nothing is running. Ctrl-D leaves.")
        # Newest first, or a queued input would start a turn when the running one is cancelled.
        for input_id in list(reversed(self._activity.under_way)):
            with suppress(RefusedError):  # It has just ended by itself.
                await self._client.cancel(input_id)
