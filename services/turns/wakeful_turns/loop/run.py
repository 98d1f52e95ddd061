"""The loop itself: decide, commit, act, and again."""

import asyncio
from collections.abc import Iterable

from wakeful.journal.events import stamp
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.loop.cells import Cell, speech
from wakeful_turns.loop.decide import Action, Request, Sleep, accept, decide
from wakeful_turns.loop.drivers import Drivers
from wakeful_turns.loop.fold import fold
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

    async def run(self) -> None:
        """Until there is nothing left to do."""
        result = None
        while action := await self._advance(result):
            result = await self._perform(action)

    async def catch_up(self) -> bool:
        """Fold what admission has written, and say whether there was anything."""
        async with self._lock:
            events = await self._drivers.journal.read(self.state.seq)
            self._fold_news(events)
        return bool(events)

    async def _advance(self, result: Event | None) -> Action | None:
        """Commit an action's result together with all that follows from it."""
        async with self._lock:
            while True:
                draft = self.state.copy()
                events, action = self._plan(draft, result)
                if not events or await self._commit(events, draft):
                    return action

    def _plan(self, draft: State, result: Event | None) -> tuple[list[Event], Action | None]:
        clock, host = self._drivers.clock, self._drivers.host
        events: list[Event] = []
        pending = result and accept(draft, host.rules(draft), result)
        while True:
            now = clock.now(draft.seq + 1)
            step = pending or host.observe(draft, now) or decide(draft, host.rules(draft), now)
            if not isinstance(step, Event):
                return events, step
            fold(draft, stamp(step, now))
            events.append(step)
            pending = None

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
        if self._acting and not self._acting.expired() and (turn is None or turn.interrupted):
            self._acting.reschedule(0)

    async def _perform(self, action: Action) -> Event | None:
        """None if there is no result, as when the operator ends the turn meanwhile."""
        try:
            async with asyncio.timeout(None) as self._acting:
                match action:
                    case Request():
                        return await self._drivers.model.answer(action)
                    case Cell():
                        return await self._drivers.kernel.run(action, self._speak)
                    case Sleep():
                        await self._drivers.clock.sleep(action.until_micros)
        except TimeoutError:
            if not (self._acting and self._acting.expired()):
                raise
        finally:
            self._acting = None
        return None

    async def _speak(self, text: str) -> None:
        async with self._lock:
            while True:
                draft = self.state.copy()
                event = speech(draft, self._drivers.host.rules(draft), text)
                fold(draft, stamp(event, self._drivers.clock.now(draft.seq + 1)))
                if await self._commit([event], draft):
                    return
