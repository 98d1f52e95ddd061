"""Runs a trace through the turn loop."""

from collections.abc import Callable
from dataclasses import dataclass

from wakeful.journal.events import kind_of, micros_of
from wakeful.text import first_line
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop import VERSION
from wakeful_turns.loop.decide import decide
from wakeful_turns.loop.drivers import Drivers
from wakeful_turns.loop.fold import fold
from wakeful_turns.loop.run import Loop, finish
from wakeful_turns.loop.state import IllegalEventError, State
from wakeful_turns.replay.differences import Difference
from wakeful_turns.replay.errors import DivergenceError, ReplayError, TraceCorrupted, TraceExhausted
from wakeful_turns.replay.explaining import payload_of
from wakeful_turns.replay.reading import Trace
from wakeful_turns.replay.recorded import NotRecordedError, Recorded


@dataclass(frozen=True)
class Replayed:
    # The first event that was folded: the first of all, or a checkpoint.
    folded_from: int
    state: State


async def replay(
    trace: Trace, *, from_seq: int = 1, on_event: Callable[[Event], None] = lambda event: None
) -> Replayed:
    """Reproduce every event from `from_seq` on, or raise a `ReplayError`.

    It takes no drivers, so nothing live can be attached.
    """
    if from_seq > max(trace.events, 1):  # An import makes a session that has no event.
        raise TraceExhausted(f"The trace ends at event {trace.events}, before {from_seq}.")
    start = trace.start_for(from_seq)
    recorded = Recorded(trace.records(start), start.seq, trace.setups, on_event)
    loop = Loop(State(start.seq - 1), Drivers(recorded, recorded, recorded, recorded, recorded))
    try:
        _fold_up_to(from_seq, loop.state, recorded)
        while recorded.peek(loop.state.seq + 1):
            await _advance(loop, recorded)
    except IllegalEventError as error:
        raise TraceCorrupted(f"The trace is no legal journal: {error}.") from None
    except DivergenceError as error:
        versions = {setup.loop_version for setup in trace.setups.values()} - {VERSION}
        older = [Difference("setup.loop_version", version, VERSION) for version in sorted(versions)]
        raise DivergenceError(error.seq, error.differences + older) from None
    except (ReplayError, OSError):
        raise
    except Exception as error:
        # A live worker would have recorded a crash here, and the trace shows none.
        raise _stuck(recorded, f"{type(error).__name__}: {first_line(str(error))}") from error
    return Replayed(start.seq, loop.state)


def _fold_up_to(seq: int, state: State, recorded: Recorded) -> None:
    while state.seq + 1 < seq and (record := recorded.peek(state.seq + 1)):
        # The replay may begin with the result of this, which is released only on a match.
        if kind_of(record.event) in ("model_requested", "cell_started"):
            now = micros_of(record.event)
            decision = decide(state, recorded.rules(state), now)
            actual = finish(state, decision, now) if isinstance(decision, Event) else Event()
            recorded.check(state.seq + 1, actual, state)
        fold(state, recorded.take())


async def _advance(loop: Loop, recorded: Recorded) -> None:
    before, doing = loop.state.seq, "nothing, as there is no work"
    await loop.catch_up()
    try:
        await loop.run()
    except NotRecordedError as action:
        doing = str(action)
    if loop.state.seq == before:
        raise _stuck(recorded, doing)


def _stuck(recorded: Recorded, doing: str) -> DivergenceError:
    seq = recorded.seq + 1
    record = recorded.peek(seq)
    return DivergenceError(seq, [Difference("event", record and payload_of(record.event), doing)])
