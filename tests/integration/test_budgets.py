"""Limits on a turn and on its context."""

import itertools
import json

import pytest

from tests.fakes.provider import cells, error, reply, sequence
from tests.stack import context_of, last_message, outcome, said
from wakeful.limits import MAX_TEXT_BYTES


def busy(**options):
    numbers = itertools.count()
    return lambda request: cells(f"step = {next(numbers)}", **options)


async def test_the_model_is_warned_keeps_a_step_to_report_and_can_be_continued(stack):
    await stack.start(busy(), {"turns.max_steps": 5})
    found = await stack.ask("Never stop")
    assert outcome(found) == "held(step_budget)" and "turns.max_steps" in found.detail
    requests = stack.provider.requests
    assert len(requests) == 5
    assert "3 steps remain" in last_message(requests[2])
    assert "last step" in last_message(requests[4])

    stack.provider.script = sequence(reply("other"), reply("finished"))
    assert said(await stack.ask("A held input blocks nothing")) == ["other"]
    found = await stack.settled(await stack.client.continue_input(found.id))
    assert (outcome(found), said(found), len(found.attempts)) == ("replied", ["finished"], 1)
    assert last_message(requests[-1]).endswith("Never stop")


async def test_work_that_is_complete_on_the_last_step_is_replied(stack):
    await stack.start(settings={"turns.max_steps": 1})
    assert outcome(await stack.ask("hi")) == "replied"


@pytest.mark.parametrize(
    ("settings", "script", "expected"),
    [
        ({"turns.max_tokens": 100}, busy(usage={"prompt_tokens": 100}), "held(spend_budget)"),
        (
            {"turns.max_seconds": 1},
            sequence(cells("import time; time.sleep(1)"), busy()),
            "held(time_budget)",
        ),
    ],
)
async def test_other_budgets_hold_the_input_too(stack, settings, script, expected):
    await stack.start(script, settings)
    assert outcome(await stack.ask("Never stop")) == expected
    assert "last step" in last_message(stack.provider.requests[-1])


async def test_a_turn_cannot_send_without_end(stack):
    flood = cells("while True: await local.send('again')")
    await stack.start(sequence(flood, cells("await runtime.wait()")), {"turns.max_messages": 4})
    assert len(said(await stack.ask("go"))) == 5
    assert "may send no more" in last_message(stack.provider.requests[1])


async def test_the_context_stays_in_budget_and_grows_only_at_its_end(stack):
    def script(request):
        if request["messages"][-1]["role"] == "user":
            return cells("print('a ' * 200)", "print('b ' * 200)")
        return reply("ok")

    await stack.start(script, {"model.context_tokens": 4000})
    for number in range(20):
        if number == 15:
            await stack.restart_turns()
        assert outcome(await stack.ask(f"question {number}")) == "replied"

    requests = [request["messages"] for request in stack.provider.requests]
    assert max(len(json.dumps(messages)) for messages in requests) < 4000 * 4
    breaks = sum(after[: len(before)] != before for before, after in itertools.pairwise(requests))
    assert 0 < breaks == len(await stack.events("compacted")) < 10
    last = context_of(stack.provider.requests[-1])
    assert "question 19" in last and "question 0" not in last and "were dropped" in last


async def test_a_long_turn_never_loses_its_own_input(stack):
    steps = [cells(f"print({number}, 'x ' * 1000)") for number in range(12)]
    await stack.start(sequence(*steps, reply("ok")), {"model.context_tokens": 3000})
    await stack.ask("the one question")
    assert await stack.events("compacted")
    assert all("the one question" in context_of(request) for request in stack.provider.requests)


async def test_a_provider_with_a_smaller_window_gets_a_shorter_context(stack):
    await stack.start()
    for number in range(6):
        await stack.ask(f"question {number} " * 50)
    stack.provider.script = sequence(error(400, "maximum context length exceeded"), reply("ok"))
    assert outcome(await stack.ask("last")) == "replied"
    refused, accepted = stack.provider.requests[-2:]
    assert len(accepted["messages"]) < len(refused["messages"])


async def test_the_largest_message_is_shortened_for_the_model_and_whole_in_the_kernel(stack):
    def script(request):
        call = last_message(request).split("`")[1]
        return cells(f"await local.send(str(len({call})))\nawait runtime.wait()")

    await stack.start(script)
    found = await stack.ask("x" * MAX_TEXT_BYTES)
    assert said(found) == [str(MAX_TEXT_BYTES)]
    assert len(context_of(stack.provider.requests[0])) < 50_000

    stack.provider.script = sequence(cells(f"await local.message({found.id!r})"), reply("no"))
    await stack.ask("Read it", session="other")
    assert "no input" in last_message(stack.provider.requests[-1])


async def test_a_step_that_is_too_large_to_keep_is_still_remembered(stack):
    await stack.start(sequence(cells("await local.send('Paid.')", text="x " * 60_000), reply("ok")))
    await stack.ask("Pay once")
    told = context_of(stack.provider.requests[1])
    assert "local.send('Paid.')" in told and "do not repeat" in told and len(told) < 1000


async def test_a_long_queue_does_not_swell_the_journal(stack):
    client = await stack.start(
        settings={"model.context_tokens": 4000}, services=["admission", "gateway"]
    )
    queue = [await client.submit(f"{number} " * 5000) for number in range(60)]
    await stack.start(services=["turns"])
    await stack.settled(queue[-1])
    events = await stack.events()
    assert sum(event.ByteSize() for event in events) < 3 * sum(len(one.text) for one in queue)


async def test_no_more_cells_start_once_the_time_is_up(stack):
    slow = cells("import time; time.sleep(1)", "await local.send('too late')")
    await stack.start(sequence(slow, cells("1")), {"turns.max_seconds": 1})
    found = await stack.ask("go")
    assert (outcome(found), said(found)) == ("held(time_budget)", [])
