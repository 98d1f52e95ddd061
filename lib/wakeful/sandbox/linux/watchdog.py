"""Bounds what rlimits cannot: the total of a kernel's processes, memory and disk."""

import asyncio
import contextlib
import resource
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from wakeful.sandbox import disk, endings
from wakeful.sandbox.endings import Ending
from wakeful.sandbox.linux import processes
from wakeful.sandbox.linux.family import Families, Family
from wakeful.sandbox.terms import Limits

_TICK_SECONDS = 0.25
# A workspace of many files is measured less often: at most a tenth of the time.
_REST_PER_WALK = 10


@dataclass
class _Watch:
    clock: int
    processor_time: int | None = None
    has_children: bool = False
    unmeasured: bool = False
    walk: asyncio.Task[None] | None = None


class Watchdog:
    """A lone kernel whose processor clock stands still has done nothing, and is not looked at."""

    def __init__(
        self, limits: Limits, families: Families, end: Callable[[Family, Ending], None]
    ) -> None:
        self._limits = limits
        self._families = families
        self._end = end
        self._watches: dict[Family, _Watch] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._suspect_all = False

    def watch(self, family: Family) -> None:
        self._watches[family] = _Watch(processes.processor_clock(family.pid))
        if family.quota.full:
            self._limit_files([family.pid], 0)
        self._schedule()

    def forget(self, family: Family) -> None:
        if walk := self._watches.pop(family).walk:
            walk.cancel()

    def note_orphan(self) -> None:
        """Some kernel has a descendant, which may have slipped between two looks."""
        self._suspect_all = True

    def _schedule(self) -> None:
        if self._watches and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        self._timer = None
        self._schedule()
        active = self._active()
        if not active and not self._suspect_all:
            return
        self._suspect_all = False
        members = self._families.members()
        for family, watch in self._watches.items():
            pids = members[family]
            watch.has_children = pids != [family.pid]
            if family.ending:
                for pid in pids:
                    processes.signal_with_group(pid, signal.SIGKILL)
            elif family in active or watch.has_children:
                self._inspect(family, watch, pids)

    def _active(self) -> set[Family]:
        """All that is done for idle kernels, so it is kept to one system call each."""
        active = set()
        for family, watch in self._watches.items():
            try:
                now = time.clock_gettime_ns(watch.clock)
            except OSError:
                now = None
            moved = now != watch.processor_time
            if moved or watch.has_children or watch.unmeasured or family.ending:
                watch.processor_time = now
                active.add(family)
        return active

    def _inspect(self, family: Family, watch: _Watch, pids: list[int]) -> None:
        stats = processes.measure(pids)
        tasks = sum(stat.threads for stat in stats.values())
        memory = sum(stat.resident_bytes for stat in stats.values())
        if tasks <= self._limits.processes and memory > self._limits.memory_mb << 20:
            memory = sum(
                processes.proportional_bytes(pid, stat.resident_bytes)
                for pid, stat in stats.items()
            )
        if ending := endings.exceeded(self._limits, tasks=tasks, memory_bytes=memory):
            self._end(family, ending)
            return
        watch.unmeasured = watch.walk is not None and not watch.walk.done()
        if watch.unmeasured:
            return
        used = None if watch.has_children else disk.usage_if_small(family.reach.workspace)
        if used is not None:
            self._judge_disk(family, used + processes.deleted_file_bytes(list(stats)))
        else:
            watch.walk = asyncio.create_task(self._walk(family, list(stats)))

    async def _walk(self, family: Family, pids: list[int]) -> None:
        used, seconds = await asyncio.to_thread(_disk_usage, family.reach.workspace, pids)
        self._judge_disk(family, used)
        await asyncio.sleep(seconds * _REST_PER_WALK)

    def _judge_disk(self, family: Family, used: int) -> None:
        was_full = family.quota.full
        if not family.quota.allows(used):
            self._end(family, endings.disk_full(self._limits))
        elif was_full and not family.quota.full:
            self._limit_files(self._families.members()[family], None)

    def _limit_files(self, pids: list[int], size: int | None) -> None:
        for pid in pids:
            with contextlib.suppress(OSError):
                _, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (hard if size is None else size, hard))


def _disk_usage(workspace: str, pids: list[int]) -> tuple[int, float]:
    began = time.thread_time()
    used = disk.usage(workspace) + processes.deleted_file_bytes(pids)
    return used, time.thread_time() - began
