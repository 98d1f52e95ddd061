"""What is counted, and when a repair starts. No setting is changed from its default."""

import asyncio

import pytest

from tests.fakes.provider import error, prose, reply
from tests.maintenance.scene import activating
from tests.releases.operating import HOOK, hook_that, skill
from tests.stack import PATIENCE, Gate, outcome
from wakeful_maintenance.patterns import generalised
from wakeful_maintenance.service import running
from wakeful_protos.gateway.v1.cases_pb2 import GetCaseRequest
from wakeful_protos.journal.v1.attention_pb2 import (
    FLAG_SHOULD_IGNORE,
    FLAG_SHOULD_WAKE,
    FLAG_UNSPECIFIED,
)
from wakeful_protos.maintenance.v1 import case_pb2 as pb
from wakeful_turns import repair_slot

ORDERS = hook_that(
    """
    if event.text.startswith("order"):
        raise LookupError(f"no {event.text} in /var/{event.session}")
    """
)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KeyError: 'alice'", 'KeyError: "it\'s bob"'),
        ("OSError: cannot read /tmp/a/b.txt at 12", "OSError: cannot read C:\\data at 9000"),
        ("ValueError: job deadbeefcafe failed", "ValueError: job 3f2a-77b1 failed"),
        ("KeyError: ['a', 'b'] not in index", "KeyError: ['c'] not in index"),
        ("NameError: name 'pd' is odd. Did you mean: 'id'?", "NameError: name 'np' is odd"),
    ],
)
def test_values_make_no_difference_and_words_do(one, other):
    assert generalised(one) == generalised(other)
    assert generalised(one) != generalised(one.replace("Error", "Fault"))
    assert generalised("TypeError: can't add 'x'") != generalised("TypeError: can't call 'x'")


async def test_two_failures_hours_apart_start_exactly_one_repair(scene, stack):
    await scene.publish({HOOK: ORDERS})
    await scene.hear("order 1041 of Ada's", session="first")
    (case,) = await scene.observed()
    assert (case.title, case.standing) == (
        "hooks/attention.py raises LookupError in attention()",
        "Watched: 1 of 2 for a repair",
    )
    await scene.sql("UPDATE failures SET time = time - interval '9 hours'")
    await stack.stop()
    await scene.start()

    async with running(stack.settings), running(stack.settings):
        await scene.hear("order of Grace, the late one", session="second")
        (case,) = await scene.at_rest()
        await scene.hear("order again", session="third")
        await scene.hear("order once more", session="third")
        (case,) = await scene.at_rest()
    (repair,) = case.repairs
    assert (case.failure_count, case.session_count, len(scene.briefs)) == (4, 3, 1)
    assert (repair.outcome, repair.steps) == (pb.OUTCOME_FAILED, 1) and repair.tokens > 0
    assert case.standing.startswith("No new repair before")
    (notice,) = await scene.notices()
    assert "changed nothing" in notice
    timeline = (await scene.client.call("GetCase", GetCaseRequest(case_id=case.id))).timeline
    assert [bar.failures for bar in timeline.bars if bar.failures] in ([1, 3], [1, 1, 2], [1, 2, 1])

    # Each pause is four times the one before.
    await scene.sql("UPDATE cases SET paused_until = now()")
    (case,) = await scene.at_rest()
    assert len(case.repairs) == 2 and "ended without an activation" in scene.briefs[1]
    ((hours,),) = await scene.sql(
        "SELECT extract(epoch FROM paused_until - now()) / 3600 FROM cases"
    )
    assert 3.9 < hours <= 4

    for session in ("first", "second", "third"):
        await scene.client.delete_session(session)
    assert await scene.sql("SELECT FROM failures") == []


async def test_old_failures_and_those_that_the_operator_has_mended_start_nothing(scene, stack):
    await scene.publish({HOOK: ORDERS})
    await scene.hear("order 1")
    await scene.observed()
    await scene.sql("UPDATE failures SET time = time - interval '8 days'")
    await scene.hear("order 2")
    (case,) = await scene.observed()
    assert (case.failure_count, case.standing) == (2, "Watched: 1 of 2 for a repair")

    await stack.stop("maintenance")
    await scene.hear("order 3")
    await scene.publish({})
    await stack.start(services=["maintenance"])
    (case,) = await scene.observed()
    assert (case.failure_count, case.standing, list(case.repairs)) == (3, "Closed", [])


async def test_five_turns_with_one_mistake_start_a_repair_whose_own_failures_start_none(scene):
    scene.repair = "{}['own']"
    for number in range(4):
        await scene.stack.ask(f"run:{{}}['key-{number}']", session=f"work-{number % 2}")
    await scene.stack.ask("run:[][0]")
    keys, indexes = await scene.observed()
    assert (keys.title, keys.standing) == ("Cells raise KeyError", "Watched: 4 of 5 for a repair")
    await scene.stack.ask("run:{}['last']")
    keys, indexes = await scene.at_rest()
    assert (keys.failure_count, len(keys.repairs), len(indexes.repairs)) == (5, 1, 0)
    (brief,) = scene.briefs
    assert "{}['last']" in brief and "KeyError: 'last'" in brief

    # Its brief quotes a private session, and shared ones can read skills.
    check = "def test_it():\n    from skills.keys import get\n    assert get({}, 1) is None\n"
    files = {"skills/keys/__init__.py": "get = dict.get\n", "checks/test_keys.py": check}
    scene.repair = activating(skill("keys") | files)
    await scene.sql("UPDATE cases SET paused_until = now()")
    keys, _ = await scene.observed()
    held = await scene.client.get_input(keys.repairs[1].input_id, wait=True)
    assert outcome(held) == "held(approval)"
    await scene.client.approve(held.id)
    await scene.at_rest()
    await scene.stack.ask("run:from skills.keys import get\nget({}, 1)\nawait runtime.wait()")
    keys, _ = await scene.observed()
    assert keys.repairs[1].assessment == pb.ASSESSMENT_HELPED


