"""The operator's decisions. Each is an event, written under the session's lock."""

from collections.abc import Iterable

from wakeful.database import Database
from wakeful.errors import RefusedError
from wakeful.journal.admitting import (
    LatestAttempt,
    admission_event,
    locked_session,
    locked_session_of,
)
from wakeful.journal.events import (
    APPROVAL_HOLD,
    BUDGET_HOLDS,
    FAILED,
    HELD,
    NO_REPLY,
    QUEUED,
    RUNNING,
    STOPPED_HOLD,
    UNKNOWN_HOLD,
    describe,
)
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.effect_pb2 import VERDICT_APPROVED, VERDICT_DENIED
from wakeful_protos.journal.v1.event_pb2 import Event, StateChange


async def retry(database: Database, input_id: str, *, confirm: bool) -> None:
    async with locked_session_of(database, input_id) as session:
        last = await session.latest_attempt(input_id)
        if last.state not in (FAILED, NO_REPLY):
            raise _refusal(last, "only one that failed or got no reply can be retried")
        if last.ran_cell and not confirm:
            raise RefusedError(
                "The last attempt ran code, which a retry may repeat. Confirm to retry anyway."
            )
        last.admitted.attempt = last.number + 1
        # A retry is the operator's wish, so no hook is asked.
        last.admitted.awaits_attention = False
        last.admitted.made[:] = dict.fromkeys(
            [*last.admitted.made, *await session.calls_made(last)]
        )
        await session.append(admission_event(last.admitted))


async def cancel(
    database: Database, input_id: str, *, by_sender: bool = False
) -> list[StateChange]:
    async with locked_session_of(database, input_id) as session:
        last = await session.latest_attempt(input_id)
        if last.reason == "cancelled":
            return []
        if last.state not in (QUEUED, RUNNING, HELD):
            raise _refusal(last, "there is nothing left to cancel")
        detail = "Its sender cancelled it." if by_sender else "The operator cancelled it."
        if last.state == RUNNING and (call := await session.call_under_way(last)):
            detail += f" This call was already under way, and may have happened: {call}"
        changes = [_cancelled(input_id, last.number, detail)]
        if last.reason == APPROVAL_HOLD:
            # The call may have been this input's, so the others go on without it.
            together = await session.held(APPROVAL_HOLD, at_seq=last.changed_seq)
            changes += _queued(attempt for attempt in together if attempt[0] != input_id)
        await session.append(Event(input_cancelled=pb.InputCancelled(), changes=changes))
    return changes


async def continue_input(database: Database, input_id: str) -> None:
    async with locked_session_of(database, input_id) as session:
        last = await session.latest_attempt(input_id)
        if last.reason not in BUDGET_HOLDS:
            raise _refusal(last, "only one that a budget holds can be continued")
        changes = _queued([(input_id, last.number)])
        await session.append(Event(input_continued=pb.InputContinued(), changes=changes))


async def decide(database: Database, input_id: str, decided: pb.EffectDecided) -> None:
    """Frees every input that was held together with this one."""
    async with locked_session_of(database, input_id) as session:
        last = await session.latest_attempt(input_id)
        if decided.verdict in (VERDICT_APPROVED, VERDICT_DENIED):
            if last.reason != APPROVAL_HOLD:
                raise _refusal(last, "it waits for no approval")
        elif last.reason != UNKNOWN_HOLD:
            raise _refusal(last, "it has no effect whose outcome is unknown")
        if decided.key not in ("", last.effect.key):
            raise RefusedError(f"Input {input_id} now waits on another call. Look at it again.")
        decided.key = last.effect.key
        changes = _queued(await session.held(last.reason, at_seq=last.changed_seq))
        await session.append(Event(effect_decided=decided, changes=changes))


async def flag(database: Database, flagged: pb.InputFlagged) -> None:
    async with locked_session_of(database, flagged.input_id) as session:
        if not (await session.latest_attempt(flagged.input_id)).attended:
            raise RefusedError(
                f"Input {flagged.input_id} has no attention decision to flag. "
                "The operator's own messages always wake the agent."
            )
        await session.append(Event(input_flagged=flagged))


async def relay(database: Database, name: str, text: str) -> None:
    async with locked_session(database, name) as session:
        await session.append(Event(relayed=pb.Relayed(text=text)))


async def stop(database: Database, name: str) -> None:
    async with locked_session(database, name) as session:
        if not session.stopped:
            await session.append(Event(session_stopped=pb.SessionStopped()))


async def resume(database: Database, name: str) -> None:
    async with locked_session(database, name) as session:
        if session.stopped:
            changes = _queued(await session.held(STOPPED_HOLD))
            await session.append(Event(session_resumed=pb.SessionResumed(), changes=changes))


async def reset(database: Database, name: str, *, clean: bool = False) -> list[StateChange]:
    async with locked_session(database, name) as session:
        # Run again with no memory of what they did, they could do it twice.
        changes = [
            _cancelled(input_id, number, "The session was reset before this was done.")
            for input_id, number in await session.begun()
        ]
        fresh = pb.SessionReset(workspace=await session.start_clean() if clean else "")
        await session.append(Event(session_reset=fresh, changes=changes))
    return changes


async def delete(database: Database, name: str) -> None:
    async with locked_session(database, name) as session:
        await session.delete()


def _queued(attempts: Iterable[tuple[str, int]]) -> list[StateChange]:
    return [StateChange(input_id=name, attempt=number, state=QUEUED) for name, number in attempts]


def _cancelled(input_id: str, attempt: int, detail: str) -> StateChange:
    return StateChange(
        input_id=input_id,
        attempt=attempt,
        state=FAILED,
        reason="cancelled",
        detail=detail,
        retryable=True,
    )


def _refusal(last: LatestAttempt, why: str) -> RefusedError:
    state = describe(last.state, last.reason)
    return RefusedError(f"Input {last.admitted.input_id} is in the state {state}: {why}.")
