"""Compaction through the real services."""

import itertools
import json
import os

import pytest
from playwright.async_api import expect

from tests.context import chatter
from tests.fakes.provider import cells, error, prose, reply, sequence
from tests.stack import Gate, context_of, last_message, outcome, said
from wakeful_cli.compactions import gist
from wakeful_protos.gateway.v1.operator_pb2 import GetModelRequestRequest
from wakeful_protos.journal.v1 import context_pb2 as cx
from wakeful_turns import results

SMALL = {"model.context_tokens": 4000, "context.strategy": "summarize"}
ONE_TRY = SMALL | {"model.tries": 1}
TOO_LONG = error(400, "maximum context length exceeded")
FILLER = "filler " * 200


def summarising(summary, step=lambda request: reply("ok")):
    return lambda request: step(request) if "tools" in request else summary(request)


async def until_compacted(stack, **options):
    before = len(await stack.events("compacted"))
    while len(compactions := await stack.events("compacted")) == before:
        assert outcome(await stack.ask(FILLER, **options)) == "replied"
    return compactions[-1].compacted


async def test_a_summary_takes_the_place_of_what_left_and_outlasts_a_failed_one(stack):
    client = await stack.start(summarising(lambda request: prose("The code is 4417.")), ONE_TRY)
    first = await stack.ask("The code is 4417")
    await stack.ask("A stranger's word", source="webhook")
    compacted = await until_compacted(stack)
    account, (asked, after) = compacted.compaction, stack.provider.requests[-2:]
    assert "The code is 4417" in last_message(asked) and account.dropped_inputs[0] == first.id
    assert (account.summary, account.taint) == ("The code is 4417.", ["webhook"])
    assert "untrusted" in after["messages"][1]["content"] and "4417." in context_of(after)
    assert gist(compacted).endswith("(full); summary: The code is 4417.")
    (receipt,) = [e for e in await stack.events("model_requested") if e.model_requested.purpose]
    rebuilt = await client.call(
        "GetModelRequest", GetModelRequestRequest(session="main", seq=receipt.seq)
    )
    assert json.loads(rebuilt.body) == asked

    await stack.restart_turns()
    for failure in error(503, "Down."), TOO_LONG, cells("1"), prose("a", finish_reason="length"):
        stack.provider.script = summarising(sequence(failure))
        account = (await until_compacted(stack)).compaction
        asked, after = stack.provider.requests[-2:]
        assert account.fallback and not account.summary
        assert "<earlier>\nThe code is 4417." in last_message(asked)
        assert "were dropped.\nThe code is 4417." in context_of(after)

    await client.reset_session("main")
    await until_compacted(stack)
    assert "4417" not in json.dumps(stack.provider.requests[-2:])


async def test_a_failed_summary_is_tried_again_and_leaves_the_step_its_own_tries(stack):
    down = error(503, "Down.")
    await stack.start(summarising(sequence(down, prose("At last."))), SMALL | {"model.tries": 2})
    assert (await until_compacted(stack)).compaction.summary == "At last."

    def script(request):
        after_summary = "tools" not in stack.provider.requests[-2]
        return down if "tools" not in request or after_summary else reply("ok")

    stack.provider.script = script
    assert "503: Down" in (await until_compacted(stack)).compaction.fallback
    assert ["tools" in one for one in stack.provider.requests[-4:]] == [False, False, True, True]


async def test_a_summary_takes_the_fallback_while_the_main_route_is_down(stack):
    working = summarising(lambda request: prose("From the spare."))
    spare = {"base_url": stack.provider.base_url, "name": "spare"}
    await stack.start(
        lambda request: working(request) if request["model"] == "spare" else error(503, "Down."),
        SMALL | {"model.fallbacks": json.dumps([spare])},
    )
    assert (await until_compacted(stack)).compaction.summary == "From the spare."


