"""Old requests, and forks."""

import json

import pytest

from tests.fakes.provider import cells, prose, reply, sequence
from tests.stack import context_of, outcome, said
from wakeful.errors import ConflictError, InvalidError, OutOfRangeError
from wakeful.journal.events import kind_of
from wakeful_protos.gateway.v1.operator_pb2 import GetModelRequestRequest

WORK = cells("open('done', 'a').write('x')\nawait local.send('Working.')")


async def inputs_of(stack, session):
    return [await stack.settled(found) async for found in stack.client.inputs(session)]


async def test_every_request_is_rebuilt_exactly_across_compactions_and_settings(stack):
    client = await stack.start(settings={"model.context_tokens": 2000})
    for number in range(12):
        if number == 6:
            await stack.restart_turns({"model.name": "another", "turns.cell_seconds": 9})
        await stack.ask(f"question {number} " * 30)
    assert await stack.events("compacted")
    rebuilt = [
        await client.call("GetModelRequest", GetModelRequestRequest(seq=event.seq))
        for event in await stack.events("model_requested")
    ]
    assert [json.loads(reply.body) for reply in rebuilt] == stack.provider.requests
    with pytest.raises(InvalidError, match="not model_requested"):
        await client.call("GetModelRequest", GetModelRequestRequest(seq=1))


async def test_a_fork_at_a_request_puts_the_same_messages_to_another_model(stack):
    client = await stack.start(sequence(reply("first"), reply("second"), reply("third")))
    await stack.ask("question")
    (receipt,) = await stack.events("model_requested")
    await client.fork("main", receipt.seq, new_session="other", model="bigger")
    assert [said(found) for found in await inputs_of(stack, "other")] == [["second"]]
    original, forked = stack.provider.requests
    assert forked == original | {"model": "bigger"}

    await stack.restart_turns()
    await stack.ask("more", session="other")
    await stack.ask("more")
    assert [request["model"] for request in stack.provider.requests[2:]] == ["bigger", "scripted"]


async def test_a_fork_at_any_event_runs_no_cell_again_and_has_an_empty_workspace(stack):
    client = await stack.start(sequence(WORK, cells("1"), prose("Done."), reply("Done.")))
    await stack.ask("question")
    source = await stack.events()
    stack.provider.script = sequence(reply("From the fork."))
    for event in source:
        forked = await client.fork("main", event.seq)
        over = event.seq >= source[-2].seq
        assert [said(found) for found in await inputs_of(stack, forked.name)] == (
            [] if over else [["From the fork."]]
        ), kind_of(event)
        assert outcome(await stack.ask("and now?", session=forked.name)) == "replied"
        assert not (await stack.workspace(forked.name) / "done").exists()
    assert "workspace are new and empty" in context_of(stack.provider.requests[-1])
    assert (await stack.workspace() / "done").read_text() == "x"
    assert await stack.events() == source


async def test_a_fork_keeps_taint_and_privacy(stack):
    client = await stack.start()
    await stack.ask("from outside", source="webhook", session="room")
    forked = await client.fork("room", (await client.get_session("room")).last_seq)
    await stack.ask("from the operator", session=forked.name)
    (started,) = await stack.events("cell_started", forked.name)
    assert (forked.private, list(started.cell_started.taint)) == (False, ["webhook"])


async def test_a_fork_needs_a_real_event_and_a_free_name(stack):
    client = await stack.start()
    await stack.ask("hi")
    with pytest.raises(OutOfRangeError, match="events 1 to 9"):
        await client.fork("main", 10)
    with pytest.raises(ConflictError, match="already a session"):
        await client.fork("main", 1, new_session="main")
    assert len(await stack.events()) == 9
