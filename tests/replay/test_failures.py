"""A damaged trace, or a loop that has changed, gives one of three errors."""

import asyncio
import codecs
import random

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.replay.world import KEY, World, trace_of
from wakeful.journal.events import kind_of
from wakeful_protos.journal.v1.message_pb2 import ROLE_TOOL
from wakeful_turns.loop import decide, inputs
from wakeful_turns.loop.state import clone
from wakeful_turns.replay import DivergenceError, ReplayError, TraceCorrupted, TraceExhausted
from wakeful_turns.replay.writing import public_text

WORLD = asyncio.run(World(random.Random(3)).live(80))
TRACE = WORLD.trace()
LINES = TRACE.splitlines(keepends=True)

quick = settings(max_examples=200, deadline=None, derandomize=True, database=None)
offsets = st.integers(0, len(TRACE) - 1)
# The first and last lines are short and unlike the rest, so chance alone would rarely hit them.
edges = st.integers(0, len(LINES[0])) | st.integers(len(TRACE) - len(LINES[-1]), len(TRACE) - 1)
line_numbers = st.integers(0, len(LINES) - 1)


def edited(edit):
    """The run with `edit` applied to copies of its events, chained and signed afresh."""
    events = [clone(event) for event in WORLD.events]
    edit(events)
    return trace_of(events, WORLD.setups)


def first(events, kind):
    return next(event for event in events if kind_of(event) == kind)


@quick
@given(offsets | edges)
def test_a_trace_cut_at_any_byte_is_exhausted(replayed, length):
    with pytest.raises(TraceExhausted):
        replayed(TRACE[:length])


def test_a_trace_cut_at_any_line_is_exhausted(replayed):
    for count in range(len(LINES)):
        with pytest.raises(TraceExhausted, match=f"after line {count},"):
            replayed(b"".join(LINES[:count]))


@quick
@given(offsets | edges, st.integers(0, 7))
def test_any_flipped_bit_is_noticed(replayed, offset, bit):
    damaged = bytearray(TRACE)
    damaged[offset] ^= 1 << bit
    with pytest.raises(TraceExhausted if offset == len(TRACE) - 1 else TraceCorrupted):
        replayed(bytes(damaged))


@quick
@given(line_numbers, line_numbers)
def test_any_two_lines_swapped_are_noticed(replayed, one, other):
    assume(one != other)
    lines = LINES.copy()
    lines[one], lines[other] = lines[other], lines[one]
    with pytest.raises(TraceCorrupted):
        replayed(b"".join(lines))


strange_lines = st.sampled_from(
    [b"\n", b"null\n", b"[" * 5000 + b"\n", b'{"event": {"hash": ""}}\n', b'{"setup": {"x": 1}}\n']
)


@quick
@given(st.integers(0, len(LINES)), st.sampled_from(LINES) | strange_lines | st.binary(min_size=1))
def test_anything_inserted_is_noticed(replayed, position, extra):
    with pytest.raises(TraceCorrupted):
        replayed(b"".join([*LINES[:position], extra, *LINES[position:]]))


@quick
@given(
    st.lists(st.tuples(st.sampled_from(["drop", "repeat", "swap"]), st.integers(0, 70)), max_size=3)
)
def test_a_forger_who_signs_afresh_meets_no_fourth_error(replayed, edits):
    def forge(events):
        for action, index in edits:
            before, this, after = events[:index], events[index], events[index + 1 :]
            rest = {"drop": after, "repeat": [this, clone(this), *after]}.get(action)
            events[:] = before + ([*after[:1], this, *after[1:]] if rest is None else rest)

    forged = edited(forge)
    try:
        events, _ = replayed(forged)
    except ReplayError as error:
        assert type(error) in (TraceCorrupted, DivergenceError, TraceExhausted)
    else:
        assert len(events) == forged.count(b'{"event":')


def test_a_changed_event_is_named_by_its_line(replayed):
    number = next(n for n, line in enumerate(LINES, 1) if b'"addressed"' in line)
    lines = [*LINES[: number - 1], LINES[number - 1].replace(b":true", b":false"), *LINES[number:]]
    with pytest.raises(TraceCorrupted, match=f"Line {number} is corrupt: event .* its hash"):
        replayed(b"".join(lines))


def test_line_ends_and_a_byte_order_mark_change_nothing(replayed):
    events, _ = replayed(codecs.BOM_UTF8 + TRACE.replace(b"\n", b"\r\n"))
    assert events == WORLD.events


def test_only_the_expected_key_verifies(replayed):
    assert replayed(TRACE, key=public_text(KEY))
    resigned = WORLD.trace(key=Ed25519PrivateKey.generate())
    with pytest.raises(TraceCorrupted, match="signed by the key"):
        replayed(resigned, key=public_text(KEY))


def test_a_newer_format_is_named(replayed):
    with pytest.raises(TraceCorrupted, match="reads version 1, not 2"):
        replayed(TRACE.replace(b'"version":1', b'"version":2', 1))


def test_a_start_past_the_end_is_exhausted(replayed):
    with pytest.raises(TraceExhausted):
        replayed(TRACE, from_seq=len(WORLD.events) + 1)


@pytest.mark.parametrize("start_at_response", [False, True])
def test_a_request_that_differs_gets_no_response_and_shows_both_values(
    replayed, monkeypatch, start_at_response
):
    monkeypatch.setattr(inputs, "ROLE_USER", ROLE_TOOL)
    receipt = first(WORLD.events, "model_requested")
    with pytest.raises(DivergenceError) as failure:
        replayed(TRACE, from_seq=receipt.seq + 1 if start_at_response else 1)
    found = failure.value.differences[0]
    assert failure.value.seq == receipt.seq
    assert (found.path, found.expected, found.actual) == (
        "request.messages[0].role",
        "ROLE_USER",
        "ROLE_TOOL",
    )
    assert "fingerprint" not in str(failure.value)


@pytest.mark.parametrize(
    ("field", "value"), [("key", "1.9"), ("tool", "shell"), ("arguments_hash", "0" * 16)]
)
def test_a_cell_that_differs_gets_no_result(replayed, field, value):
    forged = edited(
        lambda events: setattr(first(events, "cell_started").cell_started, field, value)
    )
    with pytest.raises(DivergenceError) as failure:
        replayed(forged)
    assert [(found.path, found.expected) for found in failure.value.differences] == [
        (f"cell_started.{field}", value)
    ]


def test_a_cell_with_other_provenance_gets_no_result(replayed):
    forged = edited(lambda events: first(events, "cell_started").cell_started.taint.append("x"))
    with pytest.raises(DivergenceError, match=r"cell_started\.taint"):
        replayed(forged)


def test_a_loop_that_decides_otherwise_shows_both_events(replayed, monkeypatch):
    monkeypatch.setattr(decide, "MOST_CRASHES", 0)
    with pytest.raises(DivergenceError) as failure:
        replayed(TRACE)
    (found,) = failure.value.differences
    assert "inputs_shown" in found.expected and "turn_ended" in found.actual
