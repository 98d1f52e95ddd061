"""`behavior.*`: how the agent audits and repairs itself. The releases service is the judge."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from wakeful.database import Database
from wakeful.journal.reading import Reader
from wakeful.rpc.replicas import replicas_of
from wakeful.settings import Settings
from wakeful_turns.tools.behavior.auditing import Auditing
from wakeful_turns.tools.behavior.changing import Changing
from wakeful_turns.tools.declaring import Tool


@dataclass(frozen=True)
class BehaviorTools:
    for_private: list[Tool]
    for_repairs: list[Tool]
    # Puts a draft in a repair's workspace.
    furnish: Callable[[Path], Awaitable[None]]


@asynccontextmanager
async def behavior_tools(settings: Settings, database: Database) -> AsyncIterator[BehaviorTools]:
    async with (
        replicas_of(settings, "releases") as releases,
        replicas_of(settings, "maintenance") as maintenance,
    ):
        changing = Changing(releases, maintenance, settings.redact)
        auditing = Auditing(releases, maintenance, Reader(database))
        both = [*changing.tools(), *auditing.tools()]
        yield BehaviorTools([*both, auditing.request_tool()], both, changing.furnish)
