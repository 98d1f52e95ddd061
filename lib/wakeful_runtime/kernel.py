"""The kernel: takes cells from the host, one at a time, for as long as the channel is open."""

import builtins
import contextlib
import io
import json
import os
import resource
import sys
from types import ModuleType
from typing import Any, NoReturn, Self

from wakeful_runtime import streams, wire
from wakeful_runtime.channel import CallRefused, Cell, Channel, current_cell
from wakeful_runtime.functions import HostFunctions
from wakeful_runtime.interpreter import Interpreter, describe
from wakeful_runtime.interrupts import interrupts

_WORKING_MEMORY = 32 << 20
_GIT_IDENTITY = b"[user]\nname = Wakeful\nemail = wakeful@localhost\n"


class NotAwaited(Exception):
    """A host function was called without `await`."""

    __module__ = "builtins"


class Kernel:
    """Built in the template; each fork of it then serves one session."""

    def __init__(self, functions: HostFunctions, interpreter: Interpreter) -> None:
        self._functions = functions
        self._interpreter = interpreter

    @classmethod
    def install(cls, declarations: list[dict[str, Any]]) -> Self:
        """Make this process one that runs cells."""
        functions = HostFunctions(declarations)
        vars(builtins).update(functions.names(), CallRefused=CallRefused)
        # A real __main__, so that pickle and dataclasses find what cells define.
        main = sys.modules["__main__"] = ModuleType("__main__")
        interrupts.listen()
        return cls(functions, Interpreter(vars(main)))

    def serve(self, descriptor: int) -> NoReturn:
        # Without pathlib, whose first use in a fork copies many pages.
        workspace = os.getcwd()  # noqa: PTH109
        sys.path.append(workspace)
        home, temporary = f"{workspace}/.home", f"{workspace}/.tmp"
        os.environ["HOME"], os.environ["TMPDIR"] = home, temporary
        channel = self._functions.channel = Channel(descriptor)
        if library := channel.library():
            sys.path[:0] = library
            os.environ["PYTHONPATH"] = os.pathsep.join(library)
        try:
            while True:
                cell = channel.next_cell()
                _furnish(home, temporary)
                self.take(cell)
        except MemoryError:
            os._exit(wire.OUT_OF_MEMORY_EXIT)
        finally:
            os._exit(1)

    def take(self, cell: Cell) -> None:
        """Run the cell, and tell the host how it ended."""
        raised = self._run(cell)
        channel = self._functions.channel
        if channel.forked:
            os._exit(1 if raised else 0)
        channel.end_cell(cell, raised)

    def _run(self, cell: Cell) -> str:
        """Return the name of the exception that ended the cell, if one did."""
        current_cell.set(cell)
        sys.path_importer_cache.clear()  # It remembers which folders and modules were missing.
        streams.reset()
        try:
            try:
                self._evaluate(cell)
            finally:
                interrupts.allowed = False
                if not cell.halted:
                    streams.flush()
                for coroutine in cell.unawaited.values():
                    coroutine.close()
        except BaseException as error:
            if cell.halted:
                sys.settrace(None)
                return ""
            if self._functions.channel.forked and isinstance(error, SystemExit):
                os._exit(error.code if isinstance(error.code, int) else bool(error.code))
            return self._report(error)
        return ""

    def _evaluate(self, cell: Cell) -> None:
        value = self._interpreter.run(cell.code)
        for coroutine in cell.unawaited.values():
            name = coroutine.__qualname__
            raise NotAwaited(
                f"{name}(...) was not awaited, so it did nothing. Write: await {name}(...)"
            )
        if value is not None:
            streams.write(f"{value!r}\n")

    def _report(self, error: BaseException) -> str:
        exhausted = isinstance(error, MemoryError)
        if exhausted:
            bytes(_WORKING_MEMORY)  # Gives up a kernel whose variables leave no room for a cell.
        streams.write(describe(error))
        return "MemoryError" if exhausted else type(error).__name__


def _furnish(home: str, temporary: str) -> None:
    """Before each cell, since tools such as `git clean` remove these."""
    identity = f"{home}/.gitconfig"
    if os.access(identity, os.F_OK) and os.access(temporary, os.F_OK):
        return
    for folder in (home, temporary):
        with contextlib.suppress(OSError):
            os.mkdir(folder)  # noqa: PTH102
    with contextlib.suppress(OSError), io.FileIO(identity, "x") as file:
        file.write(_GIT_IDENTITY)


def set_limits(limits: dict[str, int]) -> None:
    for name, wanted in limits.items():
        which = getattr(resource, name)
        _, hard = resource.getrlimit(which)
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(which, (limit, limit))


def main() -> NoReturn:
    """Serve in a process that is already confined, as under `sandbox-exec`."""
    setup = json.load(sys.stdin)
    set_limits(setup["rlimits"])
    Kernel.install(setup["functions"]).serve(setup["channel"])
