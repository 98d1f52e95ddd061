"""The ledger and the caps, through whole turns."""

import asyncio
import json
from datetime import timedelta

import pytest

from tests.fakes.provider import Raw, cells, delta, error, reply, sequence
from tests.stack import PATIENCE, Gate, outcome, said
from wakeful.errors import InvalidError
from wakeful.rpc.replicas import replicas_of
from wakeful_cli import outcome as advice
from wakeful_cli import spend as command
from wakeful_cli.doctor import work
from wakeful_cli.doctor.patient import Patient
from wakeful_protos.admission.v1.admission_pb2 import AdmitOwnRequest
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_turns.spend import budget

PRICES = {"spend.prices": json.dumps({"scripted": {"input": 4, "output": 0, "cached_input": 1}})}
FORTY_CENTS = {"prompt_tokens": 100_000, "completion_tokens": 5}


async def report(client, days=0):
    return (await client.call("GetSpend", api.GetSpendRequest(days=days))).spend


async def notices(client):
    return (await client.call("ListNotices", api.ListNoticesRequest())).notices


def next_steps(found):
    return advice.next_steps(advice.remedies(found, found.id, found.session))


async def diagnosis(stack):
    patient = Patient(stack.home, stack.settings, "", {})
    return [f"{found.verdict} {found.detail}" async for found in work.work(patient)]


async def replied(stack, found):
    """Unlike waiting for it to settle, this waits past a hold."""
    async with asyncio.timeout(PATIENCE):
        async for _ in stack.client.watch(found.session):
            if outcome(await stack.client.get_input(found.id)) == "replied":
                return


async def test_a_daily_cap_holds_across_a_restart_until_it_is_raised_or_the_day_ends(
    stack, provider, monkeypatch
):
    monkeypatch.setattr(budget, "_HOLDS_SECONDS", 0.05)
    client = await stack.start(
        lambda request: reply("done", usage=FORTY_CENTS), PRICES | {"spend.daily_usd": 1}
    )
    assert outcome(await stack.ask("first")) == "replied"
    await stack.restart_turns()
    assert outcome(await stack.ask("second")) == "replied"
    await stack.restart_turns()
    third = await stack.ask("third")
    assert outcome(third) == "held(spend_budget)"
    assert "$1.00 a day (spend.daily_usd). Today has used $0.80" in third.detail
    assert "continue" not in (steps := next_steps(third))
    assert all(words in steps for words in ("raise the cap", "restart", "next day"))

    [notice] = await notices(client)
    await client.call("DismissNotice", api.DismissNoticeRequest(id=notice.id))
    other = await stack.ask("fourth", session="other")
    await client.continue_input(third.id)
    assert outcome(await stack.settled(third)) == outcome(other) == "held(spend_budget)"
    assert list(await notices(client)) == []
    spent = await report(client)
    assert (spent.today.usd, spent.held_inputs, len(provider.requests)) == (0.8, 2, 2)
    [finding] = await diagnosis(stack)
    assert finding.startswith("fault The daily cap, spend.daily_usd, is used up, and holds 2")

    await stack.restart_turns({"spend.daily_usd": 1.7})
    await asyncio.gather(replied(stack, third), replied(stack, other))
    last = await stack.ask("fifth")
    assert outcome(last) == "held(spend_budget)"

    tomorrow = budget.today() + timedelta(1)
    monkeypatch.setattr(budget, "today", lambda: tomorrow)
    await replied(stack, last)
    assert len(provider.requests) == 5
    assert await diagnosis(stack) == ["ok Nothing is stuck."]


@pytest.mark.parametrize(
    ("settings", "cap", "used"),
    [
        ({"spend.daily_tokens": 12_000}, 12_000, "tokens"),
        ({"spend.daily_usd": 0.1, "model.name": "gpt-5.4"}, 0.1, "usd"),
        ({"spend.turn_usd": 0.1, "model.name": "gpt-5.4"}, 0.1, "usd"),
    ],
)
async def test_a_small_cap_is_used_and_not_passed_by_a_model_that_writes_all_it_may(
    stack, provider, settings, cap, used
):
    def endless(request):
        limit = request.get("max_tokens") or request.get("max_completion_tokens") or 100_000
        return cells("pass", usage={"prompt_tokens": 900, "completion_tokens": limit})

    client = await stack.start(endless, settings)
    assert outcome(await stack.ask("go")) == "held(spend_budget)"
    assert cap / 2 < getattr((await report(client)).today, used) <= cap


@pytest.mark.parametrize(
    "settings",
    [
        {"spend.daily_usd": 1, "spend.prices": '{"scripted": {"input": 0, "output": 200}}'},
        {"spend.daily_tokens": 7500},
    ],
)
async def test_a_cap_with_room_for_two_calls_and_a_half_allows_two(stack, provider, settings):
    usage = {"prompt_tokens": 1000, "completion_tokens": 2000}
    await stack.start(lambda request: reply("done", usage=usage), settings)
    for expected in ("replied", "replied", "held(spend_budget)"):
        await stack.restart_turns()
        assert outcome(await stack.ask("go")) == expected
    assert len(provider.requests) == 2 and len(await notices(stack.client)) == 1


