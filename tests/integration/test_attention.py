"""Which inputs wake the agent, in what order, and with which release."""

import asyncio

import pytest

from tests.fakes.provider import cells, reply, sequence
from tests.stack import Gate, context_of, last_message, outcome, said
from wakeful.errors import RefusedError
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.journal.v1.attention_pb2 import (
    FLAG_SHOULD_WAKE,
    FLAG_UNSPECIFIED,
    HEED_AMBIENT,
    HEED_DIRECTED,
)
from wakeful_turns.loop import compaction

HOOK = """
from wakeful_runtime import AttentionDecision

def attention(event):
    if event.text == "raise":
        raise KeyError("author")
    if event.text == "nonsense":
        return 7
    while event.text == "hang":
        pass
    if event.addressed:
        return AttentionDecision.wake("directed")
    if "cats" in event.text:
        return AttentionDecision.wake("ambient")
    return AttentionDecision.ignore("not addressed to me")
"""
SKILL = "---\nname: word-count\ndescription: Counts the words in a text.\n---\nA secret recipe.\n"
AMBIENT = {"source": "room.ambient", "session": "room"}
MENTION = {"source": "room.mention", "session": "room"}


async def publish(client, changed):
    """The active release with these files changed. Returns its id."""
    active = await client.call("GetRelease", api.GetReleaseRequest())
    files = {file.path: file.data for file in active.release.files}
    files |= {path: text.encode() for path, text in changed.items()}
    request = api.PublishReleaseRequest(
        files=[{"path": path, "data": data} for path, data in files.items()],
        base_epoch=active.epoch,
    )
    published = await client.call("PublishRelease", request, seconds=120)
    assert published.refusal == ""
    return published.activation.release_id


def system_prompt(request):
    return request["messages"][0]["content"]


async def test_an_ignored_message_costs_nothing_and_is_context_at_the_next_wake(stack):
    client = await stack.start()
    ignored = await stack.ask("Lunch is at noon", **AMBIENT)
    assert (outcome(ignored), ignored.detail) == ("no_reply(ignored)", "not addressed to me")
    assert ignored.attention.release_id and stack.provider.requests == []
    assert not (await stack.workspace("room")).exists()
    assert list((await client.call("ListInbox", api.ListInboxRequest())).entries) == []

    woken = await stack.ask("When is lunch?", **MENTION)
    assert (outcome(woken), woken.attention.heed) == ("replied", HEED_DIRECTED)
    assert "Lunch is at noon" in context_of(stack.provider.requests[0])
    assert "room.ambient" in (await client.get_session("room")).taint
    await stack.ask("And again?", **MENTION)
    assert context_of(stack.provider.requests[1]).count("Lunch is at noon") == 1


async def test_a_retry_answers_an_ignored_message(stack):
    client = await stack.start()
    ignored = await stack.ask("chatter", **AMBIENT)
    assert outcome(await stack.settled(await client.retry(ignored.id))) == "replied"


@pytest.mark.parametrize(
    ("text", "kind"), [("raise", "raised"), ("hang", "hung"), ("nonsense", "nonsense")]
)
async def test_a_failing_hook_still_wakes_the_agent_for_an_addressed_message(stack, text, kind):
    release_id = await publish(await stack.start(), {"hooks/attention.py": HOOK})
    addressed, other = await asyncio.gather(stack.ask(text, **MENTION), stack.ask(text, **AMBIENT))
    assert (outcome(addressed), outcome(other)) == ("replied", "no_reply(ignored)")
    assert {found.attention.fault.kind for found in (addressed, other)} == {kind}
    assert addressed.attention.release_id == release_id


async def test_with_the_releases_service_down_addressed_messages_and_the_operator_get_through(
    stack,
):
    await stack.start()
    await stack.ask("hello")
    await stack.stop("releases")
    found = await stack.ask("hello", **MENTION)
    assert (outcome(found), found.attention.fault.kind) == ("replied", "unavailable")
    assert outcome(await stack.ask("hello again")) == "replied"
    assert system_prompt(stack.provider.requests[2]) == system_prompt(stack.provider.requests[0])


