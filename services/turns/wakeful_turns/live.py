"""The live drivers: the real clock, model and kernel."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from opentelemetry.trace import Span, SpanKind
from opentelemetry.util.types import AttributeValue

from wakeful.journal.events import now_micros
from wakeful.sandbox import CellResult, Kernel, Sandbox, SandboxUnavailable
from wakeful.settings import ModelSettings, Settings
from wakeful.telemetry import SESSION, mark_failed
from wakeful_protos.journal.v1 import event_pb2 as pb
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_turns.calls import CALLS, CellScope
from wakeful_turns.loop.cells import TOOL, Cell, finished
from wakeful_turns.loop.decide import Request
from wakeful_turns.loop.drivers import Speak
from wakeful_turns.loop.rules import Rules
from wakeful_turns.model import ChatModel
from wakeful_turns.progress import Followers
from wakeful_turns.spans import OPERATION, TurnSpans

_PROVIDER_NAMES = {
    "api.deepseek.com": "deepseek",
    "generativelanguage.googleapis.com": "gcp.gemini",
}


def provider_name(route: ModelSettings) -> str:
    """For spans. The conventions name any other compatible server after the API it speaks."""
    return _PROVIDER_NAMES.get(urlsplit(route.base_url).hostname or "", "openai")


class WallClock:
    def now(self, seq: int) -> int:
        return now_micros()

    async def sleep(self, until_micros: int) -> None:
        await asyncio.sleep((until_micros - now_micros()) / 10**6)


class LiveModel:
    def __init__(
        self,
        model: ChatModel,
        route: ModelSettings,
        session: str,
        followers: Followers,
        spans: TurnSpans,
    ) -> None:
        self._model = model
        self._spans = spans
        self._session = session
        self._publish = partial(followers.publish, session)
        self.describe_as(route)

    def describe_as(self, route: ModelSettings) -> None:
        self._span_name = f"chat {route.name}"
        self._attributes: dict[str, AttributeValue] = {
            OPERATION: "chat",
            SESSION: self._session,
            "gen_ai.provider.name": provider_name(route),
            "gen_ai.request.model": route.name,
            "server.address": urlsplit(route.base_url).hostname or "",
        }

    async def answer(self, request: Request) -> Event:
        with self._spans.child(self._span_name, self._attributes, kind=SpanKind.CLIENT) as span:
            event = await self._model.complete(request.prompt, partial(self._publish, request.seq))
            if event.HasField("model_failed"):
                event.model_failed.jitter = random.randrange(1000)
                mark_failed(span, event.model_failed.reason)
                return event
            usage = event.model_responded.usage
            span.set_attributes(
                {
                    "gen_ai.response.model": event.diagnostics.response_model,
                    "gen_ai.usage.input_tokens": usage.input_tokens,
                    "gen_ai.usage.output_tokens": usage.output_tokens,
                    "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
                }
            )
            return event


class LiveKernel:
    """A session's kernel, opened when a cell first needs it."""

    def __init__(
        self,
        sandbox: Sandbox,
        workspace: Path,
        settings: Settings,
        rules: Rules,
        spans: TurnSpans,
        read_input: Callable[[str], Awaitable[str]],
    ) -> None:
        self._sandbox = sandbox
        self._workspace = workspace
        self._settings = settings
        self._rules = rules
        self._spans = spans
        self._read_input = read_input
        self._kernel: Kernel | None = None
        self._reset_seq = 0

    @property
    def alive(self) -> bool:
        return self._kernel is not None and self._kernel.alive

    async def honour_reset(self, reset_seq: int) -> None:
        if reset_seq != self._reset_seq:
            await self.close()
            self._reset_seq = reset_seq

    async def close(self) -> None:
        kernel, self._kernel = self._kernel, None
        if kernel:
            await kernel.close()

    async def run(self, cell: Cell, speak: Speak) -> Event:
        attributes: dict[str, AttributeValue] = {
            OPERATION: "execute_tool",
            "gen_ai.tool.name": TOOL,
            "gen_ai.tool.call.id": cell.call_id,
        }
        with self._spans.child(f"execute_tool {TOOL}", attributes) as span:
            try:
                event = await self._run(cell, speak, span)
            except SandboxUnavailable as error:
                text = self._rules.text("result.no_kernel", cause=error)
                event = finished(pb.CELL_STATUS_DIED, text, kernel_lost=True)
            if event.cell_finished.status != pb.CELL_STATUS_OK:
                mark_failed(span, pb.CellStatus.Name(event.cell_finished.status))
            return event

    async def _run(self, cell: Cell, speak: Speak, span: Span) -> Event:
        started = time.monotonic()
        await self.honour_reset(cell.reset_seq)
        if not (self._kernel and self._kernel.alive):
            self._kernel = await self._sandbox.open_kernel(self._workspace)
        scope = CellScope(lambda text: speak(self._settings.redact(text)), self._read_input)

        async def on_call(name: str, arguments: dict[str, Any]) -> Any:
            call = CALLS[name]
            with self._spans.child(name, {"wakeful.effect.class": call.effect}, parent=span):
                return await call(scope, arguments)

        seconds = self._settings.turns.cell_seconds
        result = await self._kernel.run(cell.code, seconds=seconds, on_call=on_call)
        event = self._report(cell, scope, result)
        event.diagnostics.duration_ms = round((time.monotonic() - started) * 1000)
        return event

    def _report(self, cell: Cell, scope: CellScope, result: CellResult) -> Event:
        rules, redact = self._rules, self._settings.redact
        output = redact(result.output)
        shown = rules.shorten(output, cell.output_tokens, "shortened.output")
        lines = [shown.rstrip(), rules.text("result.sent", count=scope.sent) if scope.sent else ""]
        event = finished(
            pb.CellStatus.Value(f"CELL_STATUS_{result.status.upper()}"),
            "\n".join(filter(None, lines)) or rules.text("result.empty"),
            kernel_lost=result.kernel_lost,
        )
        event.cell_finished.error_type = redact(result.error_type)
        event.cell_finished.waits = scope.waits and result.status == "ok"
        if shown is not output:
            event.diagnostics.raw = output
        return event
