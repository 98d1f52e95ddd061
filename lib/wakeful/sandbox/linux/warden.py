"""The warden: the process that stands outside the kernels and answers for them.

It starts the template, serves as broker and watchdog, and adopts every orphan. When its link to
the host closes, however that came about, it kills everything below it.
"""

import asyncio
import contextlib
import functools
import json
import os
import select
import signal
import socket
import subprocess
import sys

from py_landlock import LandlockError

from wakeful.sandbox import disk, endings
from wakeful.sandbox.endings import Ending
from wakeful.sandbox.launcher import environment, python_command, rlimits
from wakeful.sandbox.linux import landlock, link, privileges, processes, seccomp
from wakeful.sandbox.linux.broker import Broker
from wakeful.sandbox.linux.family import Families, Family
from wakeful.sandbox.linux.watchdog import Watchdog
from wakeful.sandbox.reach import Reach
from wakeful.sandbox.terms import Limits, SandboxUnavailable
from wakeful_runtime.privileges import call_libc, held_capabilities
from wakeful_runtime.wire import Frame, encode

_PR_SET_CHILD_SUBREAPER = 36
# RLIMIT_NPROC counts all of a user's tasks, later kernels included. So it is only a backstop that
# holds a fork bomb until the watchdog's next look.
_SPARE_TASKS = 4096


