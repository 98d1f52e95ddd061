"""The inbox and an input's events, through the API."""

import pytest

from tests.fakes.provider import cells, error, reply, sequence
from wakeful.errors import InvalidError, NotFoundError
from wakeful.journal.events import kind_of
from wakeful_protos.gateway.v1 import operator_pb2 as api


async def inbox(client):
    request, entries = api.ListInboxRequest(page_size=2), []
    while True:
        page = await client.call("ListInbox", request)
        entries += page.entries
        if not page.next_page_token:
            assert page.total == len(entries)
            return entries
        request.page_token = page.next_page_token


async def events_of_input(client, input_id):
    request, events = api.ListInputEventsRequest(input_id=input_id), []
    while True:
        page = await client.call("ListInputEvents", request)
        events += page.events
        if not page.more:
            return events
        request.resume_token = page.resume_token


async def test_the_inbox_pages_and_follows_retries_and_deletions(stack):
    client = await stack.start(lambda request: error(503, "Down."), {"model.tries": 1})
    failed = [await stack.ask(f"{number}", session=f"s{number}") for number in range(5)]
    assert [entry.input.text for entry in await inbox(client)] == list("43210")

    stack.provider.script = lambda request: reply("Mended.")
    await stack.settled(await client.retry(failed[1].id))
    await client.delete_session("s3")
    assert [entry.input.text for entry in await inbox(client)] == list("420")


async def test_dismissing_a_failure_does_not_hide_the_next(stack):
    client = await stack.start(lambda request: error(503, "Down."), {"model.tries": 1})
    found = await stack.ask("Try")
    (entry,) = await inbox(client)
    dismissal = api.DismissRequest(position=entry.position, and_earlier=True)
    await client.call("Dismiss", dismissal)
    assert await inbox(client) == []

    await stack.settled(await client.retry(found.id))
    await client.call("Dismiss", dismissal)
    assert [len(entry.input.attempts) for entry in await inbox(client)] == [2]


async def test_an_inputs_events_leave_out_the_turns_of_others(stack, monkeypatch):
    script = sequence(
        *[cells("pass")] * 2, reply("other"), error(503, "Down."), reply("other"), reply("own")
    )
    client = await stack.start(script, {"turns.max_steps": 2, "model.tries": 1})
    found = await stack.ask("Held, then failed, then replied")
    await stack.ask("While it is held")
    await stack.settled(await client.continue_input(found.id))
    await stack.ask("Before its retry")
    await stack.settled(await client.retry(found.id, confirm=True))

    events = await events_of_input(client, found.id)
    kinds = [kind_of(event) for event in events]
    assert [event.spoke.text for event in events if event.HasField("spoke")] == ["own"]
    assert events[0].input_admitted.input_id == found.id
    assert kinds.count("turn_ended") == 3
    assert kinds.count("model_requested") == 4
    assert [event.seq for event in events] == sorted({event.seq for event in events})

    monkeypatch.setattr("wakeful_gateway.console.input_events.MAX_PAGE", 3)
    assert await events_of_input(client, found.id) == events


async def test_an_unknown_input_or_token_is_refused(stack):
    client = await stack.start(services=["gateway"])
    with pytest.raises(NotFoundError, match="no input"):
        await events_of_input(client, "no\0such")
    with pytest.raises(InvalidError, match="page token"):
        await client.call("ListInbox", api.ListInboxRequest(page_token="9" * 30))
