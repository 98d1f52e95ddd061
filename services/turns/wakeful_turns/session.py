"""One claimed session: its folded state, its kernel, and the loop that runs them."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from opentelemetry.trace import Tracer

from wakeful.journal.reading import no_such_input
from wakeful.journal.working import Claim, ClaimedJournal, Lease, patiently
from wakeful.limits import OPERATOR
from wakeful.sandbox import Sandbox
from wakeful.settings import Settings
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.live import LiveKernel, LiveModel, WallClock, provider_name
from wakeful_turns.loop.decide import decide, has_work, starts_step
from wakeful_turns.loop.drivers import Drivers
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.run import Loop
from wakeful_turns.loop.state import State
from wakeful_turns.model import ChatModel
from wakeful_turns.progress import Followers
from wakeful_turns.spans import TurnSpans


@dataclass
class Workshop:
    """What all of a worker's sessions share."""

    settings: Settings
    rules: Rules
    lease: Lease
    model: ChatModel
    sandbox: Sandbox
    followers: Followers
    tracer: Tracer
    # One for each session that may run at a time.
    slots: asyncio.Semaphore
    # While above zero, sessions stop at their next step boundary.
    pauses: int = 0


class ClaimedSession:
    """Also the loop's `Host`."""

    def __init__(
        self,
        shop: Workshop,
        claim: Claim,
        *,
        after_fault: bool,
        on_idle: Callable[["ClaimedSession", bool], None],
    ) -> None:
        self.claim = claim
        self._shop = shop
        self._name = claim.name or ""
        self._after_fault = after_fault
        self._on_idle = on_idle
        self._news = asyncio.Event()
        self._work = asyncio.Event()
        # Until the first commit, all that the state holds is another worker's doing.
        self._inherited = True

        settings = shop.settings
        workspace = settings.home.workspaces / claim.workspace
        self._journal = ClaimedJournal(shop.lease, claim)
        self._spans = spans = TurnSpans(shop.tracer, self._name, provider_name(settings.model))
        self._kernel = LiveKernel(
            shop.sandbox, workspace, settings, shop.rules, spans, self._read_input
        )
        model = LiveModel(shop.model, settings.model, self._name, shop.followers, spans)
        self._loop = Loop(State(), Drivers(self._journal, WallClock(), model, self._kernel, self))

    @property
    def seq(self) -> int:
        return self._loop.state.seq

    def hint(self) -> None:
        """Admission may have written to the journal."""
        self._news.set()

    def wake(self) -> None:
        """A pause has ended."""
        self._work.set()

    async def serve(self) -> None:
        """Until cancelled, or until it raises, as it does when the lease is lost."""
        try:
            self._loop.state.seq = await self._journal.fold_start()
            await self._loop.catch_up()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._follow_journal())
                await self._run_turns()
        finally:
            self._spans.close()
            await self._kernel.close()

    async def _follow_journal(self) -> None:
        while await self._news.wait():
            self._news.clear()
            if await self._loop.catch_up():
                self._work.set()

    async def _run_turns(self) -> None:
        while True:
            self._work.clear()
            self._on_idle(self, False)
            async with self._shop.slots:
                await self._loop.run()
            self._spans.close()
            await self._kernel.honour_reset(self._loop.state.standing.reset_seq)
            self._on_idle(self, True)
            await self._work.wait()

    async def _read_input(self, input_id: str) -> str:
        found = await patiently(self._shop.lease.reader.input, input_id)
        # Text that the model has not been shown would bring its taint in unrecorded.
        shown = found.source == OPERATOR or found.source in self._loop.state.standing.taint
        if found.session != self._name or not shown:
            raise no_such_input(input_id)
        return found.text

    def rules(self, state: State) -> Rules:
        return self._shop.rules

    def observe(self, state: State, now: int) -> Event | None:
        rules, standing, paused = self._shop.rules, state.standing, self._shop.pauses > 0
        if standing.handed_over:
            return None if paused else Event(recovered=pb.Recovered())
        if self._orphaned(state):
            return Event(recovered=pb.Recovered())
        if not has_work(state, rules):
            return None
        if standing.setup_id != rules.id:
            return Event(setup_changed=pb.SetupChanged(setup_id=rules.id))
        cell_is_starting = state.turn is not None and state.turn.phase == pb.PHASE_CELL
        if standing.has_variables and not self._kernel.alive and not cell_is_starting:
            return Event(kernel_closed=pb.KernelClosed())
        if paused and starts_step(decide(state, rules, now)):
            return Event(handed_over=pb.HandedOver())
        return None

    def _orphaned(self, state: State) -> bool:
        """Whether the worker before this one died at work, and the journal does not say so yet."""
        untouched = self._inherited and state.seq == self.seq
        return untouched and (state.turn is not None or self._after_fault)

    def committed(self, events: Sequence[Event], before: State, after: State) -> None:
        self._inherited = False
        self._spans.follow(events, before, after)
