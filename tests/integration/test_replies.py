"""How a turn ends, and what its inputs are told."""

import pytest

from tests.fakes.provider import Answer, cells, error, prose, reply, sequence
from tests.stack import Gate, context_of, last_message, outcome, said
from wakeful.journal.events import kind_of

AWKWARD = "nul \0, emoji 🦉, lone \ud83d"
STORED = "nul \0, emoji 🦉, lone \ufffd"


async def test_a_plain_reply_costs_one_model_call(stack):
    await stack.start(sequence(reply("4")))
    found = await stack.ask("2+2?")
    assert (outcome(found), said(found)) == ("replied", ["4"])
    assert len(stack.provider.requests) == 1
    assert [kind_of(event) for event in await stack.events()] == [
        "input_admitted",
        "setup_changed",
        "inputs_shown",
        "model_requested",
        "model_responded",
        "cell_started",
        "spoke",
        "cell_finished",
        "turn_ended",
    ]


async def test_prose_gets_one_reminder_and_is_then_sent_once(stack):
    await stack.start(sequence(prose("It is four."), reply("It is four.")))
    found = await stack.ask("2+2?")
    assert (outcome(found), said(found), found.unsent) == ("replied", ["It is four."], "")
    reminder = last_message(stack.provider.requests[1])
    assert "It is four." in reminder and "local.send" in reminder


async def test_prose_that_is_never_sent_is_shown_as_unsent(stack):
    await stack.start(sequence(prose("It is four.")))
    found = await stack.ask("2+2?")
    assert (outcome(found), said(found), found.unsent) == ("no_reply(silent)", [], "It is four.")
    assert found.retryable
    assert len(stack.provider.requests) == 2


@pytest.mark.parametrize("send", ["await local.send('')", "await local.send(4)", "local.send('4')"])
async def test_a_send_that_raised_is_no_reply(stack, send):
    await stack.start(sequence(cells(f"{send}\nawait runtime.wait()"), prose("Sent!")))
    found = await stack.ask("2+2?")
    assert (outcome(found), said(found)) == ("no_reply(silent)", [])
    assert "local.send" in last_message(stack.provider.requests[1])


async def test_prose_after_a_cell_that_spoke_needs_no_reminder(stack):
    await stack.start(sequence(cells("await local.send('4')"), prose("Done.")))
    found = await stack.ask("2+2?")
    assert (outcome(found), found.unsent, len(stack.provider.requests)) == ("replied", "Done.", 2)


async def test_on_it_does_not_close_an_input(stack):
    gate = Gate(prose("The answer is 42."))
    await stack.start(sequence(cells("await local.send('On it.')"), cells("6 * 7"), gate))
    found = await stack.client.submit("Work it out")
    await gate.reached.wait()
    meanwhile = await stack.client.get_input(found.id)
    assert (outcome(meanwhile), said(meanwhile)) == ("running", ["On it."])
    gate.open()
    found = await stack.settled(found)
    assert (outcome(found), found.unsent) == ("replied", "The answer is 42.")
    assert len(stack.provider.requests) == 4


async def test_a_failure_wins_over_speech_which_is_kept(stack):
    await stack.start(sequence(cells("await local.send('On it.')"), error(401, "bad key")))
    found = await stack.ask("Work it out")
    assert (outcome(found), said(found)) == ("failed(provider_auth)", ["On it."])


async def test_waiting_without_speech_is_no_reply(stack):
    await stack.start(sequence(cells("await runtime.wait()")))
    assert outcome(await stack.ask("No need to answer")) == "no_reply(waited)"


async def test_an_input_that_is_not_addressed_gets_no_reminder(stack):
    await stack.start(sequence(prose("Not for me.")))
    ignored = await stack.ask("chatter", source="room.ambient")
    assert outcome(await stack.settled(await stack.client.retry(ignored.id))) == "no_reply(silent)"
    assert len(stack.provider.requests) == 1


async def test_calls_after_a_wait_are_closed_and_not_run(stack):
    await stack.start(sequence(cells("await runtime.wait()", "await local.send('late')")))
    assert said(await stack.ask("one")) == []
    await stack.ask("two")
    assert "did not run" in context_of(stack.provider.requests[1])


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("python", '{"code": "1 +'), "must be a JSON object"),
        (("python", '{"source": "1"}'), "must be a JSON object"),
        (("local.send", '{"text": "hi"}'), "no tool"),
    ],
)
async def test_a_broken_call_runs_nothing_and_the_model_is_told(stack, call, told):
    await stack.start(sequence(Answer(calls=[call]), reply("ok")))
    assert outcome(await stack.ask("go")) == "replied"
    assert told in last_message(stack.provider.requests[1])
    assert len(await stack.events("cell_started")) == 1


async def test_no_call_runs_from_an_answer_that_was_cut_short(stack):
    await stack.start(sequence(reply("half", finish_reason="length"), reply("whole")))
    assert said(await stack.ask("go")) == ["whole"]
    assert "output limit" in last_message(stack.provider.requests[1])


async def test_a_repeated_failing_cell_is_pointed_out_and_then_stopped(stack):
    await stack.start(sequence(cells("1 / 0")))
    found = await stack.ask("go")
    assert outcome(found) == "failed(repeating)"
    assert "same failing cell" in found.detail
    assert "same failing cell" in last_message(stack.provider.requests[2])
    assert len(stack.provider.requests) == 4


async def test_a_failing_cell_may_be_run_again_between_fixes(stack):
    await stack.start(sequence(*[cells("1 / 0"), cells("fix = 1")] * 5, reply("done")))
    assert outcome(await stack.ask("go")) == "replied"


async def test_awkward_characters_break_nothing(stack):
    code = f"print({AWKWARD!r})\nawait local.send({AWKWARD!r})"
    await stack.start(sequence(cells(code, text=AWKWARD), cells("1"), prose(AWKWARD)))
    found = await stack.ask(AWKWARD)
    assert (found.text, said(found), found.unsent) == (STORED, [STORED], STORED)
    assert "nul \0, emoji 🦉" in last_message(stack.provider.requests[1])


async def test_a_passing_provider_fault_shows_on_the_input_and_is_retried(stack):
    gate = Gate(reply("ok"))
    await stack.start(sequence(error(503, "overloaded"), gate))
    found = await stack.client.submit("go")
    await gate.reached.wait()
    meanwhile = await stack.client.get_input(found.id)
    assert outcome(meanwhile) == "running" and "Trying again (2 of 5)" in meanwhile.detail
    gate.open()
    found = await stack.settled(found)
    assert (outcome(found), found.detail) == ("replied", "")


async def test_a_lasting_provider_fault_fails_the_input_with_its_cause(stack):
    await stack.start(sequence(error(503, "overloaded")), {"model.tries": 2})
    found = await stack.ask("go")
    assert (outcome(found), found.retryable) == ("failed(provider_error)", True)
    assert "overloaded" in found.detail
    assert len(stack.provider.requests) == 2


async def test_each_request_leaves_a_receipt_and_its_usage(stack):
    usage = {"prompt_tokens": 120, "completion_tokens": 7}
    await stack.start(sequence(cells("1", usage=usage), reply("ok", usage=usage)))
    await stack.ask("go")
    receipts = [event.model_requested for event in await stack.events("model_requested")]
    assert [(receipt.step, receipt.messages) for receipt in receipts] == [(1, 1), (2, 3)]
    assert receipts[0].fingerprint != receipts[1].fingerprint
    for event in await stack.events("model_responded"):
        assert event.model_responded.usage.input_tokens == 120