async def test_what_no_model_can_mend_is_one_notice_and_no_repair(scene, provider):
    for number in range(6):
        await scene.stack.ask(f"run:open('/wakeful-{number}', 'w')")
    provider.script = lambda request: error(401, "Wrong key.")
    for number in range(6):
        await scene.stack.ask("Hello?", session=f"s{number}")
    provider.script = lambda request: prose("Never sent.")
    for _ in range(5):
        await scene.stack.ask("Hello?")
    cases = await scene.observed()
    assert [(case.title, case.failure_count, len(case.repairs)) for case in cases] == [
        ("The sandbox denied a cell", 6, 0),
        ("The model's provider refuses the key", 6, 0),
        ("Turns end with nothing sent", 5, 0),
    ]
    notices = await scene.notices()
    assert [text.partition(".")[0] for text in notices] == [case.title for case in cases]

    # An outage's notice goes when the outage does, and the next outage has its own.
    provider.script = lambda request: reply("Back.")
    await scene.stack.ask("Hello?")
    await scene.observed()
    assert await scene.notices() == [notices[0], notices[2]]
    provider.script = lambda request: error(401, "Wrong key.")
    await scene.stack.ask("Hello?")
    await scene.observed()
    assert await scene.notices() == [notices[0], notices[2], notices[1]]


async def test_a_flag_starts_a_repair_and_its_withdrawal_ends_it(scene):
    scene.repair = thinking = Gate(reply("Done."))
    agreed, chatter = await scene.hear("Hello"), await scene.hear("Fire!", "discord.ambient")
    await scene.flag(agreed, FLAG_SHOULD_WAKE)
    assert await scene.observed() == []

    await scene.flag(chatter, FLAG_SHOULD_WAKE)
    await thinking.reached.wait()
    assert "the operator wants `wake`" in scene.briefs[0] and "Fire" not in scene.briefs[0]
    await scene.flag(chatter, FLAG_UNSPECIFIED)
    (case,) = await scene.at_rest()
    assert (case.failure_count, case.repairs[0].outcome) == (0, pb.OUTCOME_CANCELLED)
    assert await scene.notices() == []


async def test_a_flag_that_asks_for_what_the_fallback_did_starts_nothing(scene):
    await scene.publish({HOOK: ORDERS})
    await scene.flag(await scene.hear("order 1", "discord.ambient"), FLAG_SHOULD_IGNORE)
    (case,) = await scene.observed()
    assert (case.kind, list(case.repairs)) == (pb.CASE_KIND_HOOK, [])


async def test_a_freed_repair_waits_for_the_one_that_runs(scene, monkeypatch):
    refused, take = asyncio.Event(), repair_slot.take

    async def take_and_tell(*arguments):
        if not (taken := await take(*arguments)):
            refused.set()
        return taken

    monkeypatch.setattr(repair_slot, "take", take_and_tell)
    scene.repair = activating({"soul.md": "You are brief."})
    await scene.stack.ask("run:await behavior.request_repair()")
    (case,) = await scene.observed()
    held = await scene.client.get_input(case.repairs[0].input_id, wait=True)
    scene.repair = thinking = Gate(reply("I give up."))
    await scene.stack.ask("run:await behavior.request_repair()")
    await thinking.reached.wait()

    await scene.client.approve(held.id)
    await asyncio.wait_for(refused.wait(), PATIENCE)
    assert outcome(await scene.client.get_input(held.id)) == "queued"
    thinking.open()
    first, second = await scene.at_rest()
    assert first.repairs[0].outcome == pb.OUTCOME_ACTIVATED
    assert second.repairs[0].outcome == pb.OUTCOME_FAILED


async def test_one_repair_runs_at_a_time_and_five_a_day(scene):
    kinds = ["KeyError", "OSError", "TypeError", "EOFError", "NameError", "IndexError"]
    raising = (
        "import builtins\nif event.text.endswith('Error'): raise getattr(builtins, event.text)"
    )
    await scene.publish({HOOK: hook_that(raising)})
    scene.repair = thinking = Gate(reply("I give up."))
    await asyncio.gather(*(scene.hear(kind, "discord.ambient") for kind in kinds * 2))
    await thinking.reached.wait()
    cases = await scene.observed()
    assert [len(case.repairs) for case in cases] == [1, 0, 0, 0, 0, 0]

    # A held repair frees the slot.
    await scene.client.stop_session(cases[0].repairs[0].session)
    thinking.open()
    while len(await scene.notices()) < 5:
        await scene.observed()
    cases = await scene.observed()
    assert [len(case.repairs) for case in cases] == [1, 1, 1, 1, 1, 0]
    assert cases[0].standing == "Its repair is held (session_stopped)"
    assert "repair.per_day" in (await scene.notices())[-1]
