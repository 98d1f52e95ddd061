"""The host's end of one kernel. Every byte that comes from it is untrusted."""

import asyncio
import contextlib
import contextvars
import os
import secrets
import signal
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wakeful.sandbox import denials, endings
from wakeful.sandbox.channel import Channel
from wakeful.sandbox.endings import Ending
from wakeful.sandbox.launcher import Process
from wakeful.sandbox.output import Output
from wakeful.sandbox.terms import CallRefused, CellEnded, CellResult, HostFunction, Limits, Status
from wakeful_runtime import wire

OnCall = Callable[[str, dict[str, Any]], Awaitable[Any]]

_INTERRUPTS_BEFORE_KILL = 6
_SECONDS_BETWEEN_INTERRUPTS = 0.5
_ABANDONED = {"refused": endings.CANCELLED.sentence}


@dataclass
class _Cell:
    token: str
    on_call: OnCall
    context: contextvars.Context  # The caller's, in which its calls are made.
    timer: asyncio.TimerHandle
    # The name of what the cell raised ("" for nothing), or None if the kernel died.
    outcome: asyncio.Future[str | None]
    stopped: Ending | None = None  # Once set, the token is dead.
    call: asyncio.Task[None] | None = None
    refusal: str = ""  # Of a one-way call, which has no answer to carry it.


class Kernel:
    def __init__(
        self,
        process: Process,
        channel: Channel,
        output: int,
        limits: Limits,
        functions: Mapping[str, HostFunction],
        library: Sequence[str],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._process = process
        self._channel = channel
        self._output = Output(output, limits.output_bytes, lambda: self._stop(endings.FLOODED))
        self._limits = limits
        self._functions = functions
        self._cell: _Cell | None = None
        self._killed: Ending | None = None
        channel.on_data = self._advance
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
        context, outcome = contextvars.copy_context(), self._loop.create_future()
        cell = self._cell = _Cell(secrets.token_hex(16), on_call, context, timer, outcome)
        self._output.begin()
        try:
            self._send({"cell": cell.token, "code": code})
            self._advance()
            raised = await outcome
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

    def _advance(self) -> None:
        """Take the running cell's frames, until one is a call to wait for or none is left."""
        cell = self._cell
        while cell and not cell.call and not cell.outcome.done():
            frame = self._receive(cell)
            if frame is None:
                if self._process.ended.done():
                    cell.outcome.set_result(None)
                return
            if "call" not in frame:
                cell.outcome.set_result(frame["raised"])
            elif cell.stopped is endings.ENDED:
                self._reply(frame, {"ended": True})
            elif cell.stopped:
                self._reply(frame, {"refused": cell.stopped.sentence})
            else:
                answering = self._answer(cell, frame)
                cell.call = self._loop.create_task(answering, context=cell.context.copy())

    def _receive(self, cell: _Cell) -> wire.Frame | None:
        try:
            return None if self._killed else self._channel.take(cell.token, self._functions)
        except (ValueError, TypeError):
            self._kill(endings.GARBLED)
            return None

    async def _answer(self, cell: _Cell, frame: wire.Frame) -> None:
        try:
            answer = await self._call(cell, self._functions[frame["call"]], frame["arguments"])
            self._reply(frame, _ABANDONED if cell.outcome.done() else answer)
        except BaseException as error:
            self._reply(frame, _ABANDONED)
            if not cell.outcome.done():
                cell.outcome.set_exception(error)
        cell.call = None
        self._advance()

    async def _call(
        self, cell: _Cell, function: HostFunction, arguments: dict[str, Any]
    ) -> wire.Frame:
        try:
            return {"value": await cell.on_call(function.name, arguments)}
        except CellEnded:
            self._end_at_call(cell)
            return {"ended": True}
        except CallRefused as refusal:
            if not function.replies and not cell.stopped:
                cell.refusal = f"{function.name} was refused: {refusal}"
            return {"refused": str(refusal)}

    def _reply(self, call: wire.Frame, answer: wire.Frame) -> None:
        if self._functions[call["call"]].replies:
            self._send({"id": call["id"], **answer})

    def _send(self, frame: wire.Frame) -> None:
        if not self._channel.send(frame):
            self._kill(endings.GARBLED)

    async def _abandon(self, cell: _Cell) -> None:
        if not cell.outcome.done():
            cell.outcome.cancel()
        elif not cell.outcome.cancelled() and cell.outcome.exception() is None:
            return  # It ended just as it was cancelled.
        self._stop(endings.CANCELLED)
        while cell.call and not cell.call.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.shield(cell.call)
        cell.call, cell.outcome = None, self._loop.create_future()
        self._advance()
        try:
            await cell.outcome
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
        if cell.call is None:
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
        self._channel.close()
        self._output.close()
        self._advance()

    def _result(self, cell: _Cell, raised: str | None, output: str) -> CellResult:
        ending = cell.stopped
        if raised is None:
            ending = ending or self._killed or self._process.ended.result()
        elif raised == "MemoryError":
            ending = ending or endings.out_of_memory(self._limits)
        status: Status = ending.status if ending else "error" if raised else "ok"
        remarks = denials.notes(output) if output else []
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
