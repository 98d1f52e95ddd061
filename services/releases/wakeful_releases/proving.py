"""The gate's runs of the checks: no old one may break, and a new one must fail first."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from wakeful_protos.releases.v1.release_pb2 import CheckResult, Receipt, Release
from wakeful_protos.releases.v1.releases_pb2 import HookEvent
from wakeful_releases.changes import Changes, with_checks_of
from wakeful_releases.check_run import CheckRun
from wakeful_releases.checks import Checker
from wakeful_releases.expected import expected_checks

# A check of a hang never ends on the active release, so it gets little longer than it needs.
_LEAST_SECONDS = 4
_SLOWER = 2


@dataclass
class Proving:
    receipt: Receipt
    # The checks that keep the candidate from going live.
    broken: list[CheckResult]
    # The new checks that fail on the active release, and the events that those gave the hook.
    proof: list[str] = field(default_factory=list)
    witnesses: list[HookEvent] = field(default_factory=list)
    # Every event that any check gave the hook.
    events: list[HookEvent] = field(default_factory=list)


async def prove(checker: Checker, active: Release, candidate: Release, changes: Changes) -> Proving:
    started = time.monotonic()
    receipt, after = await checker.examine(candidate)
    seconds = max(_LEAST_SECONDS, _SLOWER * (time.monotonic() - started))
    if receipt.passed and not changes.hook and not changes.skills:
        return Proving(receipt, [])

    _, own = await checker.run(active)
    broken = _newly_failing(receipt.results, own)
    if not broken and not changes.old_checks:
        # Without the new files, which could patch what the old checks look at.
        alone, _ = await checker.run(with_checks_of(active, candidate))
        broken = _newly_failing(alone, own)
    if broken:
        return Proving(receipt, broken)

    old = set() if changes.old_checks else set(expected_checks(active))
    new = [name for name in after.passed if name.partition("[")[0] not in old]
    proof = await _failing(checker, with_checks_of(candidate, active), new, seconds)
    return Proving(
        receipt,
        [],
        proof,
        [call.event for call in after.calls if call.check in proof],
        [call.event for call in (*own.calls, *after.calls)],
    )


def _newly_failing(results: Iterable[CheckResult], on_active: CheckRun) -> list[CheckResult]:
    return [result for result in results if not result.passed and not on_active.failed(result.name)]


async def _failing(
    checker: Checker, release: Release, names: list[str], seconds: float
) -> list[str]:
    if not names:
        return []
    _, run = await checker.run(release, seconds)
    if run.ran_out_of_time and not any(map(run.failed, names)):  # The machine was busy.
        _, run = await checker.run(release)
    return list(filter(run.failed, names))
