"""Too much work, and how it is shared between sessions and between workers."""

import asyncio
import time

import pytest

from tests.fakes.provider import error, reply, sequence
from tests.stack import PATIENCE, Gate, context_of, outcome, said
from wakeful.errors import OverloadedError
from wakeful_admission.backlog import OPEN_UNDER_PRESSURE
from wakeful_protos.gateway.v1.operator_pb2 import SubmitRequest
from wakeful_turns.service import running


async def submit_once(client, session, request_id=""):
    request = SubmitRequest(session=session, text="hi", request_id=request_id)
    return (await client.call("Submit", request)).input


async def owners(stack):
    async with stack.sql() as sql:
        return dict(await sql.fetch("SELECT name, worker_id FROM sessions"))


async def test_a_flood_gets_half_the_queue_and_a_full_queue_says_when_to_return(stack):
    most = 2 * OPEN_UNDER_PRESSURE
    client = await stack.start(
        settings={"turns.max_queued": most}, services=["admission", "gateway"]
    )
    first, *_ = [await submit_once(client, "flood", str(n)) for n in range(most // 2)]
    with pytest.raises(OverloadedError, match="session flood has its share"):
        await submit_once(client, "flood")
    for number in range(most // 2):
        assert outcome(await submit_once(client, f"quiet{number}")) == "queued"

    with pytest.raises(OverloadedError, match="max_queued") as refused:
        await submit_once(client, "late")
    assert refused.value.retry_after >= 1
    assert (await submit_once(client, "flood", "0")).id == first.id
    async with stack.http() as http:
        response = await http.post("/api/Submit", json={"text": "hi"})
        assert response.status == 429 and int(response.headers["Retry-After"]) >= 1


async def test_the_client_comes_back_when_it_is_told_to(stack):
    client = await stack.start(settings={"turns.max_queued": 1}, services=["admission", "gateway"])
    first, call, tries = await client.submit("first"), client.call, []

    async def make_room_after_a_refusal(method, request, **options):
        tries.append(time.monotonic())
        try:
            return await call(method, request, **options)
        except OverloadedError:
            client.call = call
            await client.cancel(first.id)
            client.call = make_room_after_a_refusal
            raise

    client.call = make_room_after_a_refusal
    assert outcome(await client.submit("second")) == "queued"
    assert tries[1] - tries[0] >= 1


async def test_a_busy_session_gives_way_after_each_turn(stack):
    client = await stack.start(settings={"turns.max_active": 1}, services=["admission", "gateway"])
    # A turn takes 50 inputs, so this is work for three.
    await asyncio.gather(*(client.submit("busy", session="busy") for _ in range(150)))
    quiet = await client.submit("quiet", session="quiet")
    await stack.start(sequence(reply("ok")), services=["releases", "turns"])
    await stack.settled(quiet)
    await stack.until("turn_ended", "busy", count=3)
    assert "quiet" not in context_of(stack.provider.requests[-1])


async def test_sessions_spread_over_workers_and_move_to_a_new_one(stack):
    await stack.start(sequence(reply("ok")), {"turns.lease_seconds": 4})
    old, new = [f"old{n}" for n in range(30)], [f"new{n}" for n in range(30)]
    await asyncio.gather(*(stack.ask("hi", session=name) for name in old))
    async with running(stack.settings):
        async with asyncio.timeout(PATIENCE):
            while None not in (await owners(stack)).values():
                await asyncio.sleep(0.05)
        await asyncio.gather(*(stack.ask("hi", session=name) for name in old + new))
        found = await owners(stack)
    assert len({found[name] for name in old}) == len({found[name] for name in new}) == 2


async def test_a_slow_step_holds_up_no_other_sessions_hand_over(stack):
    slow = Gate(reply("slow"))
    later = error(429, "Later.", {"Retry-After": "100"})
    script = sequence(reply("idle"), later, slow, reply("moved"))
    client = await stack.start(script, {"turns.drain_seconds": 600, "turns.lease_seconds": 600})
    await stack.ask("hi", session="idle")
    await client.submit("hi", session="sleeping")
    await stack.until("model_failed", "sleeping")
    held_up = await client.submit("hi", session="slow")
    await slow.reached.wait()

    async with running(stack.settings):
        leaving = asyncio.create_task(stack.stop("turns"))
        await stack.until("handed_over", "sleeping")
        await stack.until("recovered", "sleeping")
        assert said(await stack.ask("again", session="idle")) == ["moved"]
        assert len({*(await owners(stack)).values()}) == 2 and not leaving.done()
        slow.open()
        await leaving
        assert said(await stack.settled(held_up)) == ["slow"]
        await client.stop_session("sleeping")


async def test_sessions_in_line_move_to_a_new_worker_and_off_a_leaving_one(stack):
    slow = Gate(reply("slow"))
    settings = {"turns.max_active": 1, "turns.drain_seconds": 600, "turns.lease_seconds": 4}
    client = await stack.start(sequence(slow, reply("moved")), settings)
    await client.submit("hi", session="slow")
    await slow.reached.wait()
    in_line = [await client.submit("hi", session=f"s{n}") for n in range(24)]
    async with asyncio.timeout(PATIENCE):
        while None in (await owners(stack)).values():
            await asyncio.sleep(0.05)

    async with running(stack.settings):
        try:
            async with asyncio.timeout(PATIENCE):
                await stack.provider.wait_for_requests(2)
            leaving = asyncio.create_task(stack.stop("turns"))
            assert [said(await stack.settled(one)) for one in in_line] == [["moved"]] * 24
            assert not leaving.done()
        finally:
            slow.open()
        await leaving