async def test_no_turn_takes_an_undecided_input_and_a_restart_decides_it(stack, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("wakeful_admission.attention._BATCH", 0)
        client = await stack.start()
        await stack.ask("first")
        waiting, doomed = [await client.submit(text, source="room.mention") for text in "ab"]
        await client.cancel(doomed.id)
        await stack.ask("second")
        assert outcome(await client.get_input(waiting.id)) == "queued"
        await stack.stop("admission")
    await stack.start(services=["admission"])
    assert outcome(await stack.settled(waiting)) == "replied"
    assert len(await stack.events("attention_decided")) == 1


async def test_directed_inputs_go_first_and_a_burst_of_ambient_ones_shares_a_turn(stack):
    client = await stack.start(services=["releases", "admission", "gateway"])
    await publish(client, {"hooks/attention.py": HOOK})
    burst = [await client.submit(f"cats {number}", **AMBIENT) for number in range(3)]
    await client.submit("a question", **MENTION)
    await stack.until("attention_decided", "room", count=4)
    await stack.start(services=["turns"])
    settled = [await stack.settled(found) for found in burst]
    assert {(outcome(found), found.attention.heed) for found in settled} == {
        ("replied", HEED_AMBIENT)
    }
    first, second = stack.provider.requests
    assert "cats" not in context_of(first) and context_of(second).count("cats") == 3


async def test_a_flag_is_recorded_and_can_be_withdrawn(stack):
    client = await stack.start()
    ignored, mine = await stack.ask("chatter", **AMBIENT), await stack.ask("hello")
    for flag in (FLAG_SHOULD_WAKE, FLAG_UNSPECIFIED):
        request = api.FlagInputRequest(input_id=ignored.id, flag=flag)
        assert (await client.call("FlagInput", request)).input.flag == flag
    assert len(await stack.events("input_flagged", "room")) == 2
    with pytest.raises(RefusedError, match="no attention decision"):
        await client.call("FlagInput", api.FlagInputRequest(input_id=mine.id, flag=1))


async def test_a_flood_of_ignored_messages_is_folded_only_once(stack, monkeypatch):
    monkeypatch.setattr(compaction, "_EVENTS_PER_CHECKPOINT", 100)
    await stack.start()
    await asyncio.gather(*(stack.ask(f"chatter {number}", **AMBIENT) for number in range(150)))
    await stack.ask("hello", **MENTION)
    (checkpoint,) = await stack.events("compacted", "room")
    assert len(checkpoint.compacted.checkpoint.standing.overheard) == 100


async def test_every_session_uses_a_new_release_from_its_next_turn_and_after_a_restart(stack):
    gate = Gate(cells("1"))
    client = await stack.start(sequence(gate, reply("ok")))
    running = await client.submit("hello")
    await gate.reached.wait()
    await publish(client, {"soul.md": "You speak like a pirate."})
    gate.open()
    await stack.settled(running)
    await stack.ask("old session")
    await stack.ask("new session", session="new")
    await stack.stop()
    await stack.start()
    await stack.ask("after a restart")
    await stack.stop("releases")
    await stack.restart_turns()
    await stack.ask("with the releases service down")
    pirate = ["pirate" in system_prompt(request) for request in stack.provider.requests]
    assert pirate == [False, False, True, True, True, True]


async def test_a_turn_that_is_handed_over_keeps_its_release(stack):
    gate = Gate(None)
    client = await stack.start(sequence(gate, reply("ok")))
    running = await client.submit("hello")
    await gate.reached.wait()
    await publish(client, {"soul.md": "You speak like a pirate."})
    await stack.restart_turns()
    await stack.settled(running)
    assert "pirate" not in system_prompt(stack.provider.requests[1])


async def test_a_skill_is_named_in_the_prompt_and_can_be_read_and_imported(stack):
    def use(request):
        folder = system_prompt(request).split("read `")[1].split("/<name>")[0]
        return cells(
            "from skills.word_count import count\n"
            f"text = open('{folder}/word-count/SKILL.md').read()\n"
            "await local.send(text[-17:] + str(count('a b')))\n"
            "await runtime.wait()"
        )

    client = await stack.start(sequence(reply("hello"), use))
    await stack.ask("hello")
    files = {"SKILL.md": SKILL, "__init__.py": "def count(text): return len(text.split())\n"}
    await publish(client, {f"skills/word-count/{name}": text for name, text in files.items()})
    assert said(await stack.ask("count")) == ["A secret recipe.\n2"]
    request = stack.provider.requests[1]
    assert "word-count: Counts the words" in system_prompt(request)
    assert "recipe" not in system_prompt(request)
    assert "variables and imports are gone" in context_of(request)


async def test_a_private_session_reads_a_channel_and_posts_there_with_approval(stack):
    channel = {"session": "discord.42"}
    read = cells("print([s['name'] for s in await sessions.list()])")
    script = sequence(
        read,
        cells("print(await sessions.read('discord.42'))"),
        cells("await sessions.send('discord.42', 'I will bring cake.')"),
        reply("Posted."),
    )
    client = await stack.start(script, {"effects.grants": '["*"]'})
    await stack.ask("Party on Friday", source="discord.ambient", **channel)
    held = await stack.ask("What happened in Discord today? Offer cake.")
    requests = stack.provider.requests
    assert "discord.42" in last_message(requests[1])
    assert "Party on Friday" in last_message(requests[2])
    assert (outcome(held), held.effect.taint) == ("held(approval)", ["session:discord.42"])
    await stack.settled(await client.approve(held.id))
    assert len(await stack.events("relayed", "discord.42")) == 1

    stack.provider.script = sequence(cells("await sessions.read('main')"), reply("Cake."))
    await stack.ask("What will you bring?", source="discord.mention", **channel)
    assert "I will bring cake." in context_of(requests[4])
    assert "NameError" in last_message(requests[5])

    stack.provider.script = sequence(cells("print(await sessions.read('discord.42'))"), reply("ok"))
    await stack.ask("Did you post it?")
    assert "you: I will bring cake." in last_message(requests[-1])


async def test_a_channels_session_is_shared_even_if_the_operator_writes_first(stack):
    client = await stack.start()
    await stack.ask("hello", session="discord.42")
    assert not (await client.get_session("discord.42")).private


async def test_an_input_that_was_queued_before_a_release_starts_its_turn_on_it(stack):
    gate = Gate(reply("one"))
    client = await stack.start(sequence(gate, reply("two")))
    await client.submit("first")
    await gate.reached.wait()
    queued = await client.submit("second")
    await publish(client, {"soul.md": "You speak like a pirate."})
    gate.open()
    await stack.settled(queued)
    assert "pirate" in system_prompt(stack.provider.requests[1])


async def test_rolling_back_again_and_again_reaches_the_first_release(stack):
    client = await stack.start()
    first = (await client.call("GetRelease", api.GetReleaseRequest())).release.id
    one, two, _ = [await publish(client, {"soul.md": soul}) for soul in ("A.", "B.", "A.")]
    back = [await client.call("RollBackRelease", api.RollBackReleaseRequest()) for _ in range(3)]
    assert [reply.activation.release_id for reply in back] == [two, one, first]
