"""A record's attempts on one route: what each run came to, and which runs are still owed."""

import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

from wakeful_trials.entries import (
    Calibrated,
    Cost,
    Ended,
    Finding,
    Hit,
    Registered,
    Run,
    Spent,
    Started,
    Swept,
)
from wakeful_trials.plan import Plan, Task
from wakeful_trials.record import Record

KILLED = "The trial was killed or is still running. The cost is what had been seen by then."


@dataclass
class Attempt:
    run: Run
    plan: Plan  # As it was when the attempt began.
    end: Ended

    @property
    def task(self) -> Task:
        return self.plan.tasks[self.run.task]


def attempts_on(record: Record, route: str) -> list[Attempt]:
    """One with no end on record counts as interrupted, so that a kill needs no clearing up."""
    found: dict[int, Attempt] = {}
    unvouched: list[Attempt] = []
    for entry in record.entries:
        match entry:
            case Registered():
                plan = entry.plan
            case Started() if entry.route == route:
                end = Ended(attempt=entry.attempt, status="interrupted", detail=KILLED)
                found[entry.attempt] = Attempt(entry.run, plan, end)
                unvouched.append(found[entry.attempt])
            case Spent() if entry.attempt in found:
                found[entry.attempt].end.cost = entry.cost
            case Ended() if entry.attempt in found:
                found[entry.attempt].end = entry
            case Swept():
                for attempt in unvouched:
                    _reconsider(attempt, entry.sweep.hits)
                unvouched = []
    return list(found.values())


def _reconsider(attempt: Attempt, hits: list[Hit]) -> None:
    """An answer that turned up in the shared files may have been there while it ran."""
    end = attempt.end
    early = [hit for hit in hits if hit.changed <= end.time.timestamp()]
    late = leaks_among(early, attempt.task.hidden)
    if late and end.status in ("passed", "failed"):
        changed = {"status": "invalid", "detail": late[0].detail, "findings": end.findings + late}
        attempt.end = end.model_copy(update=changed)


def awaiting_sweep(record: Record, route: str) -> list[Attempt]:
    """Those with something to hide that no sweep has followed, as a kill can leave them."""
    swept = latest = 0
    for entry in record.entries:
        match entry:
            case Started():
                latest = entry.attempt
            case Swept():
                swept = latest
    made = attempts_on(record, route)
    return [each for each in made if each.end.attempt > swept and each.task.hidden]


def leaks_among(hits: Iterable[Hit], hidden: list[str]) -> list[Finding]:
    return [
        Finding(kind="leak", detail=f"{hit.path} can be read, and holds {hit.answer!r}.")
        for hit in hits
        if hit.answer in hidden
    ]


def order_of(plan: Plan) -> list[Run]:
    """Shuffled, with a task's arms together, so that a trial that stops early has whole pairs."""
    shuffler = random.Random(plan.seed)
    blocks = list(product(sorted(plan.tasks), range(1, plan.repeats + 1)))
    shuffler.shuffle(blocks)
    return [
        Run(task, arm, repeat)
        for task, repeat in blocks
        for arm in shuffler.sample(sorted(plan.arms), len(plan.arms))
    ]


def by_run(attempts: Iterable[Attempt]) -> defaultdict[Run, list[Ended]]:
    ends = defaultdict(list)
    for attempt in attempts:
        ends[attempt.run].append(attempt.end)
    return ends


def is_owed(plan: Plan, ends: list[Ended]) -> bool:
    return not ends or (ends[-1].status in plan.rerun.when and len(ends) < plan.rerun.attempts)


def owed(plan: Plan, attempts: Iterable[Attempt]) -> list[Run]:
    ends = by_run(attempts)
    return [run for run in order_of(plan) if is_owed(plan, ends[run])]


def spent_on(record: Record, route: str) -> Cost:
    costs = [attempt.end.cost for attempt in attempts_on(record, route)]
    costs += [each.cost for each in record.of_kind(Calibrated) if each.route == route]
    return sum(costs, Cost())
