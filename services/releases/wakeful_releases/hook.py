"""One release's attention hook, kept warm in a kernel of its own."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, fields
from typing import Any

from wakeful.behavior.symptoms import HUNG, RAISED, SKIPPED, UNAVAILABLE
from wakeful.sandbox import CellResult, SandboxUnavailable
from wakeful_protos.journal.v1.attention_pb2 import Attention
from wakeful_protos.releases.v1.release_pb2 import Release
from wakeful_protos.releases.v1.releases_pb2 import HookEvent
from wakeful_releases.decisions import decision_of, fault
from wakeful_releases.kernels import Kernels, ReleaseKernel, output_of
from wakeful_runtime import Event

EVENT_SECONDS = 1.5
IMPORT_SECONDS = 5

EVENT_FIELDS = [each.name for each in fields(Event)]

_CELL = "from wakeful_runtime import hooking\nawait hooking.serve(host)"
_TICK_SECONDS = 0.1
_STACK_FRAME = re.compile(r'^(  File ".*/release/(?:hooks|skills)/.*", line \d+) in (.*)', re.M)
_MOST_FRAMES = 10
# Of the events that a kernel holds at once.
_MOST_BYTES = 2 << 20


@dataclass
class _Batch:
    events: Sequence[HookEvent]
    # By the monotonic clock.
    deadline: float
    decisions: list[Attention] = field(default_factory=list)
    # How many events will have been decided when the running cell is done. 0 during the import.
    given: int = 0
    # What the running cell reported before it was given any event.
    import_fault: Attention | None = None

    @property
    def done(self) -> bool:
        return len(self.decisions) == len(self.events)

    @property
    def late(self) -> bool:
        return time.monotonic() >= self.deadline

    def fail_rest(self, failure: Attention) -> None:
        self.decisions += [failure] * (len(self.events) - len(self.decisions))

    async def on_call(self, name: str, arguments: dict[str, Any]) -> object:
        if name == "host.events":
            return self._next_events()
        if not self.given:
            reported = decision_of(arguments.get("what"))
            self.import_fault = reported if reported.HasField("fault") else None
        elif len(self.decisions) < self.given:
            self.decisions.append(decision_of(arguments.get("what")))
        return None

    def _next_events(self) -> list[dict[str, object]]:
        chosen, size = [], 0
        for event in self.events[len(self.decisions) :]:
            chosen.append({name: getattr(event, name) for name in EVENT_FIELDS})
            if (size := size + event.ByteSize()) >= _MOST_BYTES:
                break
        self.given = len(self.decisions) + len(chosen)
        return chosen


class Hook:
    """For one caller at a time."""

    def __init__(self, kernels: Kernels, release: Release) -> None:
        self.release = release
        self._kernels = kernels
        self._stack = AsyncExitStack()
        self._warm: ReleaseKernel | None = None

    async def decide(self, events: Sequence[HookEvent], deadline: float) -> list[Attention]:
        """One for each event. After a hang or a crash, the next event gets a new process."""
        batch = _Batch(events, deadline)
        try:
            while not batch.done and not batch.late:
                await self._advance(batch)
        except SandboxUnavailable as error:
            batch.fail_rest(fault(UNAVAILABLE, str(error)))
        batch.fail_rest(fault(SKIPPED, "The hook took too long over the messages before this one."))
        return batch.decisions

    async def aclose(self) -> None:
        self._warm = None
        await self._stack.aclose()

    async def _advance(self, batch: _Batch) -> None:
        is_new = self._warm is None
        warm = self._warm = self._warm or await self._start()
        first, batch.given, batch.import_fault = len(batch.decisions), 0, None
        result, hung = await self._run(warm, batch)
        # An old process may have died while idle, which is no fault of these events.
        if not batch.given and is_new and not batch.late:
            batch.fail_rest(batch.import_fault or _failed_import(result, hung))
        elif len(batch.decisions) < batch.given and not batch.late:
            batch.decisions.append(_failed_event(result, hung))
        for decision in batch.decisions[first:]:
            if decision.HasField("fault"):
                decision.fault.detail = warm.relative(decision.fault.detail)
        if hung or result.status != "ok" or not batch.given:
            await self.aclose()

    async def _start(self) -> ReleaseKernel:
        return await self._stack.enter_async_context(self._kernels.open(self.release))

    async def _run(self, warm: ReleaseKernel, batch: _Batch) -> tuple[CellResult, bool]:
        """And whether it hung. Then it is killed outright, as a hook can swallow an interrupt."""
        seconds = batch.deadline - time.monotonic() + IMPORT_SECONDS
        cell = asyncio.create_task(warm.kernel.run(_CELL, seconds=seconds, on_call=batch.on_call))
        try:
            hung = not await _ends_in_time(cell, batch)
        finally:
            if not cell.done():
                await warm.kernel.close()
                await cell
        return cell.result(), hung


async def _ends_in_time(cell: asyncio.Task[CellResult], batch: _Batch) -> bool:
    """Time is counted in ticks, so that a stall of this process is not blamed on the hook."""
    seen, quiet = (0, len(batch.decisions)), 0.0
    while not batch.late and quiet < (EVENT_SECONDS if batch.given else IMPORT_SECONDS):
        await asyncio.wait([cell], timeout=_TICK_SECONDS)
        if cell.done():
            return True
        progress = batch.given, len(batch.decisions)
        seen, quiet = progress, quiet + _TICK_SECONDS if progress == seen else 0
    return False


def _failed_import(result: CellResult, hung: bool) -> Attention:
    if hung:
        return _hang(result, f"The hook took more than {IMPORT_SECONDS} seconds to be imported.")
    return fault(RAISED, output_of(result), result.error_type)


def _failed_event(result: CellResult, hung: bool) -> Attention:
    if hung:
        return _hang(result, f"The hook took more than {EVENT_SECONDS} seconds.")
    error_type = "MemoryError" if result.status == "out_of_memory" else result.error_type
    # What was printed before the last line may be of other sessions' messages.
    return fault(RAISED, output_of(result).rpartition("\n")[2], error_type)


def _hang(result: CellResult, sentence: str) -> Attention:
    """With the release's frames in the last stack that the process printed, as a traceback."""
    _, printed, stack = result.output.rpartition("Stack (most recent call first):\n")
    found = _STACK_FRAME.findall(stack if printed else "")[:_MOST_FRAMES]
    frames = [f"{place}, in {function}" for place, function in reversed(found)]
    heading = ["Traceback (most recent call last):"] if frames else []
    return fault(HUNG, "\n".join([*heading, *frames, sentence]))
