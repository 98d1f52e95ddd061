"""The kernel's `memory`: what a session may look up, and what it may change."""

from typing import Any

from wakeful import limits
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
    Tool,
    ToolError,
    declared,
)

_RECALLED = "memory:"


class Search(Arguments):
    query: str
    limit: int = DEFAULT_HITS


class Remember(Arguments):
    text: str


class Forget(Arguments):
    id: str


_SEARCH = declared("memory.search", Search, most=MOST_HITS)
_REMEMBER = declared("memory.remember", Remember, longest=limits.MAX_NOTE_LENGTH)
_FORGET = declared("memory.forget", Forget)


class Recall:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    async def plan_search(self, scope: Scope, arguments: Search) -> Plan:
        check_query(arguments.query, arguments.limit)
        return Plan("read", f"Search memory: {first_line(arguments.query)}", dict(arguments))

    async def search(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        hits = await self._memory.searcher.search(await self._view(scope), **arguments)
        sources = (_RECALLED + hit.taint.removeprefix(_RECALLED) for hit in hits if hit.taint)
        return Done(list(map(_shown, hits)), taint=list(dict.fromkeys(sources)))

    async def plan_remember(self, scope: Scope, arguments: Remember) -> Plan:
        text = check_note(arguments.text)
        return Plan("write", f"Remember: {first_line(text)}", {"text": text})

    async def remember(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        taint = next(iter(scope.state.standing.taint), "")
        session_id = await self._caught_up(scope)
        note = await self._memory.writer.add_note(session_id, arguments["text"], AGENT, taint)
        return Done(note.id)

    async def plan_forget(self, scope: Scope, arguments: Forget) -> Plan:
        row, entry = await self._memory.entries.find(arguments.id, await self._view(scope))
        stored = {"id": entry.id, "row": row, "trusted": not entry.taint}
        # The summary can reach the model, so it quotes no untrusted text.
        quoted = "" if entry.taint else f": {first_line(entry.text)}"
        # What the session has read may be what asks for this.
        doubtful = scope.state.standing.taint and not entry.taint
        return Plan("irreversible" if doubtful else "write", f"Forget {entry.id}{quoted}", stored)

    async def forget(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        writer = self._memory.writer
        if not await writer.forget(arguments["row"], even_if_trusted=arguments["trusted"]):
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
