"""The services that an installation is made of."""

import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wakeful.settings import Settings

# They start in this order and stop in reverse, so the door opens last and closes first.
NAMES = ("releases", "admission", "turns", "maintenance", "gateway")


@asynccontextmanager
async def in_this_process(name: str, settings: "Settings") -> AsyncIterator[None]:
    """The service is ready on entry, and has drained on exit."""
    from wakeful_cli.loaded import kept

    module = importlib.import_module(f"wakeful_{name}.service")
    async with module.running(settings), kept(settings) if name == "gateway" else nullcontext():
        yield
