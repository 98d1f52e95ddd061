"""The kernel's `memory`: what a session may look up, and what it may change."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wakeful import limits
from wakeful.errors import WakefulError
from wakeful.journal.reading import Reader
from wakeful.text import first_line
from wakeful_protos.turns.v1.memory_pb2 import MemoryEntry, MemoryKind
from wakeful_turns.memory.entries import TRUSTED, View, clean_seq
from wakeful_turns.memory.indexing import AGENT
from wakeful_turns.memory.search import DEFAULT_HITS, MOST_HITS, check_query
from wakeful_turns.memory.service import Memory
from wakeful_turns.memory.writing import check_note
from wakeful_turns.tools.declaring import (
    Arguments,
    Done,
    Permit,
    Plan,
    Scope,
    Signature,
    Tool,
    ToolError,
)

_RECALLED = "memory:"


class Search(Arguments):
    query: str
    limit: int = DEFAULT_HITS


class Remember(Arguments):
    text: str


class Forget(Arguments):
    id: str


_SEARCH = Signature(
    "memory.search",
    Search,
    f"""Search past conversation and notes, also those that have left your context.

    Use the words that were likely said. A speaker's name, a month and a year also match.
    Returns up to `limit` (at most {MOST_HITS}) dicts, best first, with `id`, `kind`, `session`,
    `speaker`, `time`, `text` and `trusted`. The messages around a match come with it, and a long
    one is cut to its best part. One that is not `trusted` counts as outside content.""",
)
_REMEMBER = Signature(
    "memory.remember",
    Remember,
    f"""Keep a note of up to {limits.MAX_NOTE_LENGTH:,} characters, and return its id.

    All messages can be searched anyway, so note what is worth more: a preference, a decision, or
    something that you found out. Write it so that it makes sense alone. Once you have read outside
    content, other sessions get your notes only if the operator confirms them.""",
)
_FORGET = Signature(
    "memory.forget",
    Forget,
    """Delete a note, or stop a message from being found. To correct a note, remember the new
    one and forget the old. Once you have read outside content, a trusted entry needs approval.""",
)


class Recall:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    async def plan_search(self, scope: Scope, arguments: Search) -> Plan:
        with _explained():
            check_query(arguments.query, arguments.limit)
        return Plan("read", f"Search memory: {first_line(arguments.query)}", dict(arguments))

    async def search(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        with _explained():
            hits = await self._memory.searcher.search(await self._view(scope), **arguments)
        sources = (_RECALLED + hit.taint.removeprefix(_RECALLED) for hit in hits if hit.taint)
        return Done(list(map(_shown, hits)), taint=list(dict.fromkeys(sources)))

    async def plan_remember(self, scope: Scope, arguments: Remember) -> Plan:
        with _explained():
            text = check_note(arguments.text)
        return Plan("write", f"Remember: {first_line(text)}", {"text": text})

    async def remember(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        taint = next(iter(scope.state.standing.taint), "")
        with _explained():
            session_id = await self._caught_up(scope)
            note = await self._memory.writer.add_note(session_id, arguments["text"], AGENT, taint)
        return Done(note.id)

    async def plan_forget(self, scope: Scope, arguments: Forget) -> Plan:
        with _explained():
            row, entry = await self._memory.entries.find(arguments.id, await self._view(scope))
        stored = {"id": entry.id, "row": row, "trusted": not entry.taint}
        # The summary can reach the model, so it quotes no untrusted text.
        quoted = "" if entry.taint else f": {first_line(entry.text)}"
        # What the session has read may be what asks for this.
        doubtful = scope.state.standing.taint and not entry.taint
        return Plan("irreversible" if doubtful else "write", f"Forget {entry.id}{quoted}", stored)

    async def forget(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        with _explained():
            forget = self._memory.writer.forget
            if not await forget(arguments["row"], even_if_trusted=arguments["trusted"]):
                raise ToolError("It is gone already, or the operator has just confirmed it.")
        return Done("It is forgotten.")

    async def _view(self, scope: Scope) -> View:
        session_id = await self._caught_up(scope)
        # A repair gets nothing private, since shared sessions can read the skills that it writes.
        private = scope.private and not limits.is_repair_session(scope.session)
        others = [TRUSTED] if private else []
        return View([session_id, *others], await clean_seq(self._memory.database, session_id))

    async def _caught_up(self, scope: Scope) -> int:
        """The session's id, once memory knows of its latest messages and resets."""
        await self._memory.indexer.catch_up()
        return (await Reader(self._memory.database).session(scope.session)).id


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except WakefulError as error:
        raise ToolError(str(error)) from None


def _shown(hit: MemoryEntry) -> dict[str, object]:
    return {
        "id": hit.id,
        "kind": MemoryKind.Name(hit.kind).removeprefix("MEMORY_KIND_").lower(),
        "session": hit.session,
        "speaker": hit.speaker,
        "time": f"{hit.time.ToDatetime():%Y-%m-%d %H:%M} UTC",
        "text": f"… {hit.text} …" if hit.shortened else hit.text,
        "trusted": not hit.taint,
    }


def memory_tools(memory: Memory) -> list[Tool]:
    recall = Recall(memory)
    return [
        _SEARCH.tool(recall.plan_search, recall.search),
        _REMEMBER.tool(recall.plan_remember, recall.remember),
        _FORGET.tool(recall.plan_forget, recall.forget),
    ]
