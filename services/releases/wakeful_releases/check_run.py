"""One run of a release's checks: what its kernel reported, and what the host makes of that."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from wakeful.sandbox import CellEnded, CellResult
from wakeful_protos.journal.v1.attention_pb2 import Attention
from wakeful_protos.releases.v1.release_pb2 import CheckResult
from wakeful_protos.releases.v1.releases_pb2 import HookEvent
from wakeful_releases.decisions import decision_of
from wakeful_releases.hook import EVENT_FIELDS
from wakeful_releases.kernels import output_of

WHOLE_RUN = "checks"

MAX_CHECKS = 2000
MAX_HOOK_CALLS = 10_000
_MAX_REPORTED_BYTES = 32 << 20
_LONGEST_NAME = 300
_LONGEST_DETAIL = 2000
_PROBLEMS = {
    "skipped": "It was skipped, which does not count as passing.",
    "xfail": "It is marked xfail, which does not count as passing.",
}


class Call(NamedTuple):
    """An event that a check gave the hook, and the decision that it got."""

    event: HookEvent
    decision: Attention
    check: str


class CheckRun:
    """A check has passed only if it was reported to, and nothing else was reported of it."""

    def __init__(self, expected: list[str]) -> None:
        self.calls: list[Call] = []
        self.ran_out_of_time = False
        self._running = ""
        self._expected = expected
        self._names: dict[str, None] = {}
        self._started: set[str] = set()
        self._passed: set[str] = set()
        self._problems: dict[str, str] = {}
        self._exit: int | None = None
        self._bytes = 0

    async def on_call(self, name: str, arguments: dict[str, Any]) -> None:
        self._take(arguments.get("what"))
        self._bytes += len(json.dumps(arguments))
        if (
            len(self._names) > MAX_CHECKS
            or len(self.calls) > MAX_HOOK_CALLS
            or self._bytes > _MAX_REPORTED_BYTES
        ):
            raise CellEnded

    def _take(self, report: object) -> None:
        match report:
            case {"collected": str(name)}:
                self._names[name] = None
            case {"check": str(name), "phase": phase, "outcome": str(outcome), "detail": str(why)}:
                self._names[name] = None
                self._started.add(name)
                self._running = name
                if outcome != "passed":
                    problem = _PROBLEMS.get(outcome, why[-_LONGEST_DETAIL:] or "It failed.")
                    self._problems.setdefault(name, problem)
                elif phase == "call":
                    self._passed.add(name)
            case {"event": dict(fields), "outcome": outcome}:
                if event := _event(fields):
                    self.calls.append(Call(event, decision_of(outcome), self._running))
            case {"exit": int(code)}:
                self._exit = code

    @property
    def passed(self) -> list[str]:
        return [name for name in self._names if name in self._passed and not self.failed(name)]

    def failed(self, name: str) -> bool:
        """Whether it failed, never ended or could not be imported. One that never began has not."""
        unfinished = name in self._started and name not in self._passed
        return unfinished or name in self._problems or name.partition("::")[0] in self._problems

    def results(self, cell: CellResult) -> list[CheckResult]:
        if cell.status == "ended":
            limits = (
                f"{MAX_CHECKS:,} checks, {MAX_HOOK_CALLS:,} calls of the hook or 32 MiB of events"
            )
            return [failed(WHOLE_RUN, f"The checks went past a limit: {limits}.")]
        results = [*map(self._result, self._names), *self._missing()]
        if cell.status != "ok" or self._exit is None:
            results.append(failed(WHOLE_RUN, f"They did not finish. {output_of(cell)}"))
        elif self._exit and all(result.passed for result in results):
            results.append(failed(WHOLE_RUN, f"pytest exited with code {self._exit}."))
        return results

    def _result(self, name: str) -> CheckResult:
        if name in self._problems:
            return failed(name, self._problems[name])
        if name in self._passed:
            return CheckResult(name=name[:_LONGEST_NAME], passed=True)
        return failed(name, "It did not finish." if name in self._started else "It did not run.")

    def _missing(self) -> Iterator[CheckResult]:
        reported = {name.partition("[")[0] for name in self._names}
        for name, count in Counter(self._expected).items():
            if count > 1:
                yield failed(name, "It is defined twice, so only the second would run.")
            elif name not in reported and name.partition("::")[0] not in self._problems:
                yield failed(name, "It did not run.")


def failed(name: str, detail: str) -> CheckResult:
    return CheckResult(name=name[:_LONGEST_NAME], detail=detail.strip())


def _event(fields: dict[str, Any]) -> HookEvent | None:
    """None for one that no real message could be."""
    blank = HookEvent()
    if all(type(fields.get(name)) is type(getattr(blank, name)) for name in EVENT_FIELDS):
        return HookEvent(**{name: fields[name] for name in EVENT_FIELDS})
    return None
