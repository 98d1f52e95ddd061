"""The host's side on Linux: starts the warden, and asks it for kernels."""

import asyncio
import contextlib
import itertools
import os
import signal
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from wakeful.sandbox import endings
from wakeful.sandbox.endings import Ending
from wakeful.sandbox.launcher import Plan, Process, readable_paths
from wakeful.sandbox.linux import link, privileges, processes
from wakeful.sandbox.linux.memfd import memory_file
from wakeful.sandbox.reach import Reach
from wakeful.sandbox.terms import SandboxUnavailable
from wakeful_runtime.wire import Frame, encode

_SYSTEM = (
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/fonts",
    f"/etc/python3.{sys.version_info.minor}",
    "/etc/ssl/openssl.cnf",
    "/dev/zero",
    "/dev/random",
    "/dev/urandom",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
)
_ANSWER_SECONDS = 60
_START_FIX = "check that the machine has memory and processes to spare, and allows seccomp filters."


class LinuxLauncher:
    def __init__(self, plan: Plan, max_landlock_abi: int | None = None) -> None:
        """`max_landlock_abi` makes a new Linux behave like an older one."""
        self._plan = plan
        self._max_abi = max_landlock_abi
        self._uid = privileges.kernel_uid()
        self._warden: _Warden | None = None

    async def launch(self, reach: Reach, channel: int, output: int) -> Process:
        privileges.check_mounts(reach, self._uid)
        if self._uid is not None:
            if not privileges.hand_over_if_quick(reach.workspace, self._uid):
                await asyncio.to_thread(privileges.hand_over, Path(reach.workspace), self._uid)
            os.fchown(output, self._uid, self._uid)  # Or /dev/stdout could not be opened.
        if running := self._warden:
            # A warden can die just as it is asked, so its failure is worth one new warden.
            with contextlib.suppress(SandboxUnavailable):
                return await running.launch(reach, channel, output)
        if self._warden is None or self._warden.closed:
            self._warden = _Warden(self._setup())
        return await self._warden.launch(reach, channel, output)

    async def close(self) -> None:
        warden, self._warden = self._warden, None
        if warden:
            await warden.close()

    def _setup(self) -> Frame:
        return {
            "limits": asdict(self._plan.limits),
            "functions": self._plan.functions,
            "readable": readable_paths(self._plan.private, _SYSTEM),
            "uid": self._uid,
            "max_abi": self._max_abi,
        }


class _Warden:
    """One warden process, from its start to its end."""

    def __init__(self, setup: Frame) -> None:
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count()
        self._starting: dict[int, asyncio.Future[Process]] = {}
        self._running: dict[int, Process] = {}
        self._failure = "The sandbox's warden stopped; see the log, and restart Wakeful."
        self._gone: asyncio.Task[None] | None = None
        near, far = link.pair()
        with far, memory_file() as stdin:
            stdin.write(encode({**setup, "link": far.fileno()}))
            stdin.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "wakeful.sandbox.linux.warden"],
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                pass_fds=[far.fileno()],
                cwd="/",
                env={"PYTHONPATH": os.pathsep.join(map(os.path.abspath, filter(None, sys.path)))},
                start_new_session=True,  # It must survive whatever kills the host's group.
            )
        self._link = link.Link(near, self._on_message, self._on_close)

    @property
    def closed(self) -> bool:
        return self._link.closed

    async def launch(self, reach: Reach, channel: int, output: int) -> Process:
        if self.closed:
            raise SandboxUnavailable(self._failure)
        number = next(self._ids)
        request = {"open": number, "reach": vars(reach)}
        if len(encode(request)) > link.LARGEST_MESSAGE:
            raise SandboxUnavailable(
                f"The mounts' paths are over {link.LARGEST_MESSAGE:,} bytes in all; list fewer."
            )
        descriptors = [os.dup(channel), os.dup(output)]
        started: asyncio.Future[Process] = self._loop.create_future()
        self._starting[number] = started
        self._link.send(request, descriptors)
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                return await started
        except TimeoutError:
            raise SandboxUnavailable(
                f"No kernel started within {_ANSWER_SECONDS} seconds; check the machine's load."
            ) from None

    async def close(self) -> None:
        self._link.close()
        assert self._gone is not None
        await asyncio.shield(self._gone)

    def _on_message(self, message: Frame, _: list[int]) -> None:
        match message:
            case {"started": number, "pid": pid}:
                self._on_started(number, pid)
            case {"failed": number, "cause": cause}:
                self._fail(number, f"A kernel could not start ({cause}); {_START_FIX}")
            case {"ended": number, "ending": ending}:
                self._running.pop(number).ended.set_result(Ending(*ending))
            case {"unavailable": failure}:
                self._failure = failure
                self._link.close()

    def _on_started(self, number: int, pid: int) -> None:
        process = Process(pid, self._loop.create_future(), lambda: self._link.send({"end": number}))
        self._running[number] = process
        started = self._starting.pop(number)
        if started.cancelled():
            process.end()
        else:
            started.set_result(process)

    def _fail(self, number: int, failure: str) -> None:
        started = self._starting.pop(number)
        if not started.cancelled():
            started.set_exception(SandboxUnavailable(failure))

    def _on_close(self) -> None:
        for number in list(self._starting):
            self._fail(number, self._failure)
        self._gone = self._loop.create_task(self._clear_up())

    async def _clear_up(self) -> None:
        if await asyncio.to_thread(self._process.wait) != 0:
            # It was killed before it could end its kernels.
            leaders = {process.pid for process in self._running.values()}
            for pid, _ in processes.in_sessions(leaders):
                processes.signal_with_group(pid, signal.SIGKILL)
        while self._running:
            self._running.popitem()[1].ended.set_result(endings.SANDBOX_LOST)
