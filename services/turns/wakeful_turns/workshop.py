"""What all of a worker's sessions share, and which part of it each may use."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from wakeful.database import Database
from wakeful.journal.working import Lease, patiently
from wakeful.limits import is_repair_session
from wakeful.mounts import granted, mount_fault
from wakeful.sandbox import Kernel, Limits, Sandbox, SandboxUnavailable
from wakeful.sections.tools import Mount
from wakeful.settings import ModelSettings, Settings
from wakeful.telemetry import Tracer
from wakeful_turns.behavior import Behavior, Behaviors
from wakeful_turns.calls import FUNCTIONS
from wakeful_turns.loop.rules import Rules
from wakeful_turns.memory.service import Memory
from wakeful_turns.model import Models
from wakeful_turns.permissions import Permissions
from wakeful_turns.progress import Followers
from wakeful_turns.setup import build_setup
from wakeful_turns.spend.budget import Budget
from wakeful_turns.tools.android import android_tools
from wakeful_turns.tools.behavior import behavior_tools
from wakeful_turns.tools.declaring import Tool
from wakeful_turns.tools.mcp import mcp_tools
from wakeful_turns.tools.memory import memory_tools
from wakeful_turns.tools.schedules import schedule_tools
from wakeful_turns.tools.sessions import session_tools
from wakeful_turns.tools.web import web_tools
from wakeful_turns.tools.web.installing import FOLDER as PACKAGES

log = logging.getLogger("wakeful.turns")


Kind = Literal["private", "shared", "repair"]


def session_kind(session: str, private: bool) -> Kind:
    return "repair" if is_repair_session(session) else "private" if private else "shared"


@dataclass(frozen=True)
class Kit:
    """The tools of one kind of session, and a sandbox whose kernels know of no others."""

    tools: dict[str, Tool]
    sandbox: Sandbox
    # Readies a workspace for a new kernel.
    furnish: Callable[[Path], Awaitable[None]] | None = None


class Workshop:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        tracer: Tracer,
        kits: dict[Kind, Kit],
        sandbox_fault: str,
        tool_faults: Callable[[], list[str]],
    ) -> None:
        self.settings = settings
        self.database = database
        self.tracer = tracer
        self.kits = kits
        self.lease = Lease(database, settings.turns.lease_seconds)
        self.models = Models(settings.redact)
        self.budget = Budget(settings, database, self.lease.id)
        self.permissions = Permissions(database, settings)
        self.behaviors = Behaviors(settings)
        self.followers = Followers()
        # One for each session that may run at a time.
        self.slots = asyncio.Semaphore(settings.turns.max_active)
        # While above zero, sessions stop at their next step boundary.
        self.pauses = 0
        self._tool_faults = tool_faults
        self._rules: dict[tuple[str, Kind, tuple[Mount, ...], str], Rules] = {}
        self._set_sandbox_fault(sandbox_fault)

    def _set_sandbox_fault(self, fault: str) -> None:
        self.sandbox_fault = fault
        self._rules.clear()
        plain = build_setup(self.settings, self.settings.model, fault)
        self.hold_reason, self._hold_detail = plain.hold_reason, plain.hold_detail

    async def probe_again(self) -> None:
        with suppress(SandboxUnavailable):
            await self.kits["private"].sandbox.start()
            self._set_sandbox_fault("")

    def faults(self) -> list[str]:
        # Looked at each time, since a disk can come and go.
        mounts = mount_fault(self.settings.files.mounts, self.settings.home)
        found = [self._hold_detail, self.sandbox_fault, mounts, *self._tool_faults()]
        return list(filter(None, dict.fromkeys(found)))

    def mounts(self, session: str, private: bool) -> tuple[Mount, ...]:
        listed = self.settings.files.mounts if private else []
        return tuple(mount for mount in listed if mount.session in ("", session))

    async def rules(
        self, route: ModelSettings, kind: Kind, mounts: tuple[Mount, ...], behavior: Behavior
    ) -> Rules:
        """Their setup is stored before any event can name it."""
        key = f"{route.section} {route.name}", kind, mounts, behavior.release_id
        if key not in self._rules:
            own = [name for name, tool in self.kits[kind].tools.items() if tool.private]
            setup = build_setup(
                self.settings,
                route,
                self.sandbox_fault,
                own,
                mounts,
                behavior,
                shared=kind == "shared",
            )
            await patiently(self.lease.store_setup, setup)
            self._rules[key] = Rules(setup)
        return self._rules[key]

    async def open_kernel(
        self, kind: Kind, mounts: Sequence[Mount], workspace: Path, skills: Path | None
    ) -> Kernel:
        if furnish := self.kits[kind].furnish:
            await furnish(workspace)
        return await self.kits[kind].sandbox.open_kernel(
            workspace,
            mounts=granted(mounts),
            library=[workspace / PACKAGES, self.settings.home.packages, *filter(None, [skills])],
        )


@asynccontextmanager
async def equipped(
    settings: Settings, database: Database, tracer: Tracer, memory: Memory
) -> AsyncIterator[Workshop]:
    async with AsyncExitStack() as stack:
        web = await stack.enter_async_context(web_tools(settings.web, settings.packages))
        mcp = await stack.enter_async_context(mcp_tools(settings.mcp, settings.home))
        android = await stack.enter_async_context(android_tools(settings.android))
        sessions = await stack.enter_async_context(session_tools(database, settings))
        behavior = await stack.enter_async_context(behavior_tools(settings, database))
        tools = [*web, *sessions, *behavior.for_private, *mcp.tools, *android]
        tools += await stack.enter_async_context(schedule_tools(database, settings))
        tools += memory_tools(memory)
        public = [tool for tool in tools if not tool.private]

        def kit(members: list[Tool]) -> Kit:
            functions = [*FUNCTIONS, *(tool.function for tool in members)]
            limits = Limits(**settings.sandbox.model_dump())
            box = Sandbox(limits, functions, private=settings.home.path)
            stack.push_async_callback(box.close)
            return Kit({tool.function.name: tool for tool in members}, box)

        # Each of the others' sandboxes starts only when one of them first needs it.
        kits: dict[Kind, Kit] = {
            "private": kit(tools),
            "shared": kit(public),
            "repair": replace(kit([*public, *behavior.for_repairs]), furnish=behavior.furnish),
        }
        fault = await _probe(kits["private"].sandbox)
        shop = Workshop(settings, database, tracer, kits, fault, mcp.faults)
        stack.push_async_callback(shop.models.aclose)
        stack.push_async_callback(shop.behaviors.close)
        yield shop


async def _probe(box: Sandbox) -> str:
    """Returns why no code may run, if the probe fails."""
    try:
        await box.start()
    except SandboxUnavailable as error:
        log.error("No code will run: %s", error)
        return str(error)
    return ""
