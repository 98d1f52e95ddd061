"""Confines kernels on macOS: a new interpreter for each, under `sandbox-exec`."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys

import psutil

from wakeful.sandbox import disk, endings
from wakeful.sandbox.endings import Ending
from wakeful.sandbox.launcher import (
    Plan,
    Process,
    environment,
    python_command,
    readable_paths,
    rlimits,
)
from wakeful.sandbox.reach import Reach

_SYSTEM = (
    "/System/Library",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Developer/CommandLineTools",
    "/opt/homebrew/Cellar",
    "/usr/local/Cellar",
    "/private/etc/apache2/mime.types",
    "/private/var/db/timezone",
    "/private/var/select",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    f"{sys.base_prefix}/Python",
    f"{sys.base_prefix}/Resources",
)
# Metadata is readable everywhere because SQLite examines each folder above its file.
_PROFILE = """
(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os")
    (sysctl-name "kern.hostname" "kern.version" "kern.argmax" "kern.maxfilesperproc"))
(allow file-read* (literal "/") {readable})
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow file-read* file-write* {writable})
"""
# Outside the sandbox, this ends a process group when the host's end of its stdin closes.
_TETHER = ("/bin/sh", "-c", 'read -r _; kill -s KILL -- "-$0"')
_WATCH_SECONDS = 1.0


class MacLauncher:
    def __init__(self, plan: Plan, program: str = "/usr/bin/sandbox-exec") -> None:
        self._plan = plan
        self._program = program
        self._processes: set[Process] = set()

    async def launch(self, reach: Reach, channel: int, output: int) -> Process:
        folder = reach.workspace
        quota = disk.DiskQuota(self._plan.limits, await asyncio.to_thread(disk.usage, folder))
        kernel = await asyncio.create_subprocess_exec(
            *self._command(reach),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=[channel],
            cwd=folder,
            env=environment(),
            start_new_session=True,
        )
        assert kernel.stdin is not None
        setup = {"functions": self._plan.functions, "rlimits": rlimits(self._plan.limits)}
        kernel.stdin.write(json.dumps({**setup, "channel": channel}).encode())
        kernel.stdin.close()
        ended = asyncio.create_task(self._watch(kernel, folder, quota))
        process = Process(kernel.pid, ended, lambda: _kill_group(kernel.pid))
        self._processes.add(process)
        ended.add_done_callback(lambda _: self._processes.discard(process))
        return process

    async def close(self) -> None:
        for process in self._processes:
            process.end()
        await asyncio.gather(*(process.ended for process in self._processes))

    def _command(self, reach: Reach) -> list[str]:
        # Paths go in as parameters, so that no name is ever read as part of the profile.
        paths = readable_paths(self._plan.private, _SYSTEM) + reach.readable
        readable = {f"READ{number}": path for number, path in enumerate(paths)}
        writable = {f"WRITE{number}": path for number, path in enumerate(reach.writable)}
        writable["WORKSPACE"] = reach.workspace
        profile = _PROFILE.format(readable=_subpaths(readable), writable=_subpaths(writable))
        command = [self._program, "-p", profile]
        for name, path in (readable | writable).items():
            command += ["-D", f"{name}={path}"]
        return [*command, *python_command("kernel")]

    async def _watch(
        self, kernel: asyncio.subprocess.Process, workspace: str, quota: disk.DiskQuota
    ) -> Ending:
        tether = await asyncio.create_subprocess_exec(
            *_TETHER,
            str(kernel.pid),
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={},
            start_new_session=True,
        )
        assert tether.stdin is not None
        ending = None
        while ending is None:
            try:
                code = await asyncio.wait_for(kernel.wait(), _WATCH_SECONDS)
                ending = endings.exited(code, self._plan.limits)
            except TimeoutError:
                ending = await asyncio.to_thread(self._verdict, kernel.pid, workspace, quota)
        tether.stdin.close()
        await asyncio.gather(tether.wait(), kernel.wait())
        return ending

    def _verdict(self, pid: int, workspace: str, quota: disk.DiskQuota) -> Ending | None:
        tasks = memory = 0
        for member in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getsid(member) == pid:
                    process = psutil.Process(member)
                    tasks += process.num_threads()
                    memory += process.memory_info().rss
        if not quota.allows(disk.usage(workspace)):
            return endings.disk_full(self._plan.limits)
        return endings.exceeded(self._plan.limits, tasks=tasks, memory_bytes=memory)


def _subpaths(parameters: dict[str, str]) -> str:
    return " ".join(f'(subpath (param "{name}"))' for name in parameters)


def _kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
