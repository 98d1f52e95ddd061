"""Untrusted images and PDFs are parsed in a short-lived process that is given no secrets."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from wakeful.attachments import parser
from wakeful.errors import InvalidError

AT_ONCE = 2
CPU_SECONDS = 30
# Longer, so that a busy machine does not make a sound file unreadable.
WALL_SECONDS = 90

_TOO_SLOW = "it takes too long"


class Picture(NamedTuple):
    # The original's size, when upright.
    width: int
    height: int
    view: bytes


async def pdf_text(data: bytes) -> str:
    """Raises `InvalidError`, with the reason, if the PDF cannot be read."""
    return (await _parse("PDF", data)).decode(errors="replace")


async def picture(data: bytes) -> Picture:
    """Raises `InvalidError`, with the reason, if the image cannot be read."""
    size, _, view = (await _parse("image", data)).partition(b"\n")
    width, height = map(int, size.split())
    return Picture(width, height, view)


async def _parse(kind: str, data: bytes) -> bytes:
    try:
        async with _slots(asyncio.get_running_loop()), asyncio.timeout(WALL_SECONDS):
            status, output = await _run(kind.lower(), data)
    except TimeoutError:
        reason = _TOO_SLOW
    else:
        if status == 0:
            return output
        if status == parser.UNREADABLE:
            reason = output.decode(errors="replace")
        elif -status in (signal.SIGXCPU, signal.SIGKILL):
            reason = _TOO_SLOW
        else:
            reason = "it crashed the parser"
    raise InvalidError(f"This {kind} cannot be read: {reason}.")


@lru_cache(maxsize=1)
def _slots(_loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    """A semaphore belongs to one loop."""
    return asyncio.Semaphore(AT_ONCE)


async def _run(kind: str, data: bytes) -> tuple[int, bytes]:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", parser.__file__, kind, str(CPU_SECONDS)),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        cwd="/",
        env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    try:
        output, _ = await process.communicate(data)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
        status = await process.wait()
    return status, output
