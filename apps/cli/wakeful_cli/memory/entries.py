"""Finding, showing and changing entries."""

from collections.abc import Sequence

from google.protobuf.message import Message

from wakeful import Client
from wakeful.text import visible, well_formed
from wakeful_cli import terminal
from wakeful_protos.turns.v1 import memory_pb2 as api


async def search(client: Client, query: str, session: str, limit: int, as_json: bool) -> None:
    request = api.SearchMemoryRequest(
        query=well_formed(query), session=well_formed(session), limit=limit
    )
    reply = await client.call("SearchMemory", request)
    _print(reply, _listed(reply.hits) or "Nothing matches.", as_json)


async def list_notes(client: Client, session: str, untrusted: bool, as_json: bool) -> None:
    request = api.ListNotesRequest(session=well_formed(session), untrusted_only=untrusted)
    found = api.ListNotesResponse()
    async for page in client.pages("ListNotes", request):
        found.notes.extend(page.notes)
    _print(found, _listed(found.notes) or "There are no notes.", as_json)


async def show(client: Client, name: str, session: str, as_json: bool) -> None:
    reply = await client.call("GetMemory", api.GetMemoryRequest(entry=_id(name, session)))
    _print(reply, _described(reply.entry), as_json)


async def add(client: Client, text: str, session: str, as_json: bool) -> None:
    request = api.AddNoteRequest(session=well_formed(session), text=well_formed(text))
    reply = await client.call("AddNote", request)
    _print(reply, f"Noted as {reply.note.id}.", as_json)


async def edit(client: Client, name: str, text: str, as_json: bool) -> None:
    request = api.EditNoteRequest(id=well_formed(name), text=well_formed(text))
    reply = await client.call("EditNote", request)
    _print(reply, _described(reply.note), as_json)


async def confirm(client: Client, name: str, session: str, *, yes: bool, as_json: bool) -> None:
    entry = _id(name, session)
    if not yes:
        effect = "Every private session will be able to read this, and stay untainted."
        await _ask(client, entry, effect, "Confirm it?")
    reply = await client.call("ConfirmMemory", api.ConfirmMemoryRequest(entry=entry))
    _print(reply, f"{name} is trusted.", as_json)


async def forget(client: Client, name: str, session: str, *, yes: bool, as_json: bool) -> None:
    entry = _id(name, session)
    if not yes:
        await _ask(client, entry, "No search will find this again.", "Forget it?")
    reply = await client.call("ForgetMemory", api.ForgetMemoryRequest(entry=entry))
    _print(reply, f"{name} is forgotten.", as_json)


async def _ask(client: Client, entry: api.MemoryId, consequence: str, question: str) -> None:
    reply = await client.call("GetMemory", api.GetMemoryRequest(entry=entry))
    terminal.err(_described(reply.entry))
    terminal.confirm(consequence, question)


def _id(name: str, session: str) -> api.MemoryId:
    return api.MemoryId(id=well_formed(name), session=well_formed(session))


def _print(reply: Message, text: str, as_json: bool) -> None:
    if as_json:
        terminal.json(reply)
    else:
        terminal.out(text)


def _listed(entries: Sequence[api.MemoryEntry]) -> str:
    return "\n\n".join(map(_described, entries))


def _described(entry: api.MemoryEntry) -> str:
    """The text is indented, so none of it can pose as a heading."""
    who = f"note by {entry.speaker}" if entry.kind == api.MEMORY_KIND_NOTE else entry.speaker
    facts = entry.id, entry.session, f"{entry.time.ToDatetime():%Y-%m-%d %H:%M} UTC", who
    remarks = entry.taint and f"untrusted ({entry.taint})", entry.shortened and "in part"
    # What the operator may come to vouch for must hide nothing.
    lines = map(visible, entry.text.split("\n")) if entry.taint else entry.text.splitlines()
    return "\n  ".join(["  ".join(str(one) for one in (*facts, *remarks) if one), *lines])
