"""The live driver for a session's kernel and its calls."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from wakeful.errors import WakefulError
from wakeful.sandbox import (
    CallRefused,
    CellEnded,
    CellResult,
    Kernel,
    SandboxUnavailable,
    write_file,
)
from wakeful.telemetry import Span
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.calls import HANDLERS, CellScope, Conversation
from wakeful_turns.effects import LiveEffects
from wakeful_turns.loop.attachments import path_of
from wakeful_turns.loop.cells import Cell, finished
from wakeful_turns.loop.drivers import Record
from wakeful_turns.loop.gate import Approved
from wakeful_turns.spans import TurnSpans
from wakeful_turns.tools.declaring import ToolError


class LiveKernel:
    """The kernel is opened when a cell first needs it."""

    def __init__(
        self,
        open_kernel: Callable[[Path, Path | None], Awaitable[Kernel]],
        skills: Callable[[], Path | None],
        first_workspace: Path,
        cell_seconds: float,
        conversation: Conversation,
        effects: LiveEffects,
        spans: TurnSpans,
    ) -> None:
        self._open_kernel = open_kernel
        self._skills = skills
        self._opened_with: Path | None = None
        self._first_workspace = first_workspace
        self._seconds = cell_seconds
        self._conversation = conversation
        self._effects = effects
        self._rules = effects.rules
        self._spans = spans
        self._kernel: Kernel | None = None
        self._reset_seq = 0

    def serves(self, skills: Path | None) -> bool:
        """A kernel can never reach more than it was opened with, so new skills need a new one."""
        return self._kernel is not None and self._kernel.alive and self._opened_with == skills

    async def honour_reset(self, reset_seq: int) -> None:
        if reset_seq != self._reset_seq:
            await self.close()
            self._effects.memory.clear()
            self._reset_seq = reset_seq

    async def close(self) -> None:
        kernel, self._kernel = self._kernel, None
        if kernel:
            await kernel.close()

    def turn_ended(self) -> None:
        self._effects.give_up()

    async def perform(self, approved: Approved) -> Event:
        effect = approved.effect
        with self._spans.child(effect.proposal.tool, {"wakeful.effect.key": effect.key}):
            return await self._effects.perform(approved, self._workspace(approved.workspace))

    async def run(self, cell: Cell, record: Record) -> Event:
        with self._spans.cell(cell.key, cell.call_id) as span:
            try:
                event = await self._run(cell, record, span)
            except SandboxUnavailable as error:
                text = self._rules.text("result.no_kernel", cause=error)
                event = finished(pb.CELL_STATUS_NO_KERNEL, text, kernel_lost=True)
            if event.cell_finished.status not in (pb.CELL_STATUS_OK, pb.CELL_STATUS_HELD):
                span.fail(pb.CellStatus.Name(event.cell_finished.status))
            return event

    def _workspace(self, name: str) -> Path:
        return self._first_workspace.with_name(name) if name else self._first_workspace

    async def _run(self, cell: Cell, record: Record, span: Span) -> Event:
        started = time.monotonic()
        workspace = self._workspace(cell.workspace)
        call = partial(self._effects.call, workspace=workspace, record=record)
        scope = CellScope(self._conversation, workspace, record, call)
        await self.honour_reset(cell.reset_seq)
        skills = self._skills()
        if not (self._kernel and self.serves(skills)):
            await self.close()
            self._kernel = await self._open_kernel(scope.workspace, skills)
            self._opened_with = skills
        for file in cell.files:
            # An input is shown again after each hold, and the model may have edited its files.
            if os.path.lexists(scope.workspace / path_of(file)):
                continue
            data = await self._conversation.load_file(file.sha256)
            # If the model has put something in the way, its own `open` will say so.
            with suppress(CallRefused):
                await asyncio.to_thread(write_file, scope.workspace, path_of(file), data)

        on_call = partial(self._answer, scope, span)
        result = await self._kernel.run(cell.code, seconds=self._seconds, on_call=on_call)
        event = await self._report(cell, scope, result)
        event.diagnostics.duration_ms = round((time.monotonic() - started) * 1000)
        return event

    async def _answer(self, scope: CellScope, span: Span, name: str, given: dict[str, Any]) -> Any:
        with self._spans.host_call(span, name):
            try:
                if name in HANDLERS:
                    return await HANDLERS[name](scope, given)
                return await scope.call(name, given)
            except (ToolError, WakefulError) as error:
                scope.wait_refused |= name == "runtime.wait"
                raise CallRefused(f"{name}: {error}") from None
            except CellEnded as ended:
                scope.ended = str(ended)
                raise

    async def _report(self, cell: Cell, scope: CellScope, result: CellResult) -> Event:
        rules, redact = self._rules, self._conversation.redact
        output = redact(result.output)
        shown = rules.shorten(output, cell.output_tokens, "shortened.output")
        if shown is not output:
            saved = await self._effects.save(scope.workspace, cell.key, output)
            shown = rules.shorten(output, cell.output_tokens, "output.shortened", saved=saved)
        sent = rules.text("result.sent", count=scope.sent) if scope.sent else ""
        status = "HELD" if scope.ended else result.status.upper()
        event = finished(
            pb.CellStatus.Value(f"CELL_STATUS_{status}"),
            "\n".join(filter(None, [shown.rstrip(), sent, scope.ended]))
            or rules.text("result.empty"),
            kernel_lost=result.kernel_lost,
        )
        event.cell_finished.error_type = redact(result.error_type)
        event.cell_finished.waits = scope.waits and not scope.wait_refused and status == "OK"
        if shown is not output:
            event.diagnostics.raw = output
        return event
