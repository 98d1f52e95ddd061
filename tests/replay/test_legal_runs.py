"""Properties of every run that the loop can have."""

import asyncio
import collections
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.replay.world import World
from wakeful.journal.events import REPLIED, kind_of
from wakeful_protos.journal.v1.effect_pb2 import EFFECT_CLASS_IRREVERSIBLE, VERDICT_APPROVED
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.message_pb2 import ROLE_TOOL
from wakeful_turns.loop.rules import Rules

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


@st.composite
def worlds(draw):
    world = World(random.Random(draw(st.integers(0))), draw(st.sampled_from([0, 0.05, 0.3])))
    return asyncio.run(world.live(draw(st.integers(1, 150))))


@quick
@given(worlds(), st.booleans())
def test_every_run_replays_exactly(replayed, world, compact):
    events, done = replayed(world.trace(compact=compact))
    if compact:
        for event in world.events:
            event.ClearField("diagnostics")
    assert events == world.events
    assert done.state.to_checkpoint() == world.truth.to_checkpoint()


@quick
@given(worlds(), st.data())
def test_a_replay_from_any_event_folds_from_the_checkpoint_before_it(replayed, world, data):
    seq = data.draw(st.integers(1, len(world.events)))
    events, done = replayed(world.trace(), from_seq=seq)
    assert events == world.events[seq - 1 :]
    checkpoints = [event.seq for event in world.events[: seq - 1] if event.HasField("compacted")]
    assert done.folded_from == max(checkpoints, default=1)


@quick
@given(worlds())
def test_every_request_is_well_formed_and_within_its_budget(world):
    for setup, entries in world.prompts:
        assert sum(entry.tokens for entry in entries) <= Rules(setup).room
        unanswered = []
        for message in (entry.message for entry in entries):
            if message.role == ROLE_TOOL:
                assert message.call_id == unanswered.pop(0)
            else:
                assert unanswered == []
                unanswered = [call.id for call in message.calls]
        assert unanswered == []


@quick
@given(worlds())
def test_no_cell_runs_twice_and_no_input_is_left_without_an_outcome(world):
    asyncio.run(world.settle())
    assert len(world.cells_run) == len(set(world.cells_run))
    assert (world.truth.turn, world.truth.queued, world.truth.running) == (None, {}, {})
    answered = set()
    for event in world.events:
        answered |= {(one.input_id, one.attempt) for one in event.spoke.answers}
        for change in event.changes:
            assert change.state != REPLIED or (change.input_id, change.attempt) in answered


def test_the_runs_hold_every_kind_of_event():
    kinds = collections.Counter()
    for seed in range(20):
        kinds.update(map(kind_of, asyncio.run(World(random.Random(seed)).live(150)).events))
    every_kind = {field.name for field in Event.DESCRIPTOR.oneofs_by_name["body"].fields}
    assert every_kind - set(kinds) == {"forked"}


@quick
@given(worlds())
def test_no_effect_runs_twice_and_only_the_operator_releases_a_tainted_one(world):
    asyncio.run(world.settle())
    keys = [effect.key for effect in world.effects_run]
    assert len(keys) == len(set(keys)) and all(keys)
    tainted, approved, started, finished = False, set(), [], []
    for event in world.events:
        if event.effect_decided.verdict == VERDICT_APPROVED:
            approved.add(event.effect_decided.key)
        if event.HasField("effect_started"):
            effect = event.effect_started.effect
            (destination,) = effect.proposal.destinations
            leaks = "secret" in destination.url and not destination.listed
            irreversible = effect.proposal.effect_class == EFFECT_CLASS_IRREVERSIBLE
            if (tainted and (leaks or irreversible)) or (
                irreversible and not effect.proposal.granted
            ):
                assert effect.key in approved
            started.append(effect.key)
        finished += [event.effect_finished.key] * event.HasField("effect_finished")
        tainted = (tainted or bool(event.taint)) and not event.session_reset.workspace
    assert started == finished and set(keys) <= set(started)
