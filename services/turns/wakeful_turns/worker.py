"""Finds sessions that have work, and keeps them for as long as their kernels are worth keeping."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from uuid import UUID

from wakeful.errors import UnavailableError
from wakeful.journal.events import SETUP_HOLDS
from wakeful.journal.working import CLAIMS_PER_SWEEP, Claim, LeaseLostError, patiently
from wakeful.sandbox import tree
from wakeful.tasks import signalled
from wakeful_turns.metrics import TurnMetrics
from wakeful_turns.session import ClaimedSession
from wakeful_turns.workshop import Workshop

log = logging.getLogger("wakeful.turns")

_SWEEP_SECONDS = 1
_CLOSE_SECONDS = 5
_LONGEST_PROBE_PAUSE = 30
# Moving a session costs its variables, which is not worth it for a worker with so few.
FEW_SESSIONS = 8


class Worker:
    def __init__(self, shop: Workshop, metrics: TurnMetrics) -> None:
        self._shop = shop
        self._metrics = metrics
        self._lease = shop.lease
        self._sessions: dict[int, tuple[ClaimedSession, asyncio.Task[None]]] = {}
        # When each idle session became so, oldest first.
        self._idle: dict[int, float] = {}
        # Sessions that last ended in a bug, which counts as a crash.
        self._faulted: set[int] = set()
        self._removing: set[int] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._leaving = False
        # Whether another worker has come that some of these sessions may prefer.
        self._unbalanced = False
        self._sweep_soon = asyncio.Event()
        self._all_idle = asyncio.Event()
        self._all_idle.set()

    def hint(self, session_ids: str) -> None:
        for session_id in session_ids.split():
            if known := self._sessions.get(int(session_id)):
                known[0].hint()
            else:
                self._sweep_soon.set()

    async def keep_lease(self) -> None:
        known: list[UUID] = []
        while True:
            await asyncio.sleep(self._lease.seconds / 4)
            try:
                peers = await patiently(self._lease.renew)
                self._unbalanced |= peers != known
                known = peers
            except Exception:
                log.exception("The lease could not be renewed")

    async def keep_checking(self) -> None:
        """A cancel's hint can be lost, and nothing at all says that a lease has been."""
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            for session_id in self._sessions.keys() - self._idle.keys():
                session, _ = self._sessions[session_id]
                if not session.in_line:
                    session.hint()
                if self._shop.pauses:
                    session.stop_sleeping()

    async def await_sandbox(self) -> None:
        """What failed the probe may pass, as a full disk does."""
        if not self._shop.sandbox_fault:
            return
        pause = 1
        while self._shop.sandbox_fault:
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PROBE_PAUSE)
            await self._shop.probe_again()
        # Any that are here were claimed to be held. The sweep takes them up afresh.
        for session_id in list(self._sessions):
            self._drop(session_id)

    async def keep_sweeping(self) -> None:
        """Claims and releases happen only here, so they never overtake each other."""
        while True:
            try:
                await self._release(await self._unwanted())
                if not self._shop.pauses:
                    await self._sweep()
            except UnavailableError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("A sweep failed")
            await signalled(self._sweep_soon, _SWEEP_SECONDS)

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Enters once every session has reached a step boundary."""
        self._shop.pauses += 1
        try:
            await self._all_idle.wait()
            yield
        finally:
            self._shop.pauses -= 1
            self._sweep_soon.set()
            for session, _ in self._sessions.values():
                session.wake()

    async def drain(self) -> None:
        """Let running steps finish, up to a limit, and give up each session as its step ends."""
        self._leaving = True
        self._sweep_soon.set()
        self._shop.pauses += 1
        if not self._all_idle.is_set():
            log.info("Waiting for running steps to finish.")
        await signalled(self._all_idle, self._shop.settings.turns.drain_seconds)
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_CLOSE_SECONDS)

    async def _sweep(self) -> None:
        freeable = [hold for hold in SETUP_HOLDS if hold != self._shop.hold_reason]
        claims = await self._lease.sweep(freeable)
        new = sum(self._take(claim) for claim in claims)
        if new >= CLAIMS_PER_SWEEP:
            self._sweep_soon.set()

    def _take(self, claim: Claim) -> bool:
        """Returns whether the session is new here."""
        known = self._sessions.get(claim.session_id)
        if known and known[0].claim.epoch == claim.epoch:
            if claim.last_seq > known[0].state.seq:
                known[0].hint()
            return False
        if claim.session_id in self._removing:
            return False
        previous = self._drop(claim.session_id)
        if claim.name is None:
            self._removing.add(claim.session_id)
            task = asyncio.create_task(self._remove(claim, previous))
        else:
            faulted = claim.session_id in self._faulted
            self._faulted.discard(claim.session_id)
            session = ClaimedSession(
                self._shop, self._metrics, claim, after_fault=faulted, on_idle=self._set_idle
            )
            task = asyncio.create_task(self._serve(session))
            self._sessions[claim.session_id] = session, task
            self._all_idle.clear()
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return True

    async def _serve(self, session: ClaimedSession) -> None:
        session_id = session.claim.session_id
        try:
            await session.serve()
        except* LeaseLostError:
            self._sweep_soon.set()
        except* Exception:
            log.exception("Session %s failed, and will be recovered", session.claim.name)
            self._faulted.add(session_id)
        if self._is_current(session):
            self._forget(session_id)

    async def _remove(self, claim: Claim, previous: asyncio.Task[None] | None) -> None:
        """Finish a delete. The row goes last, so a crash leaves the job to the next sweep."""
        try:
            if previous:
                await asyncio.wait([previous])
            for name in (claim.workspace, *claim.archived):
                if (folder := self._shop.settings.home.workspaces / name).exists():
                    await asyncio.to_thread(tree.remove, folder)
            with suppress(UnavailableError):
                await self._lease.forget(claim.session_id)
        except OSError as error:
            log.warning("Cannot remove a deleted session's workspace: %s", error)
        finally:
            self._removing.discard(claim.session_id)

    async def _unwanted(self) -> list[int]:
        """The sessions to give up."""
        if self._leaving:
            await self._lease.leave()
            return list(filter(self._is_movable, self._sessions))
        strays = []
        if self._unbalanced and len(self._sessions) > FEW_SESSIONS:
            strays = await self._lease.strays(list(self._sessions))
        # A running one moves once it is idle or in line.
        self._unbalanced = bool(strays)
        return [*self._stale(), *filter(self._is_movable, strays)]

    def _is_movable(self, session_id: int) -> bool:
        known = self._sessions.get(session_id)
        return known is not None and (session_id in self._idle or known[0].in_line)

    def _stale(self) -> list[int]:
        turns = self._shop.settings.turns
        too_old = time.monotonic() - turns.idle_seconds
        surplus = len(self._idle) - turns.max_idle_kernels
        stale: list[int] = []
        for session_id, since in self._idle.items():
            if since > too_old and len(stale) >= surplus:
                break
            stale.append(session_id)
        return stale

    async def _release(self, session_ids: list[int]) -> None:
        for session_id in session_ids:
            self._drop(session_id)
        if session_ids:
            await self._lease.release(session_ids)

    def _set_idle(self, session: ClaimedSession, idle: bool) -> None:
        if self._is_current(session):
            self._idle.pop(session.claim.session_id, None)
            if idle:
                self._idle[session.claim.session_id] = time.monotonic()
                if self._leaving:
                    self._sweep_soon.set()
            self._update_all_idle()

    def _is_current(self, session: ClaimedSession) -> bool:
        known = self._sessions.get(session.claim.session_id)
        return known is not None and known[0] is session

    def _drop(self, session_id: int) -> asyncio.Task[None] | None:
        """Start closing a session, and return the task that is doing so."""
        task = self._forget(session_id)
        if task:
            task.cancel()
        return task

    def _forget(self, session_id: int) -> asyncio.Task[None] | None:
        known = self._sessions.pop(session_id, None)
        self._idle.pop(session_id, None)
        self._update_all_idle()
        return known[1] if known else None

    def _update_all_idle(self) -> None:
        if len(self._idle) == len(self._sessions):
            self._all_idle.set()
        else:
            self._all_idle.clear()