class Warden:
    def __init__(self, setup: Frame, host: socket.socket) -> None:
        self._loop = asyncio.get_running_loop()
        self._limits = Limits(**setup["limits"])
        abi = min(landlock.abi_version(), setup["max_abi"] or sys.maxsize)
        syscalls = seccomp.compile_filters(abi)
        privileges.drop(setup["uid"])
        call_libc("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._capabilities = held_capabilities()
        self._rules = landlock.Rules(abi, setup["readable"])
        self._families = Families()
        self._broker = Broker(syscalls.brokered, self._families)
        self._watchdog = Watchdog(self._limits, self._families, self._end)
        self._by_number: dict[int, Family] = {}
        self._unreaped: dict[int, Family] = {}
        self._listeners: dict[Family, int] = {}
        self.done = asyncio.Event()
        self._loop.add_signal_handler(signal.SIGCHLD, self._reap)
        self._loop.add_signal_handler(signal.SIGTERM, self.done.set)
        template = _start_template(setup["functions"], self._limits, syscalls)
        self._template = link.Link(template, self._from_template, self.done.set)
        self._host = link.Link(host, self._from_host, self.done.set)

    def _from_host(self, message: Frame, descriptors: list[int]) -> None:
        match message:
            case {"open": number, "reach": reach}:
                self._open(number, Reach(**reach), descriptors)
            case {"end": number} if number in self._by_number:
                self._end(self._by_number[number], endings.CLOSED)

    def _from_template(self, message: Frame, descriptors: list[int]) -> None:
        match message:
            case {"started": number, "pid": pid}:
                self._adopt(self._by_number[number], pid, *descriptors)
                self._host.send(message)
            case {"failed": number}:
                del self._by_number[number]
                self._host.send(message)
            case {"exited": pid, "code": code} if pid in self._unreaped:
                family = self._unreaped.pop(pid)
                self._end(family, endings.exited(code, self._limits))
                self._report_if_gone(family)

    def _open(self, number: int, reach: Reach, descriptors: list[int]) -> None:
        start = functools.partial(self._start, number, reach, descriptors)
        if (used := disk.usage_if_small(reach.workspace)) is not None:
            start(used)
        else:
            walk = self._loop.run_in_executor(None, disk.usage, reach.workspace)
            walk.add_done_callback(lambda _: start(walk.result()))

    def _start(self, number: int, reach: Reach, descriptors: list[int], used: int) -> None:
        try:
            descriptors.append(os.open(reach.workspace, os.O_PATH | os.O_DIRECTORY))
            descriptors.append(self._rules.ruleset(descriptors[-1], reach))
        except (OSError, LandlockError) as error:
            for descriptor in descriptors:
                os.close(descriptor)
            self._host.send({"failed": number, "cause": str(error)})
            return
        self._by_number[number] = Family(number, reach, disk.DiskQuota(self._limits, used))
        limits = {
            "RLIMIT_AS": self._limits.memory_mb << 20,
            "RLIMIT_NPROC": processes.tasks_on_machine() + self._limits.processes + _SPARE_TASKS,
        }
        capabilities = privileges.for_kernel(reach, self._capabilities)
        self._template.send(
            {"id": number, "rlimits": limits, "capabilities": capabilities}, descriptors
        )

    def _adopt(self, family: Family, pid: int, listener: int) -> None:
        family.pid = pid
        self._unreaped[pid] = family
        self._listeners[family] = listener
        self._families.claim(pid, family)
        self._watchdog.watch(family)
        self._loop.add_reader(listener, self._on_listener, family, listener)

    def _on_listener(self, family: Family, listener: int) -> None:
        poll = select.poll()
        poll.register(listener, select.POLLIN)
        events = dict(poll.poll(0)).get(listener, 0)
        if events & select.POLLIN:
            self._broker.answer(family, listener)
        elif events & select.POLLHUP:
            # Linux's own word that no process under this kernel's filter is left.
            self._loop.remove_reader(listener)
            os.close(self._listeners.pop(family))
            self._report_if_gone(family)

    def _end(self, family: Family, ending: Ending) -> None:
        """Kill the kernel's own group now. The watchdog finds those that left it."""
        family.ending = family.ending or ending
        if family in self._listeners:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(family.pid, signal.SIGKILL)

    def _report_if_gone(self, family: Family) -> None:
        if family not in self._listeners and self._unreaped.get(family.pid) is not family:
            del self._by_number[family.number]
            self._families.forget(family)
            self._watchdog.forget(family)
            self._host.send({"ended": family.number, "ending": family.ending})

    def _reap(self) -> None:
        self._watchdog.note_orphan()
        _reap_children()


def _start_template(
    functions: list[Frame], limits: Limits, syscalls: seccomp.Filters
) -> socket.socket:
    near, far = link.pair()
    setup = {
        "link": far.fileno(),
        "functions": functions,
        "rlimits": rlimits(limits),
        "shared_filter": syscalls.shared.hex(),
        "own_filter": syscalls.own.hex(),
        "seccomp_syscall": syscalls.seccomp_syscall,
    }
    with far:
        template = subprocess.Popen(
            python_command("template"),
            stdin=subprocess.PIPE,
            pass_fds=[far.fileno()],
            env=environment(),
            start_new_session=True,
        )
    assert template.stdin is not None
    with template.stdin:
        template.stdin.write(encode(setup))
    return near


def _reap_children() -> bool:
    """Return whether any child is still alive."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _kill_descendants() -> None:
    while _reap_children():
        for pid in processes.every_pid():
            if processes.is_descendant(pid):
                processes.signal_with_group(pid, signal.SIGKILL)


async def _serve(setup: Frame) -> None:
    host = socket.socket(fileno=setup["link"])
    try:
        warden = Warden(setup, host)
    except SandboxUnavailable as error:
        _refuse(host, str(error))
    except OSError as error:
        _refuse(host, f"The sandbox could not be set up ({error}); run Wakeful as another user.")
    else:
        await warden.done.wait()
    finally:
        _kill_descendants()


def _refuse(host: socket.socket, failure: str) -> None:
    host.send(encode({"unavailable": failure}))
    # Closing with a request unread would reset the link before the host had read the reason.
    while host.recv(1):
        pass


if __name__ == "__main__":
    asyncio.run(_serve(json.load(sys.stdin)))
    os._exit(0)  # The host is waiting, and nothing here needs Python's slow shutdown.
