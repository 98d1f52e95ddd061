"""What a check reports, and how that is shown."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum

from wakeful_cli import terminal


class Verdict(StrEnum):
    OK = "ok"
    # Worth knowing, and no fault.
    NOTE = "note"
    FAULT = "fault"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    # For a fault, this includes the fix.
    detail: str


def ok(detail: str) -> Finding:
    return Finding(Verdict.OK, detail)


def note(detail: str) -> Finding:
    return Finding(Verdict.NOTE, detail)


def fault(detail: str) -> Finding:
    return Finding(Verdict.FAULT, detail)


def show(report: Sequence[tuple[str, Finding]], as_json: bool) -> None:
    if as_json:
        checks = [{"check": check, **asdict(finding)} for check, finding in report]
        terminal.out(json.dumps({"checks": checks}))
        return
    for check, finding in report:
        verdict = "FAULT" if finding.verdict is Verdict.FAULT else finding.verdict
        terminal.out(f"{verdict:<5}  {check:<8}  {finding.detail}")
