"""The services that an installation is made of."""

import importlib
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wakeful.settings import Settings

# They start in this order and stop in reverse, so the door opens last and closes first.
NAMES = ("releases", "admission", "turns", "gateway")


def in_this_process(name: str, settings: "Settings") -> AbstractAsyncContextManager[object]:
    """The service is ready on entry, and has drained on exit."""
    module = importlib.import_module(f"wakeful_{name}.service")
    running: AbstractAsyncContextManager[object] = module.running(settings)
    return running
