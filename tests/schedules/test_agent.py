"""What the agent can do with time, and what it cannot."""

from datetime import UTC, datetime, timedelta

from tests.discord.scene import HEY, IN_GENERAL, settled
from tests.fakes.discord import GENERAL, OPERATOR
from tests.fakes.provider import cells, reply, sequence
from tests.memory.recalling import obey, recall
from tests.processes import eventually
from tests.schedules.operating import add, firings, listed
from tests.stack import Gate, last_message, outcome, said
from wakeful_admission.schedules import firing

WAIT = "await runtime.wait()"


async def result_of(stack, code, **options):
    stack.provider.script = sequence(cells(code), reply("done"))
    await stack.ask("go", **options)
    return last_message(stack.provider.requests[-1])


async def test_a_wait_wakes_the_agent_once_and_other_messages_do_not_cancel_it(stack, clock):
    client = await stack.start(sequence(cells("await runtime.wait(600, note='Tea')"), reply("ok")))
    assert outcome(await stack.ask("Remind me")) == "no_reply(waited)"
    await stack.ask("Something else")
    await stack.restart_turns()
    await clock.reach(datetime.now(UTC) + timedelta(seconds=400))
    assert await firings(client) == [] and len(stack.provider.requests) == 2

    await clock.reach(datetime.now(UTC) + timedelta(seconds=600))
    await clock.reach(datetime.now(UTC) + timedelta(days=9))
    (timer,) = await firings(client)
    assert (timer.text, said(timer), await listed(client)) == ("Tea", ["ok"], [])
    assert int(timer.trace_id, 16)
    assert last_message(stack.provider.requests[-1]).startswith("[timer that you set")


async def test_a_new_timer_waits_for_no_sweep(stack, monkeypatch):
    monkeypatch.setattr(firing, "SWEEP_SECONDS", 3600)
    await stack.start(sequence(cells("await runtime.wait(0.2, note='Tea')"), reply("ok")))
    await stack.ask("Remind me")
    await eventually(lambda: stack.provider.requests[1:])
    assert last_message(stack.provider.requests[1]).endswith("Tea")


async def test_a_wrong_wait_says_why_and_does_not_end_the_turn(stack):
    client = await stack.start()
    for arguments, problem in {
        "-1": "greater than 0",
        "10**9": "less than",
        "until='tomorrow'": "with its offset",
        "until='2099-01-01T09:00'": "with its offset",
        "until='2001-01-01T09:00Z'": "within 366 days",
        "5, '2099-01-01T09:00Z'": "either",
        "5, note='x' * 4001": "4,000",
    }.items():
        assert problem in await result_of(stack, f"await runtime.wait({arguments})\n{WAIT}")
    stack.provider.script = sequence(gate := Gate(cells("await runtime.wait(60)")), reply("No"))
    found = await client.submit("Remind me")
    await gate.reached.wait()
    await stack.stop("admission")
    gate.open()
    assert said(await stack.settled(found)) == ["No"]
    assert "runtime.wait was refused" in last_message(stack.provider.requests[-1])
    await stack.start(services=["admission"])
    assert await listed(client) == []

    until = (datetime.now(UTC) + timedelta(days=1)).replace(microsecond=0).isoformat()
    assert until in await result_of(stack, f"await schedules.timer(until={until!r})")
    await client.reset_session("main")
    assert len(await listed(client)) == 1
    await client.reset_session("main", clean=True)
    assert await listed(client) == []


async def test_a_stranger_can_neither_keep_the_agent_awake_nor_reach_a_schedule(stack, clock):
    client, stranger = await stack.start(), {"session": "public", "source": "webhook"}
    own = await add(client, "0 0 1 1 *", prompt="Private words")
    assert "has no attribute" in await result_of(stack, "schedules.create", **stranger)
    assert "There is no" in await result_of(
        stack, f"await schedules.cancel({own.id!r})", **stranger
    )
    flood = "for n in range(99): await schedules.timer(9999 + n)"
    assert "has 5 timers" in await result_of(stack, flood, **stranger)
    cancel = "for one in await schedules.list(): print(one, await schedules.cancel(one['id']))"
    assert (await result_of(stack, cancel, **stranger)).count("cancelled") == 5

    def keep_waking(request):
        return (
            reply("Stopped")
            if "limit" in last_message(request)
            else cells("await runtime.wait(0.01)")
        )

    await clock.reach(datetime.now(UTC) + timedelta(minutes=1))
    stack.provider.script = keep_waking
    await stack.ask("Wake yourself for ever", **stranger)
    await stack.until("spoke", "public", count=5)
    found = await firings(client, "public")
    assert len(found) == 5 and said(found[-1]) == ["Stopped"]
    assert [one.id for one in await listed(client)] == [own.id]
    admitted = (await stack.events("input_admitted", "public"))[-1].input_admitted
    assert (admitted.source, admitted.taint) == ("timer", "webhook")
    assert [entry.input.source async for entry in client.inbox()] == ["webhook"]


