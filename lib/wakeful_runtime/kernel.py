"""The kernel: takes cells from the host, one at a time, for as long as the channel is open."""

import builtins
import contextlib
import json
import mmap
import os
import resource
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from wakeful_runtime import streams
from wakeful_runtime.channel import CallRefused, Cell, Channel, current_cell
from wakeful_runtime.functions import HostFunctions
from wakeful_runtime.interpreter import Interpreter, describe
from wakeful_runtime.interrupts import interrupts
from wakeful_runtime.wire import OUT_OF_MEMORY_EXIT

_WORKING_MEMORY = 32 << 20
_FOLDERS = {"HOME": ".home", "TMPDIR": ".tmp"}
_GIT_IDENTITY = b"[user]\nname = Wakeful\nemail = wakeful@localhost\n"


class NotAwaited(Exception):
    """A host function was called without `await`."""

    __module__ = "builtins"


class Kernel:
    """Built in the template; each fork of it then serves one session."""

    def __init__(self, declarations: list[dict[str, Any]]) -> None:
        self._functions = HostFunctions(declarations)
        vars(builtins).update(self._functions.names(), CallRefused=CallRefused)
        # A real __main__, so that pickle and dataclasses find what cells define.
        main = sys.modules["__main__"] = ModuleType("__main__")
        self._interpreter = Interpreter(vars(main))

    def serve(self, descriptor: int) -> NoReturn:
        workspace = Path.cwd()
        sys.path.append(str(workspace))
        os.environ.update({name: str(workspace / folder) for name, folder in _FOLDERS.items()})
        interrupts.listen()
        channel = self._functions.channel = Channel(descriptor)
        if library := channel.library():
            sys.path[:0] = library
            os.environ["PYTHONPATH"] = os.pathsep.join(library)
        try:
            while True:
                cell = channel.next_cell()
                _furnish(workspace)
                raised = self._run(cell)
                if channel.forked:
                    os._exit(1 if raised else 0)
                channel.end_cell(cell, raised)
        except MemoryError:
            os._exit(OUT_OF_MEMORY_EXIT)
        finally:
            os._exit(1)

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
            _require_working_memory()
        streams.write(describe(error))
        return "MemoryError" if exhausted else type(error).__name__


def _require_working_memory() -> None:
    """Give up a kernel whose variables leave no room for another cell."""
    try:
        mmap.mmap(-1, _WORKING_MEMORY, flags=mmap.MAP_PRIVATE).close()
    except OSError:
        raise MemoryError from None


def _furnish(workspace: Path) -> None:
    """Before each cell, since tools such as `git clean` remove these."""
    for folder in _FOLDERS.values():
        with contextlib.suppress(OSError):
            (workspace / folder).mkdir()
    with contextlib.suppress(OSError), (workspace / ".home/.gitconfig").open("xb") as config:
        config.write(_GIT_IDENTITY)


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
    Kernel(setup["functions"]).serve(setup["channel"])
