"""The template (Linux): a warm interpreter that forks kernels, each of which confines itself.

A kernel inherits all of this process's memory. So the template is handed descriptors only, and
never learns a name, a path or any text of a session.
"""

import contextlib
import ctypes
import gc
import json
import os
import select
import signal
import socket
import struct
import sys
from pathlib import Path
from typing import Any, NoReturn

from wakeful_runtime import wire
from wakeful_runtime.kernel import Kernel, set_limits
from wakeful_runtime.privileges import call_libc, keep_capabilities

_PR_SET_PDEATHSIG = 1
_LANDLOCK_RESTRICT_SELF = 446
_SECCOMP_SET_MODE_FILTER = 1
_SECCOMP_FILTER_FLAG_NEW_LISTENER = 8
_BPF_INSTRUCTION_BYTES = 8
_NICENESS = 5
_READ_BYTES = 4096


class Template:
    def __init__(self, setup: dict[str, Any]) -> None:
        self._warden = socket.socket(fileno=setup["link"])
        self._signals = os.pipe2(os.O_NONBLOCK)
        self._kernel = Kernel(setup["functions"])
        self._seccomp_syscall: int = setup["seccomp_syscall"]
        program = bytes.fromhex(setup["filter"])
        self._program = ctypes.create_string_buffer(program)
        self._filter = struct.pack(
            "HP", len(program) // _BPF_INSTRUCTION_BYTES, ctypes.addressof(self._program)
        )

    def serve(self) -> None:
        signal.set_wakeup_fd(self._signals[1], warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        gc.freeze()  # A collection in a kernel would otherwise copy every shared page.
        while True:
            ready, _, _ = select.select([self._signals[0], self._warden.fileno()], [], [])
            if self._signals[0] in ready:
                os.read(self._signals[0], _READ_BYTES)
                self._reap()
                continue
            message, descriptors, _, _ = socket.recv_fds(self._warden, _READ_BYTES, 4)
            if not message:
                return
            self._fork(json.loads(message), descriptors)

    def _fork(self, request: wire.Frame, descriptors: list[int]) -> None:
        try:
            if os.fork() == 0:
                self._become_kernel(request, *descriptors)
        except OSError as error:
            self._report_failure(request, error)
        for descriptor in descriptors:
            os.close(descriptor)

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                code = os.waitstatus_to_exitcode(child[1])
                self._warden.send(wire.encode({"exited": child[0], "code": code}))

    def _become_kernel(
        self, request: wire.Frame, channel: int, output: int, workspace: int, ruleset: int
    ) -> NoReturn:
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.set_wakeup_fd(-1)
            os.fchdir(workspace)
            os.dup2(output, 1)
            os.dup2(output, 2)
            listener = self._confine(request, ruleset)
            started = wire.encode({"started": request["id"], "pid": os.getpid()})
            socket.send_fds(self._warden, [started], [listener])
            self._warden.close()
            for descriptor in (*self._signals, listener, output, workspace, ruleset):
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
        # When the machine runs short of processor or memory, kernels give way first.
        os.nice(_NICENESS)
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        set_limits(request["rlimits"])
        keep_capabilities(request["capabilities"])
        call_libc("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)
        return call_libc(
            "syscall",
            self._seccomp_syscall,
            _SECCOMP_SET_MODE_FILTER,
            _SECCOMP_FILTER_FLAG_NEW_LISTENER,
            self._filter,
        )

    def _report_failure(self, request: wire.Frame, error: Exception) -> None:
        self._warden.send(wire.encode({"failed": request["id"], "cause": str(error)}))


def _die_with_parent() -> None:
    call_libc("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def main() -> None:
    _die_with_parent()
    setup = json.load(sys.stdin)
    empty = os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)
    Template(setup).serve()
