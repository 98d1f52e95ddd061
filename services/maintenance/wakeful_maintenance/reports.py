"""Cases as the operator reads them."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from wakeful.behavior import short_id
from wakeful.errors import NotFoundError
from wakeful.journal.reading import MAX_SEQ, parse_token
from wakeful_maintenance import queries
from wakeful_maintenance.cases import NEVER_REPAIRED, threshold
from wakeful_maintenance.failures import Failure, detail_of
from wakeful_maintenance.means import Means
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.maintenance.v1 import case_pb2 as pb
from wakeful_protos.maintenance.v1.maintenance_pb2 import ListCasesResponse

_SQL = queries("reports")
_SETTLED = {
    pb.OUTCOME_UNCHANGED: "Nothing should change",
    pb.OUTCOME_DENIED: "You denied its repair",
}
_PAGE_SIZE = 50
_LARGEST_PAGE = 200
_MOST_FAILURES = 50
_FEWEST_BARS = 12
_MOST_BARS = 48
_BAR_SECONDS = (5, 60, 600, 3600, 6 * 3600, 86_400, 7 * 86_400, 91 * 86_400)


async def page(means: Means, token: str, size: int) -> ListCasesResponse:
    (start,) = parse_token(token, MAX_SEQ) if token else (MAX_SEQ,)
    most = min(size, _LARGEST_PAGE) if size > 0 else _PAGE_SIZE
    found = await _cases(means, start, most + 1)
    following = str(found[most].id) if len(found) > most else ""
    return ListCasesResponse(cases=found[:most], next_page_token=following)


async def case(means: Means, case_id: int) -> pb.Case:
    for found in await _cases(means, case_id, 1):
        if found.id == case_id:
            return found
    raise NotFoundError(f"There is no case {case_id}.")


async def timeline(means: Means, case_id: int) -> pb.Timeline:
    found = await case(means, case_id)
    rows = await means.database.fetch(_SQL.failures, case_id, _MOST_FAILURES)
    failures = [
        as_message(Failure.from_row(row), Event.FromString(row["payload"]))
        for row in reversed(rows)
    ]
    ((first, now),) = await means.database.fetch(_SQL.span, case_id)
    fitting = (each for each in _BAR_SECONDS if (now - first).total_seconds() < each * _MOST_BARS)
    seconds = next(fitting, _BAR_SECONDS[-1])
    width, last = timedelta(seconds=seconds), now.timestamp() // seconds * seconds
    latest = datetime.fromtimestamp(last, UTC)
    counts = dict(await means.database.fetch(_SQL.bars, case_id, width, latest))
    count = max((latest - first) // width + 3, _FEWEST_BARS)
    starts = [latest - width * back for back in reversed(range(count))]
    bars = [pb.Bar(start_time=_stamp(start), failures=counts.get(start, 0)) for start in starts]
    return pb.Timeline(case=found, failures=failures, bars=bars, bar_seconds=seconds)


def as_message(failure: Failure, event: Event) -> pb.Failure:
    return pb.Failure(
        session=failure.session,
        seq=failure.seq,
        input_id=failure.input_id,
        release_id=failure.release_id,
        time=_stamp(failure.time),
        detail=detail_of(event),
    )


async def _cases(means: Means, start: int, most: int) -> list[pb.Case]:
    rows = await means.database.fetch(_SQL.cases, start, most, means.window)
    repairs = defaultdict(list)
    for repair in await means.database.fetch(_SQL.repairs, [row["id"] for row in rows]):
        repairs[repair["case_id"]].append(repair)
    return [
        pb.Case(
            id=row["id"],
            kind=row["kind"],
            title=row["title"],
            standing=_standing(means, row, repairs[row["id"]]),
            failure_count=row["failures"],
            session_count=row["sessions"],
            open_time=row["opened_at"],
            update_time=row["updated_at"],
            repairs=map(_repair, repairs[row["id"]]),
        )
        for row in rows
    ]


def _repair(row: Any) -> pb.Repair:
    same = ("id", "session", "input_id", "outcome", "account", "steps", "tokens", "cost_micro_usd")
    same_once_active = ("epoch", "release_id", "parent_id", "proof", "evidence", "failures_since")
    return pb.Repair(
        **{name: row[name] for name in (*same, *same_once_active)},
        note=row["note"],
        start_time=row["started_at"],
        end_time=row["ended_at"],
        activate_time=row["activated_at"],
        assessment=row["verdict"],
        assess_time=row["assessed_at"],
        missed=[] if row["verdict"] == pb.ASSESSMENT_ROLLED_BACK else row["unanswered"],
    )


def _standing(means: Means, case: Any, repairs: list[Any]) -> str:
    last = repairs[-1] if repairs else None
    needed = threshold(case["kind"], means.settings)
    if case["kind"] in NEVER_REPAIRED:
        return "No repair can mend this"
    if last and not last["outcome"]:
        return f"Its repair is held ({last['hold']})" if last["hold"] else "Being repaired"
    if case["open_occasions"] >= needed:
        if not means.settings.enabled and case["kind"] != pb.CASE_KIND_REQUEST:
            return "Due, but repair.enabled is off"
        if case["paused"]:
            return f"No new repair before {case['paused_until']:%Y-%m-%d %H:%M} UTC"
        return "Waits for its repair"
    if case["open_occasions"]:
        return f"Watched: {case['open_occasions']} of {needed} for a repair"
    if last and last["verdict"] == pb.ASSESSMENT_ROLLED_BACK:
        return "Its repair was undone"
    if last and last["outcome"] == pb.OUTCOME_ACTIVATED:
        return f"Repaired by release {short_id(last['release_id'])}"
    return _SETTLED.get(last["outcome"], "Closed") if last else "Closed"


def _stamp(time: datetime) -> Timestamp:
    stamp = Timestamp()
    stamp.FromDatetime(time)
    return stamp
