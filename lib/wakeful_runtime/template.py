"""The template (Linux): a warm interpreter that forks kernels, each of which confines itself.

A kernel inherits all of this process's memory. So the template is handed descriptors only, and
never learns a name, a path or any text of a session.

Each page that a fork writes to is copied, and merely using a Python object writes to it. So all
that can be is done here, once, and the way from the fork to the first cell is kept short.
"""

import contextlib
import ctypes
import gc
import io
import json
import os
import select
import signal
import socket
import struct
import sys
from typing import Any, NoReturn

from wakeful_runtime import wire
from wakeful_runtime.kernel import Kernel, set_limits
from wakeful_runtime.privileges import call_libc, keep_capabilities
from wakeful_runtime.rehearsal import rehearse

_PR_SET_PDEATHSIG = 1
_LANDLOCK_RESTRICT_SELF = 446
_SECCOMP_SET_MODE_FILTER = 1
_SECCOMP_FILTER_FLAG_NEW_LISTENER = 8
_BPF_INSTRUCTION_BYTES = 8
_NICENESS = 5
_READ_BYTES = 4096
_CHILD_SIGNAL = struct.pack("Q120x", 1 << (signal.SIGCHLD - 1))
# A kernel's channel, output, workspace and Landlock ruleset.
_DESCRIPTORS = struct.Struct("4i")


class _Filter:
    def __init__(self, syscall: int, program: str) -> None:
        self._syscall = syscall
        self._program = ctypes.create_string_buffer(bytes.fromhex(program), len(program) // 2)
        instructions = len(self._program) // _BPF_INSTRUCTION_BYTES
        self._header = struct.pack("HP", instructions, ctypes.addressof(self._program))

    def apply(self, flags: int = 0) -> int:
        return call_libc("syscall", self._syscall, _SECCOMP_SET_MODE_FILTER, flags, self._header)


class Template:
    def __init__(self, setup: dict[str, Any]) -> None:
        self._warden = socket.SocketType(fileno=setup["link"])
        call_libc("sigprocmask", signal.SIG_BLOCK, _CHILD_SIGNAL, None)
        self._exits = call_libc("signalfd", -1, _CHILD_SIGNAL, 0)
        self._kernel = Kernel.install(setup["functions"])
        self._shared_filter = _Filter(setup["seccomp_syscall"], setup["shared_filter"])
        self._own_filter = _Filter(setup["seccomp_syscall"], setup["own_filter"])
        self._rlimits: dict[str, int] = setup["rlimits"]
        self._restricted = False

    def serve(self) -> None:
        rehearse()
        gc.freeze()  # A collection in a kernel would otherwise copy every shared page.
        while True:
            ready, _, _ = select.select([self._exits, self._warden.fileno()], [], [])
            if self._exits in ready:
                os.read(self._exits, _READ_BYTES)
                self._reap()
                continue
            request, attached, _, _ = self._warden.recvmsg(_READ_BYTES, _READ_BYTES)
            if not request:
                return
            self._fork(request, _DESCRIPTORS.unpack(attached[0][2]))

    def _fork(self, request: bytes, descriptors: tuple[int, ...]) -> None:
        try:
            if not self._restricted:  # Only now is there a request to carry the cause of a failure.
                self._restrict()
            if os.fork() == 0:
                self._become_kernel(wire.decode(request), *descriptors)
        except OSError as error:
            self._report_failure(wire.decode(request), error)
        for descriptor in descriptors:
            os.close(descriptor)

    def _restrict(self) -> None:
        """Take on the limits that are the same for all kernels, which inherit them."""
        # Kernels give way when the processor is short, and never displace the host on waking.
        os.nice(_NICENESS)
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        set_limits(self._rlimits)
        self._shared_filter.apply()
        self._restricted = True

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                code = os.waitstatus_to_exitcode(child[1])
                self._warden.send(wire.encode({"exited": child[0], "code": code}))

    def _become_kernel(
        self, request: wire.Frame, channel: int, output: int, workspace: int, ruleset: int
    ) -> NoReturn:
        try:
            call_libc("sigprocmask", signal.SIG_UNBLOCK, _CHILD_SIGNAL, None)
            os.fchdir(workspace)
            os.dup2(output, 1)
            os.dup2(output, 2)
            listener = self._confine(request, ruleset)
            started = wire.encode({"started": request["id"], "pid": os.getpid()})
            rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder)
            self._warden.sendmsg([started], [rights])
            self._warden.close()
            for descriptor in (self._exits, listener, output, workspace, ruleset):
                os.close(descriptor)
            self._kernel.serve(channel)
        except Exception as error:
            self._report_failure(request, error)
        finally:
            os._exit(1)

    def _confine(self, request: wire.Frame, ruleset: int) -> int:
        """Return the descriptor on which the broker hears this kernel's system calls."""
        os.setsid()
        _die_with_parent()
        _die_first_if_memory_is_short()
        set_limits(request["rlimits"])
        keep_capabilities(request["capabilities"])
        call_libc("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)
        return self._own_filter.apply(_SECCOMP_FILTER_FLAG_NEW_LISTENER)

    def _report_failure(self, request: wire.Frame, error: Exception) -> None:
        self._warden.send(wire.encode({"failed": request["id"], "cause": str(error)}))


def _die_with_parent() -> None:
    call_libc("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def _die_first_if_memory_is_short() -> None:
    with contextlib.suppress(OSError), io.FileIO("/proc/self/oom_score_adj", "w") as score:
        score.write(b"1000")


def main() -> None:
    _die_with_parent()
    setup = json.load(sys.stdin)
    empty = os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)
    Template(setup).serve()
