"""Tries a candidate: its own checks in one process, and its hook alone in others."""

import asyncio
import math
from collections.abc import Sequence

from wakeful.behavior.vocabulary import OWN_SOURCES, name_of
from wakeful.text import first_line
from wakeful_protos.journal.v1.attention_pb2 import Attention
from wakeful_protos.releases.v1.release_pb2 import CheckResult, Receipt, Release
from wakeful_protos.releases.v1.releases_pb2 import HookEvent
from wakeful_releases.check_run import WHOLE_RUN, CheckRun, failed
from wakeful_releases.expected import check_files, expected_checks, misnamed
from wakeful_releases.kernels import Kernels, needing_sandbox
from wakeful_releases.trying import try_hook

CHECK_SECONDS = 60

PROBE = "the hook decides ordinary messages"
REPLAY = "the hook decides the same outside the checks"

_AT_ONCE = 2
_CELL = """
import pytest
from wakeful_runtime import checking
checking.run(pytest.main, host, {root!r}, {files!r})
"""
PROBES = [
    HookEvent(
        source=source,
        text="Good morning.",
        addressed=not source.endswith(".ambient"),
        session="probe",
        sender="probe",
        author="Probe",
    )
    for source in OWN_SOURCES
]


class Checker:
    def __init__(self, kernels: Kernels) -> None:
        self._kernels = kernels
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def check(self, release: Release) -> Receipt:
        with needing_sandbox("The checks"):
            receipt, _ = await self.examine(release)
        return receipt

    async def examine(self, release: Release) -> tuple[Receipt, CheckRun]:
        """Raises `SandboxUnavailable`."""
        results, run = await self._obstacles(release), CheckRun([])
        if not results:
            results, run = await self.run(release)
            results += [CheckResult(name=PROBE, passed=True), await self._replay(release, run)]
        passed = all(result.passed for result in results)
        receipt = Receipt(release_id=release.id, passed=passed, results=results)
        receipt.time.GetCurrentTime()
        return receipt, run

    async def run(
        self, release: Release, seconds: float = math.inf
    ) -> tuple[list[CheckResult], CheckRun]:
        """The checks alone. Raises `SandboxUnavailable`."""
        run = CheckRun(await asyncio.to_thread(expected_checks, release))
        files = [file.path for file in check_files(release)]
        async with self._slots, self._kernels.open(release) as opened:
            code = _CELL.format(root=str(opened.folder), files=files)
            seconds = min(seconds, CHECK_SECONDS)
            cell = await opened.kernel.run(code, seconds=seconds, on_call=run.on_call)
        results, run.ran_out_of_time = run.results(cell), cell.status == "timeout"
        for result in results:
            result.detail = opened.relative(result.detail)
        return results, run

    async def _obstacles(self, release: Release) -> list[CheckResult]:
        """Why there is no point in running the checks."""
        if fixes := await asyncio.to_thread(misnamed, release):
            return [failed(path, fix) for path, fix in fixes.items()]
        if not check_files(release):
            return [failed(WHOLE_RUN, "There are none. Add a test function to checks/test_*.py.")]
        for event, decision in zip(PROBES, await self._decide(release, PROBES), strict=True):
            if decision.HasField("fault"):
                why = decision.fault.detail
                return [failed(PROBE, f"It gave no decision on {_shown(event)}.\n{why}")]
        return []

    async def _replay(self, release: Release, run: CheckRun) -> CheckResult:
        decisions = await self._decide(release, [call.event for call in run.calls])
        for (event, under_checks, _), alone in zip(run.calls, decisions, strict=True):
            if alone.heed != under_checks.heed:
                return failed(
                    REPLAY,
                    f"On {_shown(event)} it gave `{name_of(under_checks)}` under the checks, and "
                    f"`{name_of(alone)}` alone.\n{alone.fault.detail}",
                )
        return CheckResult(name=REPLAY, passed=True)

    async def _decide(self, release: Release, events: Sequence[HookEvent]) -> list[Attention]:
        async with self._slots:
            return await try_hook(self._kernels, release, events)


def _shown(event: HookEvent) -> str:
    return f"Event(source={first_line(event.source, 60)!r}, text={first_line(event.text, 60)!r})"
