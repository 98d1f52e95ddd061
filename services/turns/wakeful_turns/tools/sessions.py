"""What a private session can do with the others: list them, read one, and speak in one."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from google.protobuf.timestamp_pb2 import Timestamp
from pydantic import Field

from wakeful import limits
from wakeful.database import Database
from wakeful.journal.reading import MAX_PAGE, Reader, StoredSession
from wakeful.rpc.replicas import Replicas, replicas_of
from wakeful.settings import Settings
from wakeful.text import first_line
from wakeful_protos.admission.v1.admission_pb2 import RelayRequest
from wakeful_protos.journal.v1.input_pb2 import Input
from wakeful_turns.loop.attention import speaker
from wakeful_turns.tools.calling import call_once
from wakeful_turns.tools.declaring import (
    Arguments,
    Done,
    Permit,
    Plan,
    Scope,
    Tool,
    ToolError,
    declared,
)

_RELAY_SECONDS = 20
_LONGEST_MESSAGE = 2000
_MOST_MESSAGES = 500


class Listing(Arguments):
    titles: bool = False


class Read(Arguments):
    session: str
    hours: Annotated[float, Field(gt=0, le=100_000)] = 24


class Send(Arguments):
    session: str
    text: str


_LIST = declared("sessions.list", Listing)
_READ = declared("sessions.read", Read, most=_MOST_MESSAGES)
_SEND = declared("sessions.send", Send)


class Sessions:
    def __init__(self, reader: Reader, admission: Replicas) -> None:
        self._reader = reader
        self._admission = admission

    async def plan_list(self, scope: Scope, arguments: Listing) -> Plan:
        taint = "session titles" if arguments.titles else ""
        return Plan("read", "List the sessions", {"titles": arguments.titles}, taint=taint)

    async def list_all(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        sessions, _ = await self._reader.sessions("", MAX_PAGE)
        return Done(
            [
                {
                    "name": one.name,
                    **({"title": one.title} if arguments["titles"] else {}),
                    "private": one.private,
                    "last_active": one.update_time.ToJsonString(),
                }
                for one in sessions
            ]
        )

    async def plan_read(self, scope: Scope, arguments: Read) -> Plan:
        name = (await find_session(self._reader, arguments.session)).session.name
        stored = {"session": name, "hours": arguments.hours}
        return Plan("read", f"Read the session {name}", stored, taint=f"session:{name}")

    async def read(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        found = await find_session(self._reader, arguments["session"])
        since = datetime.now(UTC) - timedelta(hours=arguments["hours"])
        recent: list[Input] = []
        token = ""
        while len(recent) < _MOST_MESSAGES:
            most = _MOST_MESSAGES - len(recent)
            page, token = await self._reader.inputs(found.id, token, most, newest_first=True)
            new = [one for one in page if one.admit_time.ToDatetime(UTC) >= since]
            recent += new
            if not token or len(new) < len(page):
                break
        lines = dict(line for one in recent for line in _lines(one))
        for posted in await self._reader.latest(found.id, "relayed", _MOST_MESSAGES):
            if posted.time.ToDatetime(UTC) >= since:
                lines[posted.seq] = _line(posted.time, "you", posted.relayed.text)
        transcript = "\n".join(lines[seq] for seq in sorted(lines)) or "Nothing was said."
        return Done(f"{found.session.title}\n{transcript}".lstrip())

    async def plan_send(self, scope: Scope, arguments: Send) -> Plan:
        limits.check_text(arguments.text)
        session = (await find_session(self._reader, arguments.session)).session
        if not limits.is_chat_session(session.name):
            raise ToolError(f"{session.name} is no chat channel, so nobody would get this.")
        summary = f"Post in {first_line(arguments.session, 100)}: {first_line(arguments.text)}"
        return Plan("irreversible", summary, {"session": session.name, "text": arguments.text})

    async def send(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        await call_once(self._admission, "Relay", RelayRequest(**arguments), _RELAY_SECONDS)
        return Done("It is committed, and will be delivered.")


async def find_session(reader: Reader, wanted: str) -> StoredSession:
    if wanted.isprintable() and (found := await reader.find_session(wanted)):
        return found
    sessions, _ = await reader.sessions("", MAX_PAGE)
    titled = [one.name for one in sessions if wanted and one.title in (wanted, f"#{wanted}")]
    if len(titled) != 1:
        problem = f"could be any of {', '.join(titled)}" if titled else "is no session"
        raise ToolError(f"{first_line(wanted, 80)!r} {problem}. See `await sessions.list()`.")
    return await reader.session(titled[0])


def _lines(message: Input) -> Iterator[tuple[int, str]]:
    """By event, since inputs that shared a turn share its speech."""
    who = speaker(message.source, message.origin.author)
    yield message.seq, _line(message.admit_time, who, message.text)
    for speech in message.speech:
        yield speech.seq, _line(speech.time, "you", speech.text)


def _line(time: Timestamp, who: str, text: str) -> str:
    return f"{time.ToDatetime():%Y-%m-%d %H:%M} {who}: {first_line(text, _LONGEST_MESSAGE)}"


@asynccontextmanager
async def session_tools(database: Database, settings: Settings) -> AsyncIterator[list[Tool]]:
    async with replicas_of(settings, "admission") as admission:
        sessions = Sessions(Reader(database), admission)
        yield [
            _LIST.tool(sessions.plan_list, sessions.list_all, private=True),
            _READ.tool(sessions.plan_read, sessions.read, private=True),
            _SEND.tool(sessions.plan_send, sessions.send, private=True),
        ]
