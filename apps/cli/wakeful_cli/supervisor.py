"""Keeps the services of `wakeful up` running, and replaces them at a restart."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

from wakeful import Client, telemetry
from wakeful.errors import RefusedError, UnavailableError, WakefulError
from wakeful.restarting import LAUNCHER
from wakeful.rpc.methods import Caller, as_wakeful_error
from wakeful.rpc.server import serving
from wakeful.settings import Settings
from wakeful.tasks import cancel_all, signalled
from wakeful_cli import services
from wakeful_cli.pausing import steps_finished
from wakeful_cli.preflight import ports_of, workable_settings
from wakeful_protos.replica.v1 import launcher_pb2 as api

log = logging.getLogger(__name__)

_SERVICE = api.DESCRIPTOR.services_by_name["LauncherService"]
_PROMPT_SECONDS = 0.5
_RETRY_SECONDS = 3

Run = Callable[[str, Settings], AbstractAsyncContextManager[object]]


class _Restart:
    """One restart, shared by all who ask before it reads the config."""

    def __init__(self) -> None:
        self.wanted = asyncio.Event()
        self.steps_finished = asyncio.Event()
        self.ended = asyncio.Event()
        self.error: WakefulError | None = None


class Supervisor:
    def __init__(
        self, settings: Settings, run: Run, need_database: Callable[[Settings], None]
    ) -> None:
        self._settings = settings
        self._run = run
        self._need_database = need_database
        self._services: AsyncExitStack | None = None
        self._ports: dict[str, int] = {}
        self._next = _Restart()
        # Held while services stop or start, which a signal must not cut short.
        self._changing = asyncio.Lock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await self._start(self._settings)
            stack.push_async_callback(self._stop)
            await stack.enter_async_context(serving(LAUNCHER, self._settings, _SERVICE, [self]))
            restarts = asyncio.create_task(self._serve_restarts())
            try:
                yield
            finally:
                async with self._changing:
                    await cancel_all([restarts])

    async def Restart(
        self, request: api.RestartRequest, caller: Caller
    ) -> AsyncIterator[api.RestartResponse]:
        async with self._changing:
            await workable_settings(self._settings, self._ports)
        restart = self._next
        restart.wanted.set()
        yield api.RestartResponse(stage=api.RESTART_STAGE_BEGUN)
        try:
            await asyncio.wait_for(restart.steps_finished.wait(), _PROMPT_SECONDS)
        except TimeoutError:
            yield api.RestartResponse(stage=api.RESTART_STAGE_WAITING)
        await restart.ended.wait()
        if restart.error:
            raise restart.error

    async def _serve_restarts(self) -> None:
        while True:
            restart = self._next
            if self._services:
                await restart.wanted.wait()
            else:
                await signalled(restart.wanted, _RETRY_SECONDS)
            log.info("Restarting, once running steps have finished.")
            try:
                async with steps_finished(self._settings), self._changing:
                    self._next = _Restart()
                    restart.steps_finished.set()
                    await self._replace()
                log.info("Restarted.")
            except Exception as error:
                restart.error = as_wakeful_error(error)
                log.error("%s", restart.error)
            if self._next is restart:
                self._next = _Restart()
            restart.ended.set()

    async def _replace(self) -> None:
        old = self._settings
        try:
            # Checked again, since the file may have changed while steps finished.
            new = await workable_settings(old, self._ports)
            await asyncio.to_thread(self._need_database, new)
            await self._stop()
            await self._start(new)
        except Exception as error:
            if self._services:
                raise
            cause = as_wakeful_error(error)
            await self._go_back(old, cause)
            raise RefusedError(
                f"The new settings did not start, so Wakeful is back on the old ones. {cause}"
            ) from None

    async def _go_back(self, old: Settings, cause: WakefulError) -> None:
        try:
            await self._start(old)
        except WakefulError as error:
            raise UnavailableError(
                f"Wakeful is down, and keeps trying to start. With the new settings: {cause} "
                f"With the old ones: {error}"
            ) from None

    async def _start(self, settings: Settings) -> None:
        telemetry.configure_logging(settings)
        listening = settings.keeping_ports(self._ports)
        async with AsyncExitStack() as starting:
            for name in services.NAMES:
                await starting.enter_async_context(self._run(name, listening))
            async with Client.local(listening) as client:
                self._ports = ports_of(await client.status())
            self._settings, self._services = settings, starting.pop_all()

    async def _stop(self) -> None:
        stopping, self._services = self._services, None
        if stopping:
            await stopping.aclose()
