"""Stops a cell at a host call, so that none of its `except` or `finally` blocks runs."""

import asyncio
import os
import sys
import threading
import types
from collections.abc import Coroutine, Generator, Iterable
from typing import Any, NoReturn

CELL_FILE_PREFIX = "<cell "

# Kept, since collecting a suspended task would run its `finally` blocks.
_suspended: list[object] = []
_driving = False


class Halted(BaseException):
    """The host has ended this cell."""


class CellLoop(asyncio.SelectorEventLoop):
    """The kernel's own event loop, on which a cell can be left suspended for good."""

    halted = False
    _ready: Iterable[asyncio.Handle]

    async def suspend(self) -> None:
        """Never returns: no task of this loop takes another step."""
        self.halted = True
        _suspended.extend(asyncio.all_tasks(self))
        for due in self._ready:
            due.cancel()
        self.stop()
        await self.create_future()


def drive(coroutine: Coroutine[Any, Any, object]) -> object:
    """Run a cell that has no use for a loop. Host calls block, so they need none."""
    global _driving
    _driving = True
    try:
        if coroutine.send(None) is not Halted:
            raise RuntimeError("Import asyncio before you await this.")
    except StopIteration as finished:
        return finished.value
    finally:
        _driving = False
    _suspended.append(coroutine)
    raise Halted


@types.coroutine
def _leave_to_driver() -> Generator[object, None, None]:
    yield Halted


async def halt() -> NoReturn:
    loop = asyncio._get_running_loop()
    if threading.current_thread() is not threading.main_thread():
        os._exit(1)
    if isinstance(loop, CellLoop):
        await loop.suspend()
    if _driving:
        await _leave_to_driver()
    # A loop of the cell's own has to be unwound. If the cell would catch that, the kernel goes.
    frame: types.FrameType | None = sys._getframe()
    while frame:
        frame.f_trace = _forbid_cell_code
        frame = frame.f_back
    sys.settrace(_forbid_cell_code)
    raise Halted


def _forbid_cell_code(frame: types.FrameType, event: str, _: object) -> Any:
    if event == "line" and frame.f_code.co_filename.startswith(CELL_FILE_PREFIX):
        os._exit(1)
    return _forbid_cell_code
