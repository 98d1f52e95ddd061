"""The operator's methods on memory."""

from wakeful import limits
from wakeful.journal.admitting import create_if_missing
from wakeful.journal.reading import Reader
from wakeful.rpc.methods import Caller
from wakeful_protos.turns.v1 import memory_pb2 as api
from wakeful_turns.memory.entries import EVERYTHING, View
from wakeful_turns.memory.search import DEFAULT_HITS, check_query
from wakeful_turns.memory.service import Memory
from wakeful_turns.memory.writing import check_note, check_records


class MemoryServicer:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._reader = Reader(memory.database)

    async def SearchMemory(
        self, request: api.SearchMemoryRequest, caller: Caller
    ) -> api.SearchMemoryResponse:
        check_query(request.query, limit := request.limit or DEFAULT_HITS)
        view = await self._view(request.session)
        await self._memory.indexer.catch_up()
        hits = await self._memory.searcher.search(view, request.query, limit)
        return api.SearchMemoryResponse(hits=hits)

    async def ImportMemory(
        self, request: api.ImportMemoryRequest, caller: Caller
    ) -> api.ImportMemoryResponse:
        records = request.records
        check_records(records)
        session_id = await self._owner(request.session)
        return await self._memory.writer.add_records(session_id, records, trusted=request.trusted)

    async def ListNotes(
        self, request: api.ListNotesRequest, caller: Caller
    ) -> api.ListNotesResponse:
        view = await self._view(request.session)
        notes, token = await self._memory.entries.notes(
            view, request.page_token, untrusted_only=request.untrusted_only
        )
        return api.ListNotesResponse(notes=notes, next_page_token=token)

    async def AddNote(self, request: api.AddNoteRequest, caller: Caller) -> api.AddNoteResponse:
        text = check_note(request.text)
        session_id = await self._owner(request.session)
        note = await self._memory.writer.add_note(session_id, text, limits.OPERATOR, taint="")
        return api.AddNoteResponse(note=note)

    async def GetMemory(
        self, request: api.GetMemoryRequest, caller: Caller
    ) -> api.GetMemoryResponse:
        _, entry = await self._find(request.entry)
        return api.GetMemoryResponse(entry=entry)

    async def EditNote(self, request: api.EditNoteRequest, caller: Caller) -> api.EditNoteResponse:
        row, note = await self._memory.entries.find(request.id)
        await self._memory.writer.edit_note(row, note, request.text)
        return api.EditNoteResponse(note=note)

    async def ConfirmMemory(
        self, request: api.ConfirmMemoryRequest, caller: Caller
    ) -> api.ConfirmMemoryResponse:
        row, entry = await self._find(request.entry)
        await self._memory.writer.confirm(row)
        entry.taint = ""
        return api.ConfirmMemoryResponse(entry=entry)

    async def ForgetMemory(
        self, request: api.ForgetMemoryRequest, caller: Caller
    ) -> api.ForgetMemoryResponse:
        row, entry = await self._find(request.entry)
        await self._memory.writer.forget(row, even_if_trusted=True)
        return api.ForgetMemoryResponse(entry=entry)

    async def TestMemory(
        self, request: api.TestMemoryRequest, caller: Caller
    ) -> api.TestMemoryResponse:
        return api.TestMemoryResponse(models=[await one.test() for one in self._memory.models])

    async def _view(self, session: str) -> View:
        if not session:
            return EVERYTHING
        return View([(await self._reader.session(limits.session_name(session))).id])

    async def _find(self, name: api.MemoryId) -> tuple[int, api.MemoryEntry]:
        return await self._memory.entries.find(name.id, await self._view(name.session))

    async def _owner(self, session: str) -> int:
        await create_if_missing(self._memory.database, name := limits.session_name(session))
        return (await self._reader.session(name)).id
