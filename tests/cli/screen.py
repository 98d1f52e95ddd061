"""A command on a pseudo-terminal."""

import asyncio
import os
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.processes import eventually


class Screen:
    """The far side of a pseudo-terminal."""

    def __init__(self, descriptor, process):
        self._descriptor = descriptor
        self._process = process
        self._unread = b""

    def collect(self):
        with suppress(OSError):
            self._unread += os.read(self._descriptor, 65536)

    def type(self, keys):
        os.write(self._descriptor, keys.encode())

    async def shows(self, text):
        """Waits for `text` to follow whatever was waited for last."""
        try:
            await eventually(lambda: text.encode() in self._unread)
        except TimeoutError:
            pytest.fail(f"{text!r} is not in {self._unread[-2000:]!r}")
        self._unread = self._unread.partition(text.encode())[2]

    async def exit_code(self):
        await eventually(lambda: self._process.poll() is not None)
        return self._process.returncode


@contextmanager
def on_terminal(wakeful, *arguments):
    ours, theirs = os.openpty()
    size = {"TERM": "xterm", "COLUMNS": "200", "PROMPT_TOOLKIT_NO_CPR": "1"}
    process = subprocess.Popen(
        [wakeful.program, *arguments],
        env={**wakeful.environment(), **size},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    screen = Screen(ours, process)
    asyncio.get_running_loop().add_reader(ours, screen.collect)
    try:
        yield screen
    finally:
        asyncio.get_running_loop().remove_reader(ours)
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
