"""The `device` functions: one Android device, through an adb server that the operator runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from wakeful.errors import InvalidError
from wakeful.sections.tools import AndroidSettings
from wakeful_turns.tools.declaring import Tool


@asynccontextmanager
async def android_tools(settings: AndroidSettings) -> AsyncIterator[list[Tool]]:
    """Contacts nothing: the device may be attached later."""
    if not settings.enabled:
        yield []
    elif find_spec("adbutils") is None:
        raise InvalidError("The Android tools need an extra: install `wakeful[android]`.")
    else:
        yield await asyncio.to_thread(_load, settings)


def _load(settings: AndroidSettings) -> list[Tool]:
    # Importing adbutils is slow, and takes memory that most installations have no use for.
    from wakeful_turns.tools.android.functions import Functions

    return Functions(settings).tools()