async def test_the_ledger_has_every_request_and_outlives_its_session(stack, provider, capsys):
    cached = FORTY_CENTS | {"prompt_tokens_details": {"cached_tokens": 90_000}}
    broken = Raw([delta(content="x" * 300)], then="cut")
    never = Gate(reply("late"))
    script = sequence(error(503, "busy"), broken, reply("done", usage=cached), never)
    client = await stack.start(script, PRICES)
    assert said(await stack.ask("go")) == ["done"]
    waiting = await client.submit("wait", session="other")
    await never.reached.wait()
    await client.cancel(waiting.id)
    await stack.until("turn_ended", "other")

    refused, cut = (event.model_failed.usage for event in await stack.events("model_failed"))
    [answer] = await stack.events("model_responded")
    assert (refused.cost_micro_usd, refused.estimated) == (0, False)
    assert (cut.cost_micro_usd, cut.output_tokens) == (4 * cut.input_tokens, 100)
    assert cut.estimated and cut.input_tokens > 0
    assert answer.model_responded.usage.cost_micro_usd == 130_000

    spent = await report(client, days=3)
    total = spent.total
    assert (total.requests, total.failed, total.cancelled, total.estimated) == (4, 2, 1, 2)
    assert total.cached_tokens == 90_000
    assert [day.requests for day in spent.days] == [0, 0, 4]
    main, other = spent.sessions
    assert (main.name, main.usd) == ("main", (130_000 + cut.cost_micro_usd) / 1e6)
    assert other.usd > 0

    await client.call("DeleteSession", api.DeleteSessionRequest(session="main"))
    assert (await report(client, days=3)).total == total
    await command.show(client, 30, as_json=False)
    printed = capsys.readouterr().out
    assert f"Today: ${total.usd:.2f} of $10.00" in printed
    assert "scripted" in printed and "main" not in printed
    await command.show(client, 30, 3, as_json=False)
    rows = [line.split()[-8:] for line in capsys.readouterr().out.splitlines()[-4:]]
    assert [row[3] for row in rows] == ["ENDING", "failed", "answered", "cancelled"]
    assert " ".join(rows[2]) == "(deleted) scripted operator answered $0.13 100,000 90,000 5"
    with pytest.raises(InvalidError, match="1 to 366 days"):
        await report(client, days=-1)


async def test_a_borrowed_key_is_named_and_an_unpriced_answer_is_not_called_free(
    stack, provider, capsys
):
    fallbacks = {"model.fallbacks": '[{"name": "m2"}]'}
    client = await stack.start(lambda request: error(401, "No"), PRICES | fallbacks)
    refused = await stack.ask("go")
    assert "check model.api_key" in refused.detail and "0.api_key" not in refused.detail

    provider.script = lambda request: reply("ok") if request["model"] == "m2" else error(401, "No")
    await stack.ask("go")
    provider.script = lambda request: reply("done", usage=FORTY_CENTS)
    await stack.ask("go", session="other")
    await command.show(client, 1, as_json=False)
    printed = " ".join(capsys.readouterr().out.split())
    for row in ("main no price 4", "other $0.40 1", "in all $0.40 + no price 5"):
        assert row in printed


async def test_timers_and_schedules_have_a_purpose_of_their_own_and_the_whole_cap(stack):
    client = await stack.start(
        lambda request: reply("done", usage=FORTY_CENTS), PRICES | {"spend.daily_usd": 1}
    )
    async with replicas_of(stack.settings, "admission") as admission:
        for source in ("timer", "schedule"):
            due = AdmitOwnRequest(session="main", request_id=source, text="Now.", source=source)
            admitted = await admission.call("AdmitOwn", due)
            await client.get_input(admitted.input_id, wait=True)
    assert {one.name: one.usd for one in (await report(client)).purposes} == {"schedule": 0.8}


async def test_outsiders_may_use_half_of_an_unpriced_models_tokens(stack, provider):
    client = await stack.start(
        lambda request: reply("done", usage=FORTY_CENTS), {"spend.daily_tokens": 450_000}
    )

    async def outcomes(**options):
        return [outcome(await stack.ask("hi", **options)) for _ in range(3)]

    expected = ["replied", "replied", "held(spend_budget)"]
    assert await outcomes(session="guests", source="discord.mention") == expected
    [finding] = await diagnosis(stack)
    assert finding.startswith("note The half of spend.daily_tokens")
    assert await outcomes() == expected
    texts = sorted(notice.text for notice in await notices(client))
    assert "outsiders and repairs is 225,000 tokens" in texts[0] and "is 450,000 tokens" in texts[1]
    spent = await report(client)
    assert {one.name: one.unpriced for one in spent.purposes} == {"operator": 2, "outsider": 2}


@pytest.mark.parametrize(("cap", "requests", "reports"), [(2.05, 5, True), (1, 2, False)])
async def test_a_turn_stops_short_of_its_own_cap(stack, provider, cap, requests, reports):
    client = await stack.start(
        lambda request: cells("pass", usage=FORTY_CENTS), PRICES | {"spend.turn_usd": cap}
    )
    found = await stack.ask("go")
    assert outcome(found) == "held(spend_budget)" and "spend.turn_usd" in found.detail
    assert len(provider.requests) == requests
    assert ("last step" in json.dumps(provider.requests[-1]["messages"][-1])) == reports
    assert (await report(client)).held_inputs == 0
    assert next_steps(found).endswith(f"continue {found.id}")

    provider.script = lambda request: reply("done")
    await client.continue_input(found.id)
    assert said(await stack.settled(found)) == ["done"]
