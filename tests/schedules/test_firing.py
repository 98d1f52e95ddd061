"""Recurring schedules, against a clock that the tests move."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from tests.discord.scene import notices
from tests.fakes.provider import cells, error, reply
from tests.integration.test_spend import FORTY_CENTS, PRICES, replied, report
from tests.schedules.operating import add, change, firings, listed
from tests.stack import PATIENCE, last_message, outcome
from wakeful.database import connected
from wakeful.errors import InvalidError, NotFoundError, RefusedError
from wakeful.tasks import in_background
from wakeful.telemetry import Tracer
from wakeful_admission.schedules import firing
from wakeful_admission.schedules.firing import Firing
from wakeful_turns.spend import budget

HALF_HOUR = timedelta(minutes=30)


async def test_a_daily_run_comes_once_across_restarts_and_is_caught_up_after_downtime(stack, clock):
    async def restart_at(time):
        await stack.stop("admission")
        clock.set(time)
        await stack.start(services=["admission"])
        await clock.reach(time)

    clock.set("2030-05-01T00:00Z")
    client = await stack.start()
    schedule = await add(client, "30 14 * * *", "Asia/Shanghai", "nul \0 report")
    assert schedule.next_time.ToJsonString() == "2030-05-01T06:30:00Z"
    assert await add(client, "30  14 * * *", "Asia/Shanghai", "nul \0 report") == schedule
    await restart_at("2030-05-01T06:29:59Z")
    assert stack.provider.requests == [] and await firings(client) == []

    await clock.reach("2030-05-01T06:30Z")
    await restart_at("2030-05-01T06:30:01Z")
    await restart_at("2030-05-01T06:00Z")
    await clock.reach("2030-05-01T06:31Z")
    (first,) = await firings(client)
    assert (outcome(first), first.text) == ("replied", "nul \0 report")
    assert last_message(stack.provider.requests[0]).startswith("[schedule")
    session = await client.get_session("main")
    assert session.private and not session.taint

    await restart_at("2030-05-04T09:00Z")
    await restart_at("2030-05-04T09:01Z")
    _, second = await firings(client)
    assert "missed 3 run(s) since 2030-05-02 06:30 UTC" in second.text
    (schedule,) = await listed(client)
    assert (schedule.missed, [run.missed for run in schedule.runs]) == (3, [3, 0])
    assert schedule.next_time.ToJsonString() == "2030-05-05T06:30:00Z"
    assert len(stack.provider.requests) == 2


async def test_many_replicas_admit_each_run_once(stack, clock):
    clock.set("2030-05-01T00:00Z")
    client = await stack.start()
    for number in range(12):
        await add(client, "0 * * * *", prompt=f"job {number}", session=f"s{number % 3}")
    await stack.stop("admission")
    async with connected(stack.settings) as database:
        for hour in 1, 2:
            clock.set(f"2030-05-01T0{hour}:00Z")
            await asyncio.gather(*(Firing(database, Tracer(), str).fire_due() for _ in range(5)))
            assert [len(await firings(client, f"s{n}")) for n in range(3)] == [4 * hour] * 3
        assert await database.fetch("SELECT FROM schedules WHERE skipped > 0") == []


async def test_a_schedule_that_stays_due_is_tried_again_only_after_a_pause(
    stack, clock, monkeypatch
):
    steps = asyncio.Queue()

    async def pause(changed, seconds):
        await steps.put("paused" if seconds > 0 else "went on")

    clock.set("2030-05-01T00:00Z")
    await add(await stack.start(), "0 * * * *")
    await stack.stop("admission")
    clock.set("2030-05-01T01:00Z")
    monkeypatch.setattr(Firing, "_fire", lambda *_: steps.put("tried"))
    monkeypatch.setattr(firing, "signalled", pause)
    async with (
        connected(stack.settings) as database,
        in_background(Firing(database, Tracer(), str).keep_firing()),
        asyncio.timeout(PATIENCE),
    ):
        assert [await steps.get() for _ in range(3)] == ["tried", "paused", "tried"]


async def test_runs_do_not_pile_up_behind_a_held_one(stack, clock):
    clock.set("2030-05-01T00:00Z")
    client = await stack.start(lambda request: cells("1"), {"turns.max_steps": 1})
    await add(client, "*/30 * * * *")
    for _ in range(13):
        await clock.reach(clock.time + HALF_HOUR)
    (held,), (schedule,) = await firings(client), await listed(client)
    assert (outcome(held), schedule.skipped, len(schedule.runs)) == ("held(step_budget)", 12, 10)

    await client.cancel(held.id)
    await clock.reach(clock.time + HALF_HOUR)
    assert len(await firings(client)) == 2


async def test_a_half_hourly_schedule_stops_at_the_daily_cap_and_goes_on_the_next_day(
    stack, clock, monkeypatch
):
    monkeypatch.setattr(budget, "_HOLDS_SECONDS", 0.05)
    clock.set("2030-05-01T00:00Z")
    client = await stack.start(
        lambda request: reply("done", usage=FORTY_CENTS), PRICES | {"spend.daily_usd": 1}
    )
    await add(client, "*/30 * * * *")
    for run in range(6):
        if run in (2, 4):
            await stack.stop("admission", "turns")
            await stack.start(services=["admission", "turns"])
        await clock.reach(clock.time + HALF_HOUR)
        found = await firings(client)
    assert list(map(outcome, found)) == ["replied", "replied", "held(spend_budget)"]
    assert (await report(client)).today.usd == 0.8 and len(stack.provider.requests) == 2
    assert len(await notices(client)) == 1 and (await listed(client))[0].skipped == 3

    tomorrow = budget.today() + timedelta(1)
    monkeypatch.setattr(budget, "today", lambda: tomorrow)
    await replied(stack, found[-1])
    await clock.reach(clock.time + HALF_HOUR)
    assert list(map(outcome, await firings(client))) == ["replied"] * 4


async def test_repeated_refusals_pause_it_with_one_notice_until_it_is_resumed(stack, clock):
    async def run(times):
        for _ in range(times):
            await clock.reach(clock.time + HALF_HOUR)
            found = await firings(client)
        return list(map(outcome, found))

    clock.set("2030-05-01T00:00Z")
    client = await stack.start(lambda request: error(401, "Incorrect API key."))
    await stack.stop("maintenance")  # It has its own notice for a refused key.
    schedule = await add(client, "*/30 * * * *")
    assert await run(6) == ["failed(provider_auth)"] * 3
    (notice,), (schedule,) = await notices(client), await listed(client)
    assert f"wakeful schedules resume {schedule.id}" in notice.text and "refused" in schedule.paused

    stack.provider.script = lambda request: reply("ok")
    assert not (await change(client, schedule, "RESUME")).paused
    assert (await run(2))[3:] == ["replied"] * 2
    assert (await listed(client))[0].missed == 0 and len(await notices(client)) == 1


async def test_the_operator_can_pause_and_cancel_and_is_told_of_each_limit(stack, clock):
    client = await stack.start()
    schedule = await add(client, "* * * * *")
    await change(client, schedule, "PAUSE")
    await clock.reach(datetime.now(UTC) + HALF_HOUR)
    await change(client, schedule, "CANCEL")
    assert await listed(client) == [] == stack.provider.requests
    with pytest.raises(NotFoundError):
        await change(client, schedule, "RESUME")

    for wrong in {"prompt": " "}, {"prompt": "x" * 4001}, {"session": "repair.1"}, {"session": "/"}:
        with pytest.raises(InvalidError):
            await add(client, "0 0 1 1 *", **wrong)
    await stack.ask("hello")
    for number in range(100):
        await add(client, "0 0 1 1 *", prompt=str(number))
    with pytest.raises(RefusedError, match="100 schedules"):
        await add(client, "0 0 1 1 *")
    await client.delete_session("main")
    assert await listed(client) == []
