"""Counts failures toward their cases, and says when a case is due."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import orjson

from wakeful.database import Queryable
from wakeful.journal.following import Stretch
from wakeful.notices import raise_notice, withdraw_notice
from wakeful.sections.repair import RepairSettings
from wakeful_maintenance import faults, queries
from wakeful_maintenance.failures import Failure
from wakeful_maintenance.means import Means
from wakeful_maintenance.patterns import Pattern
from wakeful_maintenance.signals import Finding, overruled_kinds
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.maintenance.v1 import case_pb2 as pb

NEVER_REPAIRED = (pb.CASE_KIND_TURN, pb.CASE_KIND_FAULT)
# The outcomes in which someone chose to keep the behavior as it is.
LEFT_ALONE = (pb.OUTCOME_UNCHANGED, pb.OUTCOME_DENIED)

_SQL = queries("cases")
_MOST_OPEN = 20
_EVERY_ID = 2**63 - 1
# A fault that has not been seen to end is told of again only after this long without it.
_QUIET = timedelta(days=1)


@dataclass(frozen=True)
class OpenFailure:
    id: int
    failure: Failure
    event: Event
    private: bool


def threshold(kind: int, settings: RepairSettings) -> int:
    match kind:
        case pb.CASE_KIND_HOOK | pb.CASE_KIND_SKILL:
            return settings.code_failures
        case pb.CASE_KIND_IGNORED | pb.CASE_KIND_DEMOTED:
            return settings.ignored_messages
        case pb.CASE_KIND_CELL | pb.CASE_KIND_TURN:
            return settings.failing_turns
    return 1


async def open_failures(database: Queryable, case_id: int) -> list[OpenFailure]:
    """The latest that nothing has answered yet, newest first."""
    rows = await database.fetch(_SQL.open_failures, case_id, _MOST_OPEN)
    return [
        OpenFailure(
            row["id"], Failure.from_row(row), Event.FromString(row["payload"]), row["private"]
        )
        for row in rows
    ]


@dataclass(frozen=True)
class Cases:
    """The writes of one transaction from `Means.alone`."""

    means: Means
    transaction: Queryable

    async def find_or_open(self, pattern: Pattern, time: datetime) -> int:
        # An upsert would use up a number each time.
        rows = await self.transaction.fetch(_SQL.touch, pattern.fingerprint, time)
        if not rows:
            about = pattern.fingerprint, pattern.kind, pattern.title
            rows = await self.transaction.fetch(_SQL.open, *about, time)
            self.means.count("opened")
        return int(rows[0]["id"])

    async def count(self, findings: Sequence[Finding]) -> list[int]:
        """Returns their cases."""
        alike = defaultdict(list)
        for finding in findings:
            alike[finding.pattern].append(finding.failure)
        return [await self._add(pattern, failures) for pattern, failures in alike.items()]

    async def _add(self, pattern: Pattern, failures: list[Failure]) -> int:
        case_id = await self.find_or_open(pattern, max(one.time for one in failures))
        await self.transaction.fetch(_SQL.add_failures, case_id, orjson.dumps(failures).decode())
        if pattern.kind == pb.CASE_KIND_FLAG:  # The operator's word waits out no back-off.
            await self.pause(case_id, timedelta())
        due, paused = await self.reconsider(case_id)
        if due and pattern.kind in NEVER_REPAIRED:
            if pattern.advice and not paused:
                await self._tell(case_id, pattern, failures[-1])
            await self.close(case_id)
            await self.pause(case_id, _QUIET)
        return case_id

    async def _tell(self, case_id: int, pattern: Pattern, latest: Failure) -> None:
        text = f"{pattern.title}. {pattern.advice} See `wakeful cases show {case_id}`."
        # Its inputs are in the inbox, which alerts the operator's DM by itself.
        alerted = faults.ends_turns(pattern)
        await raise_notice(
            self.transaction,
            text,
            subject=f"case {case_id}",
            session=latest.session,
            input_id=latest.input_id,
            alerted=alerted,
        )

    async def recover(self, stretches: Sequence[Stretch]) -> None:
        """Withdraw the notices of the outages that these events show to be over."""
        for case_id, fingerprint, last_seen in await self.transaction.fetch(
            _SQL.told_of, list(faults.ENDED_BY)
        ):
            events = (event for stretch in stretches for event in stretch.events)
            ends = filter(faults.ENDED_BY[fingerprint], events)
            if any(event.time.ToDatetime(UTC) > last_seen for event in ends):
                await self.transaction.fetch(_SQL.recover, case_id)
                await withdraw_notice(self.transaction, f"case {case_id}")

    async def overrule(self, flags: Mapping[str, str]) -> None:
        """Forget the failures that these flags, or their withdrawal, have made void."""
        for input_id, expected in flags.items():
            kinds = overruled_kinds(expected)
            for (case_id,) in await self.transaction.fetch(_SQL.overrule, input_id, kinds):
                await self.reconsider(case_id)

    async def reconsider(self, case_id: int) -> tuple[bool, bool]:
        """Returns whether it is due, and whether it is paused."""
        thresholds = [threshold(kind, self.means.settings) for kind in pb.CaseKind.values()[1:]]
        await self.transaction.fetch(_SQL.close_old, case_id, self.means.window)
        ((due, paused),) = await self.transaction.fetch(_SQL.reconsider, case_id, thresholds)
        return due, paused

    async def close(self, case_id: int, up_to: int = _EVERY_ID, but: Sequence[int] = ()) -> None:
        """Its failures have been answered."""
        await self.transaction.fetch(_SQL.close, case_id, up_to, but)
        await self.reconsider(case_id)

    async def reopen(self, case_id: int) -> None:
        """What answered its failures has been undone."""
        await self.transaction.fetch(_SQL.reopen, case_id, self.means.window)
        await self.reconsider(case_id)

    async def pause(self, case_id: int, length: timedelta) -> None:
        await self.transaction.fetch(_SQL.pause, case_id, length)

    async def back_off(self, case_id: int) -> datetime:
        """Returns when the next repair may start."""
        first = timedelta(seconds=self.means.settings.backoff_seconds)
        until: datetime = (await self.transaction.fetch(_SQL.back_off, case_id, first))[0][0]
        return until
