"""The commands that a device is sent, and the one place where adb's errors are translated."""

import asyncio
import re
import shlex
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from adbutils import AdbConnection, AdbError  # type: ignore[import-untyped]

from wakeful.sections.tools import AndroidSettings
from wakeful.text import first_line
from wakeful_turns.tools.android.tree import MAX_DUMP_BYTES, Node, parse
from wakeful_turns.tools.declaring import OutcomeUnknownError, ToolError

COMMAND_SECONDS = 30

# The shell service reports no exit status. Without this line, the end was never reached.
_REPORT_STATUS = '; echo " status=$?"'
_STATUS = re.compile(rb" status=(\d+)\s*\Z")
_LAUNCHER = ("-a", "android.intent.action.MAIN", "-c", "android.intent.category.LAUNCHER")
_KEYCODES = {"recents": "APP_SWITCH", "backspace": "DEL"}
_SWIPE_MILLISECONDS = 300
_FAILURES = (AdbError, OSError, ValueError)


class _Connection(AdbConnection):  # type: ignore[misc]
    def _safe_connect(self) -> socket.socket:
        """adbutils would start an adb server here if none answered."""
        connection: socket.socket = self._create_socket()
        connection.settimeout(COMMAND_SECONDS)
        return connection

    def request(self, service: str) -> None:
        self.send_command(service)
        self.check_okay()


@contextmanager
def _connected(settings: AndroidSettings) -> Iterator[_Connection]:
    try:
        with _Connection(settings.adb_host, settings.adb_port) as connection:
            yield connection
    except _FAILURES as error:
        server = f"{settings.adb_host}:{settings.adb_port}"
        raise ToolError(
            f"The device cannot be reached through adb at {server}: {first_line(str(error))}."
        ) from None


class Device:
    def __init__(self, settings: AndroidSettings, serial: str) -> None:
        self._settings = settings
        self.serial = serial

    @classmethod
    async def attached(cls, settings: AndroidSettings) -> "Device":
        return cls(settings, settings.serial or await asyncio.to_thread(_only_serial, settings))

    async def look(self) -> Node:
        # Straight to the terminal, which leaves no copy of the screen on the device.
        output = await self._read("uiautomator", "dump", "/dev/tty")
        dump, end, _ = output[max(output.find(b"<?xml"), 0) :].rpartition(b"</hierarchy>")
        if not end:
            raise ToolError("The device gave no screen. It may be off, or never standing still.")
        return await asyncio.to_thread(parse, dump + end)

    async def tap(self, point: tuple[int, int]) -> None:
        await self._act(["input", "tap", *point])

    async def swipe(self, start: tuple[int, int], end: tuple[int, int]) -> None:
        await self._act(["input", "swipe", *start, *end, _SWIPE_MILLISECONDS])

    async def type(self, text: str) -> None:
        # `input` reads `%s` as a space and has no escape for it, so the two go separately.
        await self._act(*(["input", "text", piece] for piece in re.split("(?<=%)(?=s)", text)))

    async def press(self, key: str) -> None:
        await self._act(["input", "keyevent", f"KEYCODE_{_KEYCODES.get(key, key.upper())}"])

    async def launch(self, package: str) -> None:
        found = await self._read(
            "cmd", "package", "resolve-activity", "--brief", *_LAUNCHER, package
        )
        activity = found.decode(errors="replace").strip().rpartition("\n")[2]
        if not activity.startswith(f"{package}/"):
            raise ToolError(f"The device has no app {package} that can be launched.")
        await self._act(["am", "start", "-W", *_LAUNCHER, "-n", activity])

    async def _read(self, *command: str) -> bytes:
        try:
            _, output = await asyncio.to_thread(self._shell, [command])
        except OutcomeUnknownError as error:
            raise ToolError(str(error)) from None
        return output

    async def _act(self, *commands: Sequence[object]) -> None:
        status, output = await asyncio.to_thread(self._shell, commands)
        # Older versions of `am` and `input` exit with 0 whatever happened.
        if status or re.search(rb"^Error", output, re.MULTILINE):
            raise ToolError("The device reported that the action failed.")

    def _shell(self, commands: Sequence[Sequence[object]]) -> tuple[int, bytes]:
        """Blocks. Every word is quoted, so the device's shell interprets none of them."""
        script = " && ".join(shlex.join(map(str, command)) for command in commands)
        with _connected(self._settings) as connection:
            connection.request(f"host:transport:{self.serial}")
            try:
                connection.request(f"shell:{script}{_REPORT_STATUS}")
                output = _drain(connection)
            except _FAILURES:
                output = b""
        if status := _STATUS.search(output):
            return int(status[1]), output[: status.start()]
        raise OutcomeUnknownError("The device was lost or timed out before it had answered.")


def _drain(connection: _Connection) -> bytes:
    deadline = time.monotonic() + COMMAND_SECONDS
    output = bytearray()
    while chunk := connection.recv(1 << 16):
        output += chunk
        if len(output) > MAX_DUMP_BYTES:
            raise OutcomeUnknownError(f"The device sent more than {MAX_DUMP_BYTES >> 20} MiB.")
        connection.conn.settimeout(max(deadline - time.monotonic(), 0))
    return bytes(output)


def _only_serial(settings: AndroidSettings) -> str:
    with _connected(settings) as connection:
        connection.request("host:devices")
        listing: str = connection.read_string_block()
    serials = [row.partition("\t")[0] for row in listing.splitlines()]
    if not serials:
        raise ToolError("No Android device is attached.")
    if len(serials) > 1:
        raise ToolError("Several devices are attached. The operator must set `android.serial`.")
    return serials[0]
