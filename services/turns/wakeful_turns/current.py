"""Keeps a session's next turn on the active release, and a running turn on its own."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from wakeful.journal.events import QUEUED
from wakeful.journal.working import ClaimedJournal
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.behavior import NO_BEHAVIOR, Behavior, Behaviors
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.state import State


class CurrentJournal:
    """The journal driver. The loop decides without waiting, so the release is looked up here,
    whenever what is read or written may lead to a new turn."""

    def __init__(
        self,
        journal: ClaimedJournal,
        behaviors: Behaviors,
        make_rules: Callable[[Behavior], Awaitable[Rules]],
        state: Callable[[], State],
    ) -> None:
        self._journal = journal
        self._behaviors = behaviors
        self._make_rules = make_rules
        self._state = state
        self._ready: dict[str, Rules] = {}
        # The folder of skills that goes with each of those rules.
        self.skills: dict[Rules, Path | None] = {}
        self._next = NO_BEHAVIOR.release_id
        # The release that a turn has activated, by when that turn began.
        self._adopted: dict[int, str] = {}

    async def begin(self, state: State) -> None:
        if state.turn is not None and state.standing.release_id:
            await self._prepare(await self._behaviors.get(state.standing.release_id))
        await self._look_up(self._journal.release_id)

    async def adopt(self, release_id: str) -> None:
        """The running turn has activated this release, and uses it from its next step."""
        behavior = await self._behaviors.get(release_id)
        await self._prepare(behavior)
        self._next = behavior.release_id
        if (turn := self._state().turn) is not None:
            self._adopted = {turn.start_micros: behavior.release_id}

    def rules(self, state: State) -> Rules:
        if state.turn is None:
            return self._ready[self._next]
        own = self._adopted.get(state.turn.start_micros, state.standing.release_id)
        return self._ready.get(own) or self._ready[self._next]

    async def read(self, after_seq: int) -> list[Event]:
        news = await self._journal.read(after_seq)
        if self._leaves_work(news):
            await self._look_up(self._journal.release_id)
        return news

    async def append(self, after_seq: int, events: Sequence[Event]) -> list[Event]:
        missed = await self._journal.append(after_seq, events)
        if (missed or events[-1].HasField("turn_ended")) and self._leaves_work(missed or events):
            await self._look_up(self._journal.release_id if missed else None)
        return missed

    def _leaves_work(self, news: Sequence[Event]) -> bool:
        for event in news:
            for change in event.changes[:]:
                if change.state == QUEUED:
                    return True
        return bool(self._state().queued)

    async def _look_up(self, seen: str | None) -> None:
        active = await self._behaviors.active(seen)
        await self._prepare(active)
        self._next = active.release_id

    async def _prepare(self, behavior: Behavior) -> None:
        if behavior.release_id not in self._ready:
            rules = self._ready[behavior.release_id] = await self._make_rules(behavior)
            self.skills[rules] = behavior.skills
