"""A new session that goes on from a point in another."""

from wakeful.database import Database
from wakeful.journal.admitting import (
    NewInput,
    admission_event,
    calls_made,
    create_fork,
    new_input_id,
)
from wakeful.journal.events import RUNNING, now_micros
from wakeful.journal.reading import Reader, StoredSession
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event, OpenInput, Standing, Turn
from wakeful_protos.journal.v1.message_pb2 import Budgets
from wakeful_turns.context import Entry
from wakeful_turns.history.past import state_at
from wakeful_turns.loop import cells
from wakeful_turns.loop.attachments import files_of
from wakeful_turns.loop.decide import ends_turn
from wakeful_turns.loop.fold import fold
from wakeful_turns.loop.outcomes import change, requeue
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import Inputs, State, clone
from wakeful_turns.setup import with_prompts


async def fork(database: Database, source: StoredSession, seq: int, name: str, model: str) -> None:
    reader = Reader(database)
    state, event = await state_at(reader, source, seq)
    state.queued |= state.undecided
    if state.turn is not None:
        _settle_step(state, state.turn, Rules(with_prompts(Budgets())).text("result.forked"))
    branch = _branch(state, model)
    branch.standing.ancestors.append(source.session.name)
    # What the source did for these inputs, before this point or after, no grant may do again.
    if open_inputs := [await reader.input(name) for name in state.running | state.queued]:
        first = min(found.seq for found in open_inputs)
        made = await calls_made(database, source.id, first, source.session.last_seq)
        for item in (branch.running | branch.queued).values():
            item.made[:] = item.admitted.made[:] = dict.fromkeys([*item.made, *made])
    forked = pb.Forked(
        session=source.session.name, seq=seq, hash=event.hash, checkpoint=branch.to_checkpoint()
    )
    running = [change(item, RUNNING) for item in branch.running.values()]
    private = source.session.private
    inputs = [_as_new(item, name, private) for item in (branch.running | branch.queued).values()]
    event = Event(forked=forked, changes=running, taint=branch.standing.taint)
    await create_fork(database, name, source, inputs, event, _files_needed(branch))


def _files_needed(branch: State) -> set[str]:
    files = [image for entry in branch.context for image in entry.message.images]
    for item in (branch.running | branch.queued).values():
        files += [*files_of(item), *(one.view for one in item.admitted.attachments)]
    return {file.sha256 for file in files}


def _settle_step(state: State, turn: Turn, result: str) -> None:
    """Close the open calls, which are the source's to run, and end a turn that was ending."""
    while state.open_call():
        fold(state, cells.finished(pb.CELL_STATUS_SKIPPED, result))
    if ending := ends_turn(state, turn) if state.running else requeue(state):
        fold(state, ending)


def _branch(source: State, model: str) -> State:
    """Only the context, the taint and the work in hand carry over. Budgets start afresh."""
    ids = {input_id: new_input_id() for input_id in source.running | source.queued}
    branch = State(running=_renamed(source.running, ids), queued=_renamed(source.queued, ids))
    branch.replace_context([Entry(e.message, ids.get(e.input_id, "")) for e in source.context])
    was = source.standing
    branch.standing = Standing(
        taint=was.taint,
        cancelled=was.cancelled,
        ancestors=was.ancestors,
        overheard=was.overheard,
        operator_links=was.operator_links,
        fetched_links=was.fetched_links,
        undelivered=[file for item in source.running.values() for file in files_of(item)],
        model=model or was.model,
        workspace_gone=was.ran_cells or was.workspace_gone,
        handed_over=source.turn is not None,
        release_id=was.release_id,
        summary=was.summary if was.HasField("summary") else None,
    )
    if (turn := source.turn) is not None:
        now = now_micros()
        branch.turn = Turn(
            start_micros=now,
            active_micros=now,
            input_tokens=turn.input_tokens,
            ending=turn.ending,
            prose=turn.prose,
            cut_short=turn.cut_short,
        )
    return branch


def _renamed(inputs: Inputs, ids: dict[str, str]) -> Inputs:
    renamed = {ids[input_id]: clone(item) for input_id, item in inputs.items()}
    for input_id, item in renamed.items():
        item.admitted.input_id, item.admitted.attempt = input_id, 1
        item.admitted.ClearField("traceparent")
        item.admitted.awaits_attention = False
        # The speech so far belongs to the source.
        item.answered = False
        # And so does the operator's approval.
        item.ClearField("effect")
        item.ClearField("decided")
    return renamed


def _as_new(item: OpenInput, session: str, private: bool) -> NewInput:
    admitted = item.admitted
    return NewInput(
        session=session,
        private=private,
        id=admitted.input_id,
        request_id=f"fork-{admitted.input_id}",
        content_hash=b"",
        size=len(admitted.text.encode()),
        event=admission_event(admitted),
    )
