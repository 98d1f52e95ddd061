"""One claimed session: its folded state, its kernel, and the loop that runs them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from opentelemetry.trace import Tracer

from wakeful.journal.reading import no_such_input
from wakeful.journal.working import Claim, ClaimedJournal, Lease, patiently
from wakeful.limits import OPERATOR
from wakeful.sandbox import Sandbox
from wakeful.settings import Settings
from wakeful_turns.host import LiveHost
from wakeful_turns.live import LiveKernel, LiveModel, WallClock, provider_name
from wakeful_turns.loop.drivers import Drivers
from wakeful_turns.loop.rules import Rules
from wakeful_turns.loop.run import Loop
from wakeful_turns.loop.state import State
from wakeful_turns.model import ChatModel
from wakeful_turns.progress import Followers
from wakeful_turns.setup import build_setup
from wakeful_turns.spans import TurnSpans


@dataclass
class Workshop:
    """What all of a worker's sessions share."""

    settings: Settings
    rules: Rules
    sandbox_fault: str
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
        self._on_idle = on_idle
        self._news = asyncio.Event()
        self._work = asyncio.Event()

        settings = shop.settings
        workspace = settings.home.workspaces / claim.workspace
        self._journal = ClaimedJournal(shop.lease, claim)
        self._spans = spans = TurnSpans(shop.tracer, self._name, provider_name(settings.model))
        self._kernel = LiveKernel(
            shop.sandbox, workspace, settings, shop.rules, spans, self._read_input
        )
        self._model = model = LiveModel(
            shop.model, settings.model, self._name, shop.followers, spans
        )
        self._host = LiveHost(
            in_force=shop.rules,
            kernel_alive=lambda: self._kernel.alive,
            paused=lambda: shop.pauses > 0,
            committed_seq=lambda: self.seq,
            on_commit=spans.follow,
            after_fault=after_fault,
        )
        drivers = Drivers(self._journal, WallClock(), model, self._kernel, self._host)
        self._loop = Loop(State(), drivers)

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
            if model := self._loop.state.standing.model:
                await self._use_model(model)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._follow_journal())
                await self._run_turns()
        finally:
            self._spans.close()
            await self._kernel.close()

    async def _use_model(self, name: str) -> None:
        shop = self._shop
        route = shop.settings.model.model_copy(update={"name": name})
        self._host.in_force = rules = Rules(build_setup(shop.settings, route, shop.sandbox_fault))
        self._model.describe_as(route)
        await patiently(shop.lease.store_setup, rules.setup)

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
