"""The host's end of one kernel. Every byte that comes from it is untrusted."""

import asyncio
import contextlib
import json
import os
import secrets
import signal
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wakeful.sandbox import denials, endings
from wakeful.sandbox.endings import Ending
from wakeful.sandbox.launcher import Process
from wakeful.sandbox.output import Output
from wakeful.sandbox.terms import CallRefused, CellEnded, CellResult, HostFunction, Limits, Status
from wakeful_runtime import wire

OnCall = Callable[[str, dict[str, Any]], Awaitable[Any]]

_INTERRUPTS_BEFORE_KILL = 6
_SECONDS_BETWEEN_INTERRUPTS = 0.5
_LONGEST_TYPE_NAME = 100


@dataclass
class _Cell:
    token: str
    on_call: OnCall
    timer: asyncio.TimerHandle
    stopped: Ending | None = None  # Once set, the token is dead.
    call: asyncio.Future[Any] | None = None
    refusal: str = ""  # Of a one-way call, which has no answer to carry it.


class Kernel:
    def __init__(
        self,
        process: Process,
        channel: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        output: int,
        limits: Limits,
        functions: Mapping[str, HostFunction],
        library: Sequence[str],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._process = process
        self._reader, self._writer = channel
        self._output = Output(output, limits.output_bytes, lambda: self._stop(endings.FLOODED))
        self._limits = limits
        self._functions = functions
        self._cell: _Cell | None = None
        self._killed: Ending | None = None
        process.ended.add_done_callback(self._release)
        self._send({"library": library})

    @property
    def alive(self) -> bool:
        return self._killed is None and not self._process.ended.done()

    async def run(self, code: str, *, seconds: float, on_call: OnCall) -> CellResult:
        """Run one cell, awaiting `on_call` for each of its host calls in turn.

        If this is cancelled, or `on_call` raises anything but CallRefused or CellEnded, the cell
        is stopped before the exception goes on. A call in flight is never cancelled, and is waited
        for.
        """
        if self._cell is not None:
            raise RuntimeError("this kernel is already running a cell")
        timer = self._loop.call_later(seconds, lambda: self._stop(endings.timed_out(seconds)))
        cell = self._cell = _Cell(secrets.token_hex(16), on_call, timer)
        self._output.begin()
        try:
            self._send({"cell": cell.token, "code": code})
            raised = await self._serve(cell)
        except BaseException:
            await self._abandon(cell)
            raise
        finally:
            cell.timer.cancel()
            self._cell = None
            output = self._output.end()
        return self._result(cell, raised, output)

    async def close(self) -> None:
        """End the kernel and everything it started."""
        self._kill(endings.CLOSED)
        await asyncio.shield(self._process.ended)

    async def _serve(self, cell: _Cell) -> str | None:
        """Return the name of what the cell raised ("" for nothing), or None if the kernel died."""
        while frame := await self._receive(cell):
            if "call" not in frame:
                return str(frame["raised"])
            await self._answer(cell, frame)
        # The channel closes a moment before the exit status is known.
        await asyncio.shield(self._process.ended)
        return None

    async def _receive(self, cell: _Cell) -> wire.Frame | None:
        try:
            line = await self._reader.readline()
            if line.endswith(b"\n") and self._killed is None:
                return _checked(json.loads(line), cell.token, self._functions)
        except ConnectionError:
            pass
        except (ValueError, TypeError, RecursionError):
            self._kill(endings.GARBLED)
        return None

    async def _answer(self, cell: _Cell, frame: wire.Frame) -> None:
        function = self._functions[frame["call"]]
        answer = {"id": frame["id"]}
        try:
            if cell.stopped is endings.ENDED:
                raise CellEnded
            if cell.stopped:
                raise CallRefused(cell.stopped.sentence)
            cell.call = asyncio.ensure_future(cell.on_call(function.name, frame["arguments"]))
            answer["value"] = await asyncio.shield(cell.call)
        except CellEnded:
            answer["ended"] = True
            self._end_at_call(cell)
        except CallRefused as refusal:
            answer["refused"] = str(refusal)
            if not function.replies and not cell.stopped:
                cell.refusal = f"{function.name} was refused: {refusal}"
        except BaseException:
            answer["refused"] = endings.CANCELLED.sentence
            raise
        finally:
            if function.replies:
                self._send(answer)

    def _send(self, frame: wire.Frame) -> None:
        if self._writer.is_closing():
            return
        if self._writer.transport.get_write_buffer_size() > wire.MAX_FRAME_BYTES:
            self._kill(endings.GARBLED)  # It makes calls and does not read the answers.
        else:
            self._writer.write(wire.encode(frame))

    async def _abandon(self, cell: _Cell) -> None:
        self._stop(endings.CANCELLED)
        while cell.call and not cell.call.done():
            with contextlib.suppress(asyncio.CancelledError, Exception):
                await asyncio.shield(cell.call)
        try:
            await self._serve(cell)
        except BaseException:
            self._kill(endings.CANCELLED)
            raise

    def _end_at_call(self, cell: _Cell) -> None:
        """The kernel stops the cell itself when it reads the answer. Interrupts are for if not."""
        if not cell.stopped:
            cell.timer.cancel()
            cell.timer = self._loop.call_later(
                _SECONDS_BETWEEN_INTERRUPTS,
                self._interrupt,
                cell,
                endings.ENDED,
                _INTERRUPTS_BEFORE_KILL,
            )
        cell.stopped = endings.ENDED

    def _stop(self, why: Ending) -> None:
        if self._cell and not self._cell.stopped:
            self._cell.stopped = why
            self._cell.timer.cancel()
            self._interrupt(self._cell, why, _INTERRUPTS_BEFORE_KILL)

    def _interrupt(self, cell: _Cell, why: Ending, tries: int) -> None:
        if not self.alive:
            return
        if tries == 0:
            self._kill(why)
            return
        # A kernel that waits for the host's answer is not being stubborn.
        if cell.call is None or cell.call.done():
            tries -= 1
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGINT)
        cell.timer = self._loop.call_later(
            _SECONDS_BETWEEN_INTERRUPTS, self._interrupt, cell, why, tries
        )

    def _kill(self, why: Ending) -> None:
        if self.alive:
            self._killed = why
            self._process.end()

    def _release(self, _: object) -> None:
        self._writer.transport.abort()
        self._output.close()

    def _result(self, cell: _Cell, raised: str | None, output: str) -> CellResult:
        ending = cell.stopped
        if raised is None:
            ending = ending or self._killed or self._process.ended.result()
        elif raised == "MemoryError":
            ending = ending or endings.out_of_memory(self._limits)
        status: Status = ending.status if ending else "error" if raised else "ok"
        remarks = denials.notes(output)
        if cell.refusal:
            remarks.append(wire.valid_text(cell.refusal))
        if ending and (ending is not endings.ENDED or raised is None):
            variables = (
                "Variables are gone; files remain." if raised is None else "Variables remain."
            )
            remarks.append(f"{ending.sentence} {variables}")
        if remarks:
            output = "\n".join([output.removesuffix("\n"), *remarks] if output else remarks)
        error_type = "" if cell.stopped else raised or ""
        return CellResult(status, output, error_type, kernel_lost=raised is None)


def _checked(frame: object, token: str, functions: Mapping[str, HostFunction]) -> wire.Frame:
    """Accept only what the runtime itself would send during this cell."""
    match frame:
        case {"cell": cell, "raised": str(raised)} if cell == token:
            return {"raised": wire.valid_text(raised[:_LONGEST_TYPE_NAME])}
        case {"cell": cell, "id": int(number), "call": str(name), "arguments": dict(arguments)} if (
            cell == token and name in functions
        ):
            return {"id": number, "call": name, "arguments": wire.plain(arguments)}
    raise ValueError("not a frame of this cell")
