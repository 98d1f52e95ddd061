"""Tries a candidate: its own checks in one process, and its hook alone in others."""

import asyncio
from collections.abc import Sequence

from wakeful.text import first_line
from wakeful_protos.journal.v1.attention_pb2 import Attention
from wakeful_protos.releases.v1.release_pb2 import CheckResult, Receipt, Release
from wakeful_protos.releases.v1.releases_pb2 import HookEvent
from wakeful_releases.check_run import WHOLE_RUN, CheckRun, failed
from wakeful_releases.decisions import name_of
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
_PROBES = [
    HookEvent(
        source=f"discord.{kind}",
        text="Good morning.",
        addressed=kind != "ambient",
        session="probe",
        sender="probe",
        author="Probe",
    )
    for kind in ("mention", "dm", "reply", "ambient")
]


class Checker:
    def __init__(self, kernels: Kernels) -> None:
        self._kernels = kernels
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def check(self, release: Release) -> Receipt:
        with needing_sandbox("The checks"):
            async with self._slots:
                results = await self._results(release)
        passed = all(result.passed for result in results)
        receipt = Receipt(release_id=release.id, passed=passed, results=results)
        receipt.time.GetCurrentTime()
        return receipt

    async def _results(self, release: Release) -> list[CheckResult]:
        if fixes := await asyncio.to_thread(misnamed, release):
            return [failed(path, fix) for path, fix in fixes.items()]
        expected = await asyncio.to_thread(expected_checks, release)
        if not expected:
            return [failed(WHOLE_RUN, "There are none. Add a test function to checks/test_*.py.")]
        probed = await self._probe(release)
        if not probed.passed:
            return [probed]
        run = CheckRun(expected)
        results = await self._run(release, run)
        return [*results, probed, await self._replay(release, run.calls)]

    async def _run(self, release: Release, run: CheckRun) -> list[CheckResult]:
        files = [file.path for file in check_files(release)]
        async with self._kernels.open(release) as opened:
            code = _CELL.format(root=str(opened.folder), files=files)
            cell = await opened.kernel.run(code, seconds=CHECK_SECONDS, on_call=run.on_call)
        results = run.results(cell)
        for result in results:
            result.detail = opened.relative(result.detail)
        return results

    async def _probe(self, release: Release) -> CheckResult:
        decisions = await try_hook(self._kernels, release, _PROBES)
        for event, decision in zip(_PROBES, decisions, strict=True):
            if decision.HasField("fault"):
                why = decision.fault.detail
                return failed(PROBE, f"It gave no decision on {_shown(event)}.\n{why}")
        return CheckResult(name=PROBE, passed=True)

    async def _replay(
        self, release: Release, calls: Sequence[tuple[HookEvent, Attention]]
    ) -> CheckResult:
        decisions = await try_hook(self._kernels, release, [event for event, _ in calls])
        for (event, under_checks), alone in zip(calls, decisions, strict=True):
            if alone.heed != under_checks.heed:
                return failed(
                    REPLAY,
                    f"On {_shown(event)} it gave `{name_of(under_checks)}` under the checks, and "
                    f"`{name_of(alone)}` alone.\n{alone.fault.detail}",
                )
        return CheckResult(name=REPLAY, passed=True)


def _shown(event: HookEvent) -> str:
    return f"Event(source={first_line(event.source, 60)!r}, text={first_line(event.text, 60)!r})"
