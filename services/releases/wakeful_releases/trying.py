"""Runs any release on what has happened before. Nothing that it does reaches the world."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing
from typing import Any

from wakeful.behavior.symptoms import HUNG, RAISED, UNAVAILABLE, cells_traceback, symptom_of
from wakeful.sandbox import CallRefused, CellResult, SandboxUnavailable
from wakeful_protos.journal.v1.attention_pb2 import Attention
from wakeful_protos.journal.v1.event_pb2 import CELL_STATUS_TIMEOUT
from wakeful_protos.releases.v1 import gate_pb2 as pb
from wakeful_protos.releases.v1.release_pb2 import Release
from wakeful_protos.releases.v1.releases_pb2 import HookEvent
from wakeful_releases.hook import Hook
from wakeful_releases.kernels import Kernels
from wakeful_releases.recorded import RecordedCell

HOOK_SECONDS = 20
CELL_SECONDS = 5
MAX_INPUTS = 500
MAX_CELLS = 5

_STAND_INS = "from wakeful_runtime import hooking\nhooking.mute()"
# What a cell raises here for want of its session's files, packages and calls to the world.
_LACKS = ("NameError", "FileNotFoundError", "ModuleNotFoundError")


async def try_hook(
    kernels: Kernels, release: Release, events: Sequence[HookEvent]
) -> list[Attention]:
    """In a new process, which sees no check. Raises `SandboxUnavailable`."""
    async with aclosing(Hook(kernels, release)) as hook:
        decisions = await hook.decide(events, time.monotonic() + HOOK_SECONDS)
    for decision in decisions:
        if decision.fault.kind == UNAVAILABLE:  # That is no fault of the release's.
            raise SandboxUnavailable(decision.fault.detail)
    return decisions


async def try_cell(kernels: Kernels, release: Release, cell: RecordedCell) -> pb.CellTrial:
    """Raises `SandboxUnavailable`."""
    async with kernels.open(release) as opened:
        deadline = time.monotonic() + CELL_SECONDS
        for code in (_STAND_INS, *cell.preamble):
            if opened.kernel.alive and (left := deadline - time.monotonic()) > 0:
                await opened.kernel.run(code, seconds=left, on_call=_refuse)
        if not opened.kernel.alive:
            return pb.CellTrial(cell=cell.id)
        result = await opened.kernel.run(cell.code, seconds=CELL_SECONDS, on_call=_refuse)
    if result.status == "ok":
        return pb.CellTrial(cell=cell.id, outcome=pb.CELL_OUTCOME_PASSED)
    kind = HUNG if result.status == "timeout" else RAISED
    traceback = cells_traceback(result.output)
    symptom = await asyncio.to_thread(symptom_of, kind, result.error_type, traceback, release)
    if not symptom.frames or _is_due_to_the_trial(result, cell):
        return pb.CellTrial(cell=cell.id)
    return pb.CellTrial(cell=cell.id, outcome=pb.CELL_OUTCOME_FAILED, symptom=symptom)


def _is_due_to_the_trial(result: CellResult, cell: RecordedCell) -> bool:
    if result.status == "timeout":
        return cell.result.status != CELL_STATUS_TIMEOUT
    raised = result.output.strip().rpartition("\n")[2]
    return result.error_type in _LACKS and raised not in cell.result.text


async def _refuse(name: str, arguments: dict[str, Any]) -> None:
    raise CallRefused("A stored cell has no host.")
