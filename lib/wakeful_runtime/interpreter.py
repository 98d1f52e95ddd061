"""Runs one cell's source against the variables that earlier cells left."""

import ast
import asyncio
import contextlib
import dis
import inspect
import itertools
import linecache
import selectors
import traceback
from pathlib import Path
from types import CodeType
from typing import Any

from wakeful_runtime.halting import CELL_FILE_PREFIX, CellLoop, Halted, drive
from wakeful_runtime.interrupts import interrupts
from wakeful_runtime.wire import valid_text

_MACHINERY = (
    str(Path(__file__).parent),
    str(Path(asyncio.__file__).parent),
    ast.__file__,
    selectors.__file__,
)
_FRAMES_AT_EACH_END = 5
_REMEMBERED_SOURCES = 200
_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
_IMPORT = dis.opmap["IMPORT_NAME"]
_RUNS_TEXT = {"eval", "exec"}


class Interpreter:
    def __init__(self, variables: dict[str, Any]) -> None:
        self._variables = variables
        self._numbers = itertools.count(1)
        self._loop: CellLoop | None = None
        # Until some cell defines or brings in code, there is nothing to await but host calls.
        self._self_contained = True

    def run(self, source: str) -> object:
        """Return the value of the final expression, if the cell ends in one."""
        source = valid_text(source)
        parts = _compile(source, self._remember(source))
        self._self_contained = self._self_contained and all(map(_is_self_contained, parts))
        interrupts.allowed = True
        # Without a running loop `asyncio.run` works, so one runs only for cells that need it.
        if not _is_asynchronous(parts):
            return [eval(part, self._variables) for part in parts][-1]
        if self._self_contained:
            return drive(self._evaluate(parts))
        return self._run_on_loop(parts)

    def close_loop(self) -> None:
        loop, self._loop = self._loop, None
        if loop:
            loop.close()

    def _remember(self, source: str) -> str:
        """Return the file name under which tracebacks will find these lines."""
        number = next(self._numbers)
        name = f"{CELL_FILE_PREFIX}{number}>"
        lines = [f"{line}\n" for line in source.split("\n")]
        linecache.cache[name] = (len(source), None, lines, name)
        linecache.cache.pop(f"{CELL_FILE_PREFIX}{number - _REMEMBERED_SOURCES}>", None)
        return name

    def _run_on_loop(self, parts: list[CodeType]) -> object:
        loop = self._loop = self._loop or CellLoop()
        task = loop.create_task(self._evaluate(parts))
        try:
            return loop.run_until_complete(task)
        finally:
            # An interrupt that lands in the loop leaves the cell suspended. It must never resume.
            while not loop.halted and task.cancel():
                with contextlib.suppress(BaseException):
                    loop.run_until_complete(task)
            if loop.halted:
                self.close_loop()
                raise Halted
            if not task.cancelled():
                task.exception()  # Or asyncio would print it again in a later cell.

    async def _evaluate(self, parts: list[CodeType]) -> object:
        value = None
        for part in parts:
            value = eval(part, self._variables)
            if _awaits(part):
                value = await value
        return value


def _compile(source: str, name: str) -> list[CodeType]:
    """The statements, and then apart from them a final expression."""
    if "\n" not in source.strip():
        try:  # A lone expression needs no syntax tree, which costs more than the rest together.
            return [compile(source, name, "eval", _FLAGS)]
        except SyntaxError:
            pass
    module = ast.parse(source, name)
    if not module.body or not isinstance(last := module.body[-1], ast.Expr):
        return [compile(module, name, "exec", _FLAGS)]
    module.body.pop()
    final = ast.Expression(last.value)
    return [compile(module, name, "exec", _FLAGS), compile(final, name, "eval", _FLAGS)]


def _is_self_contained(part: CodeType) -> bool:
    return not (
        _IMPORT in part.co_code[::2]
        or CodeType in map(type, part.co_consts)
        or any(name in _RUNS_TEXT or name.startswith("__") for name in part.co_names)
    )


def _is_asynchronous(parts: list[CodeType]) -> bool:
    if any(map(_awaits, parts)):
        return True
    names = {name for part in parts for name in part.co_names}
    return "create_task" in names and "run_until_complete" not in names


def _awaits(part: CodeType) -> bool:
    return bool(part.co_flags & inspect.CO_COROUTINE)


def describe(error: BaseException) -> str:
    """A traceback without the kernel's own frames or the middle of a deep stack."""
    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link is not None:
        link.stack[:] = [each for each in link.stack if not each.filename.startswith(_MACHINERY)]
        del link.stack[_FRAMES_AT_EACH_END:-_FRAMES_AT_EACH_END]
        link = link.__cause__ or link.__context__
    return "".join(report.format())
