"""Asks the active release's hook about messages."""

import asyncio
import time
from collections.abc import Sequence

from wakeful.behavior.vocabulary import name_of
from wakeful.telemetry import INPUT_ID, SESSION, Span, Tracer
from wakeful_protos.journal.v1.attention_pb2 import Attention
from wakeful_protos.releases.v1.releases_pb2 import HookEvent
from wakeful_releases.hook import Hook
from wakeful_releases.kernels import Kernels
from wakeful_releases.store import Store

BATCH_SECONDS = 8


class Attendant:
    def __init__(self, store: Store, kernels: Kernels, tracer: Tracer) -> None:
        self._store = store
        self._kernels = kernels
        self._tracer = tracer
        self._hook: Hook | None = None
        self._turn = asyncio.Lock()

    async def attend(self, events: Sequence[HookEvent]) -> list[Attention]:
        # The wait for earlier batches counts, or a hook that hangs would build up a queue.
        deadline = time.monotonic() + BATCH_SECONDS
        started = time.time_ns()
        async with self._turn:
            hook = await self._active_hook()
            decisions = await hook.decide(events, deadline)
        for event, decision in zip(events, decisions, strict=True):
            decision.release_id = hook.release.id
            with self._tracer.start("attend", event.traceparent, {}) as span:
                span.started = started
                _describe(span, event, decision)
        return decisions

    async def close(self) -> None:
        if self._hook:
            await self._hook.aclose()

    async def _active_hook(self) -> Hook:
        release_id = (await self._store.active()).release_id
        if self._hook is None or self._hook.release.id != release_id:
            await self.close()
            self._hook = Hook(self._kernels, await self._store.release(release_id))
        return self._hook


def _describe(span: Span, event: HookEvent, decision: Attention) -> None:
    """Without the reason or the exception's name, in which a hook can quote the message."""
    span.attributes |= {
        SESSION: event.session,
        INPUT_ID: event.input_id,
        "wakeful.release.id": decision.release_id,
    }
    if decision.HasField("fault"):
        span.fail(decision.fault.kind)
    else:
        span.attributes["wakeful.attention"] = name_of(decision)