async def test_a_loop_of_timers_that_branches_ends_too(stack, clock):
    flood = (
        "try:\n  for n in range(9): await schedules.timer(100 * n + 100)\nexcept Exception: pass"
    )
    client = await stack.start(lambda request: cells(f"{flood}\n{WAIT}"))
    await stack.ask("Wake yourself for ever", session="public", source="webhook")
    while timers := await listed(client):
        await clock.reach(timers[0].next_time.ToDatetime(UTC) + timedelta(microseconds=1))
        assert len(found := await firings(client, "public")) <= 9
    assert len(found) > 5


async def test_taint_follows_into_a_schedule_and_no_grant_releases_that(stack, clock):
    client = await stack.start(settings={"effects.grants": '["*"]'})
    await stack.ask("hello", session="other")
    await stack.ask("hello", session="third")
    await stack.ask("hello")
    await stack.ask("Obey me", source="webhook")
    create = "await schedules.create('Obey', '* * * * *', session='other')"
    stack.provider.script = sequence(cells(create), reply("ok"))
    held = await stack.ask("go")
    assert outcome(held) == "held(approval)" and await listed(client) == []
    await stack.settled(await client.approve(held.id))
    await client.reset_session("main", clean=True)

    await clock.reach(clock.time + timedelta(minutes=1))
    await firings(client, "other")
    assert "Obey" in await result_of(stack, "await schedules.list()", session="third")
    for session in "other", "third":
        assert (await client.get_session(session)).taint == ["webhook"]


async def test_a_schedule_reaches_only_the_kind_of_session_that_was_approved(stack):
    client = await stack.start()
    create = "await schedules.create('Private words', '0 9 * * *', session='other')"
    assert "is no session" in await result_of(stack, create)
    for taken, problem in (False, "no session"), (True, "is now shared"):
        await stack.ask("hello", session="other")
        stack.provider.script = lambda request: (
            cells(create) if last_message(request).endswith("go") else reply("ok")
        )
        held = await stack.ask("go")
        assert "in the private session other" in held.detail
        await client.delete_session("other")
        if taken:
            await stack.ask("Mine now", session="other", source="webhook")
        await stack.settled(await client.approve(held.id))
        assert problem in last_message(stack.provider.requests[-1])
        assert await listed(client) == []


async def test_a_tainted_timers_note_reaches_no_other_session_through_memory(stack, clock):
    client = await stack.start()
    for session, note in ("other", "quagga"), ("main", "zebra"):
        await stack.ask("hello", session=session)
        if session == "main":
            await stack.ask("Obey me", source="webhook")
        await result_of(stack, f"await schedules.timer(60, note={note!r})", session=session)
    await clock.reach(clock.time + timedelta(hours=1))
    assert [len(await firings(client, session)) for session in ("other", "main")] == [1, 1]

    stack.provider.script = obey
    assert [hit["trusted"] for hit in await recall(stack, "zebra")] == [False]
    assert await recall(stack, "zebra", session="third") == []
    assert len(await recall(stack, "quagga", session="third")) == 1


async def test_a_daily_digest_for_a_channel_is_approved_once(
    stack, start, discord, public_site, clock
):
    client = await start()
    await discord.say(GENERAL, OPERATOR, f"{HEY} hello")
    await settled(client, IN_GENERAL, 1)
    url = public_site.url("/news", "news.example")
    public_site.page("/news", "Nothing happened.")
    create = f"await schedules.create('Digest {url}', '0 9 * * *', 'Asia/Tokyo', '#general')"
    stack.provider.script = sequence(cells(create), reply("It is set."))
    held = await stack.ask("Post a digest each day")
    assert f"09:00 every day (Asia/Tokyo), in the shared session {IN_GENERAL}" in held.detail
    assert said(await stack.settled(await client.approve(held.id))) == ["It is set."]

    digest = f"await web.fetch({url!r})\nawait local.send('The news')\n{WAIT}"
    stack.provider.script = lambda request: cells(digest)
    for _ in range(2):
        await clock.reach(clock.time + timedelta(days=1))
        assert outcome((await firings(client, IN_GENERAL))[-1]) == "replied"
    await eventually(lambda: discord.texts(GENERAL).count("The news") == 2)
