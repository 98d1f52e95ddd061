"""The operator's decisions. Each is an event, written under the session's lock."""

from wakeful.database import Database
from wakeful.errors import RefusedError
from wakeful.journal.admitting import (
    LatestAttempt,
    admission_event,
    locked_session,
    locked_session_of,
)
from wakeful.journal.events import (
    BUDGET_HOLDS,
    FAILED,
    HELD,
    NO_REPLY,
    QUEUED,
    RUNNING,
    STOPPED_HOLD,
    describe,
)
from wakeful_protos.journal.v1 import event_pb2 as pb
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
        await session.append(admission_event(last.admitted))


async def cancel(database: Database, input_id: str) -> None:
    async with locked_session_of(database, input_id) as session:
        last = await session.latest_attempt(input_id)
        if last.reason == "cancelled":
            return
        if last.state not in (QUEUED, RUNNING, HELD):
            raise _refusal(last, "there is nothing left to cancel")
        change = _cancelled(input_id, last.number, "The operator cancelled it.")
        await session.append(Event(input_cancelled=pb.InputCancelled(), changes=[change]))


async def continue_input(database: Database, input_id: str) -> None:
    async with locked_session_of(database, input_id) as session:
        last = await session.latest_attempt(input_id)
        if last.reason not in BUDGET_HOLDS:
            raise _refusal(last, "only one that a budget holds can be continued")
        change = StateChange(input_id=input_id, attempt=last.number, state=QUEUED)
        await session.append(Event(input_continued=pb.InputContinued(), changes=[change]))


async def stop(database: Database, name: str) -> None:
    async with locked_session(database, name) as session:
        if not session.stopped:
            await session.append(Event(session_stopped=pb.SessionStopped()))


async def resume(database: Database, name: str) -> None:
    async with locked_session(database, name) as session:
        if session.stopped:
            changes = [
                StateChange(input_id=input_id, attempt=number, state=QUEUED)
                for input_id, number in await session.attempts(HELD, STOPPED_HOLD)
            ]
            await session.append(Event(session_resumed=pb.SessionResumed(), changes=changes))


async def reset(database: Database, name: str) -> None:
    async with locked_session(database, name) as session:
        # Run again with no memory of what they did, they could do it twice.
        changes = [
            _cancelled(input_id, number, "The session was reset while it ran.")
            for input_id, number in await session.attempts(RUNNING)
        ]
        await session.append(Event(session_reset=pb.SessionReset(), changes=changes))


async def delete(database: Database, name: str) -> None:
    async with locked_session(database, name) as session:
        await session.delete()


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