async def test_a_cancel_or_a_restart_during_a_summary_loses_nothing(stack):
    stuck = [Gate(prose("Never.")), Gate(prose("Never."))]
    client = await stack.start(summarising(sequence(*stuck, prose("At last."))), SMALL)
    for count in itertools.count(1):
        found = await client.submit(FILLER)
        await stack.provider.wait_for_requests(count)
        if "tools" not in stack.provider.requests[-1]:
            break
        await stack.settled(found)
    await client.cancel(found.id)
    found = await client.submit("Again")
    await stuck[1].reached.wait()
    await stack.restart_turns()
    assert outcome(await stack.settled(found)) == "replied"
    (event,) = await stack.events("compacted")
    assert event.compacted.compaction.summary == "At last."


@pytest.mark.parametrize("strategy", ["truncate", "state"])
async def test_two_refusals_in_a_row_at_any_step_of_parallel_calls_are_got_over(stack, strategy):
    await stack.start(settings={"context.strategy": strategy})
    steps = [cells(*[f"print({n}, 'x ' * 400)"] * 3) for n in range(5)]
    for position in range(2, len(steps) + 1):
        script = sequence(*steps[:position], TOO_LONG, TOO_LONG, *steps[position:], reply("ok"))
        stack.provider.script = summarising(sequence(prose('{"goals": {"g": "go"}}')), script)
        assert outcome(await stack.ask("go", session=f"at{position}")) == "replied"
        causes = [e.compacted.compaction.cause for e in await stack.events(None, f"at{position}")]
        assert causes.count(cx.COMPACTION_CAUSE_TOO_LONG) == 2


async def test_a_smaller_window_than_configured_is_hit_once(stack):
    def script(request):
        return TOO_LONG if len(context_of(request)) > 9000 else reply("ok")

    await stack.start(script)
    for turn in range(25):
        if turn == 15:
            await stack.restart_turns()
        assert outcome(await stack.ask(FILLER)) == "replied"
    assert chatter.measure(stack.provider.requests).fixed_tokens <= 1500
    assert len(await stack.events("model_failed")) == 1 < len(await stack.events("compacted"))


async def test_a_long_output_is_shortened_for_the_model_and_whole_in_the_workspace(stack):
    def count(request):
        path = last_message(request).split("all of it is in ")[1].split(")")[0]
        return cells(f"await local.send(str(len(open({path!r}).read().split())))")

    await stack.start(sequence(cells("print(*range(100_000))"), count, reply("done")))
    assert said(await stack.ask("Count")) == ["100000", "done"]
    assert len(last_message(stack.provider.requests[1])) < 20_000


def test_only_the_latest_long_outputs_are_kept_and_nothing_else_is_removed(tmp_path):
    (folder := tmp_path / "results").mkdir()
    (folder / "mine.txt").write_text("mine")
    (folder / "0.0.txt").symlink_to("mine.txt")
    paths = []
    for number in range(1, results.MOST_KEPT + 4):
        paths.append(tmp_path / results.save(tmp_path, f"{number}.0", "whole"))
        os.utime(paths[-1], (number, number))
    assert set(folder.iterdir()) == {folder / "mine.txt", folder / "0.0.txt", *paths[3:]}


async def test_the_console_shows_a_record_and_its_request(stack, open_console):
    script = summarising(lambda request: prose('{"facts": {"code": "<b>4417</b>"}}'))
    console = await open_console(script, SMALL | {"context.strategy": "state"})
    await until_compacted(stack)
    page = console.page
    await expect(console.cards).to_have_count(len(await stack.events("input_admitted")))
    await console.link("Scratchpad", console.cards.last).click()
    await expect(page.get_by_text("The context was full")).to_be_visible()
    await page.get_by_text("The record in their place").click()
    await expect(page.locator("details pre")).to_contain_text('"code": "<b>4417</b>"')
    await console.link("Requests").click()
    await expect(page.get_by_text("The summary before step 1")).to_be_visible()
    await expect(page.get_by_text("<transcript>")).to_be_visible()
