"""The kernel: takes cells from the host, one at a time, for as long as the channel is open."""

import builtins
import contextlib
import io
import json
import mmap
import os
import resource
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from wakeful_runtime.channel import CallRefused, Cell, Channel, current_cell
from wakeful_runtime.functions import HostFunctions
from wakeful_runtime.interpreter import Interpreter, describe
from wakeful_runtime.interrupts import interrupts
from wakeful_runtime.wire import OUT_OF_MEMORY_EXIT

_WORKING_MEMORY = 32 << 20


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
        self._output = _open_output()

    def serve(self, descriptor: int) -> NoReturn:
        _settle_in_workspace()
        interrupts.listen()
        channel = self._functions.channel = Channel(descriptor)
        if library := channel.library():
            sys.path[:0] = library
            os.environ["PYTHONPATH"] = os.pathsep.join(library)
        try:
            while True:
                cell = channel.next_cell()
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
        if self._output.closed:
            self._output = _open_output()
        try:
            try:
                self._evaluate(cell)
            finally:
                interrupts.allowed = False
                for coroutine in cell.unawaited.values():
                    coroutine.close()
        except BaseException as error:
            if cell.halted:
                sys.settrace(None)
                self._output = _open_output()  # It may have stopped with its output redirected.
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
            self._write(f"{value!r}\n")

    def _report(self, error: BaseException) -> str:
        exhausted = isinstance(error, MemoryError)
        if exhausted:
            _require_working_memory()
        self._write(describe(error))
        return "MemoryError" if exhausted else type(error).__name__

    def _write(self, text: str) -> None:
        # The cell may have closed its own output.
        with contextlib.suppress(OSError, ValueError):
            self._output.write(text)


def _open_output() -> io.TextIOWrapper:
    """Unbuffered, so that a cell's text keeps its place among its subprocesses'."""
    raw = io.FileIO(1, "w", closefd=False)
    output = sys.stdout = sys.stderr = io.TextIOWrapper(raw, "utf-8", "replace", write_through=True)
    return output


def _require_working_memory() -> None:
    """Give up a kernel whose variables leave no room for another cell."""
    try:
        mmap.mmap(-1, _WORKING_MEMORY, flags=mmap.MAP_PRIVATE).close()
    except OSError:
        raise MemoryError from None


def _settle_in_workspace() -> None:
    workspace = Path.cwd()
    sys.path.append(str(workspace))
    for variable, name in (("HOME", ".home"), ("TMPDIR", ".tmp")):
        os.environ[variable] = str(workspace / name)
        with contextlib.suppress(OSError):
            (workspace / name).mkdir()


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
