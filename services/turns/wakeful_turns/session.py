"""One claimed session: its folded state, its kernel, and the loop that runs them."""

import asyncio
from collections.abc import Callable
from functools import partial

from wakeful.journal.files import load_file, store_files
from wakeful.journal.reading import no_such_input
from wakeful.journal.working import LONG_READ, Claim, ClaimedJournal, patiently
from wakeful.limits import OPERATOR, is_repair_session
from wakeful_turns import repair_slot
from wakeful_turns.calls import Conversation
from wakeful_turns.current import CurrentJournal
from wakeful_turns.effects import LiveEffects
from wakeful_turns.host import LiveHost
from wakeful_turns.kernel import LiveKernel
from wakeful_turns.live import LiveModel, WallClock, provider_name
from wakeful_turns.loop.drivers import Drivers
from wakeful_turns.loop.fold import fold
from wakeful_turns.loop.run import Loop
from wakeful_turns.loop.state import State
from wakeful_turns.metrics import TurnMetrics
from wakeful_turns.spans import TurnSpans
from wakeful_turns.workshop import Workshop, session_kind


class ClaimedSession:
    def __init__(
        self,
        shop: Workshop,
        metrics: TurnMetrics,
        claim: Claim,
        *,
        after_fault: bool,
        on_idle: Callable[["ClaimedSession", bool], None],
    ) -> None:
        self.claim = claim
        # It waits for a slot, so nothing is under way and another worker could take it.
        self.in_line = False
        self._shop = shop
        self._name = claim.name or ""
        self._after_fault = after_fault
        self._on_idle = on_idle
        self._news = asyncio.Event()
        self._work = asyncio.Event()
        self._spans = TurnSpans(
            shop.tracer, metrics, self._name, provider_name(shop.settings.model)
        )
        self._loop: Loop | None = None

    @property
    def state(self) -> State:
        return self._loop.state if self._loop else State()

    def hint(self) -> None:
        """Admission may have written to the journal."""
        self._news.set()

    def wake(self) -> None:
        """A pause has ended."""
        self._work.set()

    def stop_sleeping(self) -> None:
        if self._loop:
            self._loop.stop_sleeping()

    async def serve(self) -> None:
        """Until cancelled, or until it raises, as it does when the lease is lost."""
        journal = ClaimedJournal(self._shop.lease, self.claim)
        state = State(await journal.fold_start())
        while True:
            for event in (events := await journal.read(state.seq)):
                fold(state, event)
            if len(events) < LONG_READ:
                break
        drivers, kernel = await self._drivers(journal, state)
        self._loop = loop = Loop(state, drivers)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._follow_journal(loop))
                await self._run_turns(loop, kernel)
        finally:
            # The drivers refer back to this, and an idle worker may never collect such a cycle.
            loop.state.context.clear()
            await kernel.close()

    async def _follow_journal(self, loop: Loop) -> None:
        while await self._news.wait():
            self._news.clear()
            if await loop.catch_up():
                self._work.set()

    async def _run_turns(self, loop: Loop, kernel: LiveKernel) -> None:
        while True:
            if is_repair_session(self._name):
                await self._await_repair_slot()
            self._work.clear()
            self._on_idle(self, False)
            self.in_line = True
            async with self._shop.slots:
                self.in_line = False
                await loop.run(self._gives_way)
            self._spans.close()
            await kernel.honour_reset(loop.state.standing.reset_seq)
            self._on_idle(self, not self._work.is_set())
            await self._work.wait()

    async def _await_repair_slot(self) -> None:
        while not await repair_slot.take(self._shop.database, self.claim.session_id):
            self._on_idle(self, True)
            await asyncio.sleep(repair_slot.SECONDS_BETWEEN_TRIES)

    def _gives_way(self) -> bool:
        """While slots are short, a session goes to the back of the line after each turn."""
        if short := self._shop.slots.locked():
            self._work.set()
        return short

    async def _drivers(self, journal: ClaimedJournal, state: State) -> tuple[Drivers, LiveKernel]:
        shop, claim, spans = self._shop, self.claim, self._spans
        settings, route = shop.settings, shop.settings.model.for_session(self._name)
        if own_model := state.standing.model:
            route = route.model_copy(update={"name": own_model})
        kind = session_kind(self._name, claim.private)
        mounts = shop.mounts(self._name, claim.private)
        make_rules = partial(shop.rules, route, kind, mounts)
        current = CurrentJournal(journal, shop.behaviors, make_rules, lambda: self.state)
        await current.begin(state)
        rules = current.rules(state)
        conversation = Conversation(
            read_input=self._read_input,
            load_file=lambda name: patiently(load_file, shop.database, claim.session_id, name),
            store_files=lambda files: patiently(store_files, shop.database, self._name, files),
            redact=settings.redact,
        )
        effects = LiveEffects(
            shop.kits[kind].tools,
            shop.permissions,
            rules,
            settings.redact,
            claim.private,
            {},
            self._name,
            lambda: self.state,
            current.adopt,
        )
        kernel = LiveKernel(
            partial(shop.open_kernel, kind, mounts),
            lambda: current.skills[current.rules(self.state)],
            settings.home.workspaces / claim.workspace,
            settings.turns.cell_seconds,
            conversation,
            effects,
            spans,
        )
        model = LiveModel(shop, route, claim, spans, conversation.load_file, lambda: self.state)
        host = LiveHost(
            rules=current.rules,
            kernel_alive=lambda rules: kernel.serves(current.skills[rules]),
            paused=lambda: shop.pauses > 0,
            committed_seq=lambda: self.state.seq,
            on_commit=spans.follow,
            after_fault=self._after_fault,
        )
        return Drivers(current, WallClock(), model, kernel, host), kernel

    async def _read_input(self, input_id: str) -> str:
        found = await patiently(self._shop.lease.reader.input, input_id)
        standing = self.state.standing
        # After a clean reset, an outsider's text would bring its taint in unrecorded.
        shown = found.source == OPERATOR or bool(standing.taint)
        if found.session not in (self._name, *standing.ancestors) or not shown:
            raise no_such_input(input_id)
        return found.text
