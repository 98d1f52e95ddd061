"""The event stream."""

import asyncio
from contextlib import aclosing

import pytest

from tests.fakes.provider import DONE, Raw, cells, delta, reply, sequence
from tests.stack import PATIENCE, outcome
from wakeful.errors import NotFoundError, OutOfRangeError
from wakeful.journal import EVENTS_CHANNEL
from wakeful.journal.events import kind_of
from wakeful.tasks import signalled
from wakeful_gateway import watch
from wakeful_gateway.hints import Hints
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.turns.v1.turns_pb2 import PROGRESS_KIND_PROSE, Progress


async def watched(client, after_seq, last_seq):
    events = []
    async with aclosing(client.watch(after_seq=after_seq)) as items:
        while after_seq + len(events) < last_seq:
            if isinstance(item := await anext(items), Event):
                events.append(item)
    return events


async def test_every_cursor_replays_exactly_the_rest(stack):
    client = await stack.start()
    await stack.ask("one")
    await stack.ask("two")
    events = await stack.events()
    for cursor in range(len(events)):
        assert await watched(client, cursor, len(events)) == events[cursor:]


async def test_a_watcher_misses_nothing_among_concurrent_writers_and_a_restart(stack):
    client = await stack.start()
    seen = []

    async def follow():
        async for item in client.watch():
            if isinstance(item, Event):
                seen.append(item)
                if item.input_admitted.text == "the end":
                    return

    watcher = asyncio.create_task(follow())
    await asyncio.gather(*(stack.ask(f"before {number}") for number in range(30)))
    await stack.stop("gateway")
    await stack.start(services=["gateway"])
    await asyncio.gather(*(stack.ask(f"after {number}") for number in range(30)))
    await stack.ask("the end")
    await watcher
    assert seen == (await stack.events())[: len(seen)]


async def test_a_watcher_that_reads_nothing_stalls_no_turn(stack):
    client = await stack.start()
    async with aclosing(client.watch()) as stalled:
        first = asyncio.create_task(anext(stalled))
        for number in range(15):
            stack.provider.script = sequence(cells("await local.send('x' * 900_000)"), reply("ok"))
            assert outcome(await stack.ask(f"more {number}")) == "replied"
        assert (await first).seq == 1
        assert (await anext(stalled)).seq == 2


async def test_a_quiet_watcher_that_loses_its_hint_still_gets_the_event(stack, monkeypatch):
    quiet = asyncio.Event()

    async def waiting(signal, seconds):
        if seconds == watch._QUIET_SECONDS:
            quiet.set()
        return await signalled(signal, seconds)

    monkeypatch.setattr(Hints, "deliver", lambda self, hints: None)
    monkeypatch.setattr(watch, "signalled", waiting)
    monkeypatch.setattr(watch, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(watch, "_QUIET_SECONDS", 0.05)
    # With no turns service, no live progress wakes the watcher either.
    client = await stack.start(services=["admission", "gateway"])
    async with asyncio.timeout(PATIENCE):
        watcher = asyncio.create_task(stack.until("input_admitted"))
        await quiet.wait()
        await client.submit("unannounced")
        assert (await watcher).input_admitted.text == "unannounced"


async def test_a_commit_short_of_an_outcome_is_announced_only_to_watchers(stack, monkeypatch):
    monkeypatch.setattr(watch, "POLL_SECONDS", 3600)
    client = await stack.start(services=["admission", "gateway"])
    heard = asyncio.Queue()
    async with stack.sql() as sql, asyncio.timeout(PATIENCE):
        await sql.add_listener(EVENTS_CHANNEL, lambda *notice: heard.put_nowait(notice[-1]))
        await client.cancel((await client.submit("unwatched")).id)
        assert await heard.get() == "!main"

        async with aclosing(client.watch("main", after_seq=1)) as events:
            await anext(events)
            for text in ("as the lock is taken", "once it is held"):
                await client.submit(text)
                assert (await anext(events)).input_admitted.text == text


async def test_live_progress_arrives_before_the_answer_is_complete(stack):
    seen = asyncio.Event()

    async def chunks():
        # Progress may be lost, so keep it coming until some gets through.
        while not seen.is_set():
            yield delta(content="thinking aloud ")
            await asyncio.sleep(0.05)
        yield delta("stop")
        yield DONE

    client = await stack.start(sequence(Raw(chunks()), reply("ok")))
    await client.submit("go")
    async with aclosing(client.watch()) as items:
        async for item in items:
            if isinstance(item, Progress):
                break
            latest = item
    seen.set()
    assert (item.kind, item.request_seq) == (PROGRESS_KIND_PROSE, latest.seq)
    assert kind_of(latest) == "model_requested" and "thinking" in item.text


async def test_a_cursor_past_the_end_is_refused(stack):
    client = await stack.start()
    await stack.ask("hi")
    with pytest.raises(OutOfRangeError, match="ends at event 9"):
        await anext(client.watch(after_seq=10))


async def test_a_watch_ends_when_its_session_is_deleted(stack):
    client = await stack.start()
    await stack.ask("hi")
    items = client.watch(after_seq=8)
    await anext(items)
    await client.delete_session("main")
    with pytest.raises(NotFoundError, match="deleted"):
        await anext(items)


async def test_the_watchers_lock_is_given_up_and_taken_again(stack, monkeypatch):
    monkeypatch.setattr("wakeful_gateway.hints._LINGER_SECONDS", 0.01)
    client = await stack.start(services=["admission", "gateway"])
    await client.submit("to be watched")
    holders = """SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
        WHERE locktype = 'advisory' AND mode = 'ShareLock' AND datname = current_database()"""

    async def held_by(count):
        while await sql.fetchval(holders) != count:
            await asyncio.sleep(0.01)

    async with stack.sql() as sql, asyncio.timeout(PATIENCE):
        for _ in range(2):
            async with aclosing(client.watch("main")) as events:
                await anext(events)
                await held_by(1)
            await held_by(0)
