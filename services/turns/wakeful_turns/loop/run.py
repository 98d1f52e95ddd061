"""The loop itself: decide, commit, act, and again."""

import asyncio
from collections.abc import Callable, Iterable

from wakeful.journal.events import stamp
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop.cells import Cell
from wakeful_turns.loop.decide import Action, Decision, Request, Sleep, accept, decide
from wakeful_turns.loop.drivers import Drivers
from wakeful_turns.loop.fold import fold
from wakeful_turns.loop.gate import Approved
from wakeful_turns.loop.ledger import new_taint
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State


class Loop:
    """Nothing is done before the events that lead to it are committed.

    `state` holds only committed events. Decisions are tried on a copy, which is thrown away if
    admission wrote to the journal first.
    """

    def __init__(self, state: State, drivers: Drivers) -> None:
        self.state = state
        self._drivers = drivers
        # Guards `state`: a cell's speech and admission's events arrive while an action runs.
        self._lock = asyncio.Lock()
        self._acting: asyncio.Timeout | None = None
        self._action: Action | None = None

    async def run(self, gives_way: Callable[[], bool] = lambda: False) -> None:
        """Until there is nothing left to do, or a turn ends and the caller `gives_way`."""
        result = None
        while action := await self._advance(result, gives_way):
            self._action = action
            result = await self._perform(action)

    def stop_sleeping(self) -> None:
        """Decide again now, as a worker that is leaving must."""
        if isinstance(self._action, Sleep):
            self._break_off()

    async def catch_up(self) -> bool:
        """Fold what admission has written, and say whether there was anything."""
        async with self._lock:
            events = await self._drivers.journal.read(self.state.seq)
            self._fold_news(events)
        return bool(events)

    async def _advance(self, result: Event | None, gives_way: Callable[[], bool]) -> Action | None:
        """Commit an action's result together with all that follows from it."""
        async with self._lock:
            while True:
                draft = self.state.copy()
                events, step = self._plan(draft, result)
                if events and not await self._commit(events, draft):
                    continue
                if not isinstance(step, Event):
                    return step
                if step.HasField("turn_ended") and gives_way():
                    return None
                result = None

    def _plan(self, draft: State, result: Event | None) -> tuple[list[Event], Decision]:
        """The events up to the next action, a recovery or the end of a turn.

        A recovery is committed before anything is decided, so that it counts if deciding crashes.
        So is a turn's end, so that the next can start on a newer release.
        """
        clock, host = self._drivers.clock, self._drivers.host
        events: list[Event] = []
        step: Decision = result and accept(draft, host.rules(draft), result)
        while True:
            now = clock.now(draft.seq + 1)
            if step is None:
                rules = host.rules(draft)
                step = host.observe(draft, rules, now) or decide(draft, rules, now)
            if not isinstance(step, Event):
                return events, step
            events.append(step)
            if fold(draft, finish(draft, step, now)) in ("recovered", "turn_ended"):
                return events, step
            step = None

    async def _commit(self, events: list[Event], draft: State) -> bool:
        if missed := await self._drivers.journal.append(self.state.seq, events):
            self._fold_news(missed)
            return False
        before, self.state = self.state, draft
        self._drivers.host.committed(events, before, draft)
        return True

    def _fold_news(self, events: Iterable[Event]) -> None:
        for event in events:
            fold(self.state, event)
        turn = self.state.turn
        if turn is None or turn.interrupted:
            self._drivers.kernel.turn_ended()
            self._break_off()

    def _break_off(self) -> None:
        if self._acting and not self._acting.expired():
            self._acting.reschedule(0)

    async def _perform(self, action: Action) -> Event | None:
        """None if there is no result, as when the operator ends the turn meanwhile."""
        if isinstance(action, Approved):
            # It must have a result, whatever the operator does meanwhile.
            return await self._drivers.kernel.perform(action)
        try:
            async with asyncio.timeout(None) as self._acting:
                match action:
                    case Request():
                        return await self._drivers.model.answer(action)
                    case Cell():
                        return await self._drivers.kernel.run(action, self._record)
                    case Sleep():
                        await self._drivers.clock.sleep(action.until_micros)
                        await self.catch_up()
        except TimeoutError:
            if not (self._acting and self._acting.expired()):
                raise
        finally:
            self._acting = None
        return None

    async def _record(self, make: Callable[[State, Rules], Event]) -> Event:
        async with self._lock:
            while True:
                draft = self.state.copy()
                event = make(draft, self._drivers.host.rules(draft))
                fold(draft, finish(draft, event, self._drivers.clock.now(draft.seq + 1)))
                if await self._commit([event], draft):
                    return event


def finish(state: State, event: Event, now: int) -> Event:
    """Give the next event its time, and leave on it only the taint that is new."""
    if event.taint:
        event.taint[:] = new_taint(state, event.taint)
    return stamp(event, now)
