"""The real loop over hundreds of turns, with no services around it."""

import json
import random

import pytest

from tests.context import chatter
from tests.fakes.provider import FakeProvider
from tests.replay.world import World
from wakeful.journal.admitting import admission_event
from wakeful.journal.events import stamp
from wakeful.settings import Settings
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.message_pb2 import ROLE_ASSISTANT, Message, ToolCall
from wakeful_turns.context import Preamble, Prompt
from wakeful_turns.loop import compaction, record
from wakeful_turns.loop.cells import finished
from wakeful_turns.loop.fold import fold
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State
from wakeful_turns.model import request_body
from wakeful_turns.setup import build_setup


class Conversation(World):
    def __init__(self, strategy, context_tokens):
        super().__init__(random.Random(0), unrest=0)
        route = {"base_url": "http://127.0.0.1", "name": "m", "context_tokens": context_tokens}
        settings = Settings(model=route, context={"strategy": strategy})
        self.setup = build_setup(settings, settings.model, "")
        self.kernel_alive = True

    def new_setup(self):
        return self.setup

    async def converse(self, turns):
        for turn in range(turns):
            admitted = pb.InputAdmitted(
                input_id=f"in{turn}", attempt=1, text=chatter.question(turn)
            )
            self.write(stamp(admission_event(admitted), self.now(0)))
            await self.work()
        return self

    async def answer(self, request):
        prompt = request.prompt
        self.prompts.append(Prompt(prompt.preamble, list(prompt.entries)))
        answer = chatter.answer(prompt.setup.system_prompt, prompt.entries[-1].message.text)
        calls = [
            ToolCall(id=f"call_{next(self.numbers)}", name=name, arguments=arguments)
            for name, arguments in answer.calls
        ]
        message = Message(role=ROLE_ASSISTANT, text=answer.text, calls=calls)
        return pb.Event(model_responded={"message": message})

    async def run(self, cell, record):
        waits = "runtime.wait" in cell.code
        event = finished(pb.CELL_STATUS_OK, "[1 message(s) sent]" if waits else cell.code * 8)
        event.cell_finished.waits = waits
        return event


@pytest.mark.parametrize("strategy", chatter.STRATEGIES)
async def test_500_turns_stay_within_the_budget_and_repeat_their_prefix(strategy):
    world = await Conversation(strategy, 24_000).converse(500)
    found = chatter.measure([json.loads(request_body(prompt)) for prompt in world.prompts])
    assert 20_000 < found.largest_tokens <= 24_000
    assert found.repeated >= 0.95 and found.fixed_tokens <= 1500
    accounts = [event.compacted.compaction for event in world.events if event.HasField("compacted")]
    assert len(accounts) > 5
    assert {bool(account.summary) for account in accounts} == {strategy != "truncate"}
    dropped = [name for account in accounts for name in account.dropped_inputs]
    kept = [entry.input_id for entry in world.truth.context if entry.input_id]
    assert dropped + kept == [f"in{turn}" for turn in range(500)]


@pytest.mark.parametrize("strategy", chatter.STRATEGIES)
async def test_no_cut_parts_a_call_from_its_result(strategy):
    """After each message of a history, at each size, twice in a row."""
    world = await Conversation(strategy, 24_000).converse(12)
    provider, state, full, firsts = FakeProvider(None), State(), Rules(world.setup), set()
    assert any(len(entry.message.calls) > 1 for entry in world.truth.context)
    for event in world.events:
        fold(state, event)
        if not event.HasField("model_requested"):
            continue
        for room in range(200, 2 * state.context_tokens, 60):
            draft = state.copy()
            for _ in range(2):
                if _compact(draft, full.with_room(room)):
                    provider._check(
                        json.loads(request_body(Prompt(Preamble(world.setup), draft.context)))
                    )
                    firsts.add(draft.context[1])
    assert len(firsts) > 20


def _compact(state, rules):
    event = compaction.make_room(state, state.turn, rules)
    if event and event.HasField("model_requested"):
        state.turn.summary_answer.text = '{"facts": {"a": "b"}}'
        event = compaction.with_summary(state, state.turn, rules)
    if event:
        fold(state, event)
    return event


def test_a_record_keeps_what_an_answer_leaves_out_and_evicts_the_oldest_when_full():
    first, _ = record.amended("", '{"goals": {"trip": "Oslo"}, "facts": {"a": 1, "b": "2"}}', 500)
    second, evicted = record.amended(first, '```json\n{"facts": {"a": "3", "b": null}}\n```', 500)
    assert (json.loads(second)["goals"], json.loads(second)["facts"], evicted) == (
        {"trip": "Oslo"},
        {"a": "3"},
        [],
    )
    many = json.dumps({"facts": {f"k{n}": "é" * 20 for n in range(50)}})
    full, evicted = record.amended(second, many, 500)
    assert 400 < len(full.encode()) <= 500 and "Oslo" in full and "k49" in full
    assert evicted[:2] == ["facts.a", "facts.k0"]


def test_a_list_or_an_empty_section_does_not_cost_a_record_its_other_changes():
    answer = '{"goals": null, "facts": {"done": true, "code": "4417"}, "names": {"cats": ["Mo"]}}'
    found = json.loads(record.amended("", answer, 500)[0])
    assert (found["facts"], found["names"]) == (
        {"done": "True", "code": "4417"},
        {"cats": "['Mo']"},
    )


@pytest.mark.parametrize(
    "answer",
    ["Sure!", "{", '{"other": {}}', '{"facts": ["a"]}', '{"facts":' * 100_000 + "}"],
    ids=range(5),
)
def test_an_answer_that_is_no_change_to_a_record_is_refused(answer):
    with pytest.raises(ValueError, match="The answer"):
        record.amended("", answer, 500)
