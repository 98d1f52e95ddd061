"""What a record shows about one route. `Analysis` is the JSON report."""

from collections import Counter
from datetime import datetime
from itertools import pairwise

from pydantic import BaseModel

from wakeful.errors import NotFoundError
from wakeful_trials import attempts
from wakeful_trials.attempts import Attempt
from wakeful_trials.entries import Began, Calibrated, Cost, Ended, Registered, Run, Swept
from wakeful_trials.plan import Ceiling, Plan
from wakeful_trials.record import Record
from wakeful_trials.report.statistics import Comparison, Rate, compare, rate

_OWN_MODEL = "the plan's own model"


class ArmFigures(BaseModel):
    success: Rate
    invalid: int
    # Sums over the runs that `success` counts.
    cost: Cost
    compactions: int
    lost_facts: int
    checks: dict[str, Rate]
    judged: Rate
    tasks: dict[str, Rate]


class Group(BaseModel):
    """The ordinary tasks, or those with injected failures."""

    kind: str
    arms: dict[str, ArmFigures]
    # Each other arm against the control, but for the registered test.
    exploratory: list[Comparison]


class Deviation(BaseModel):
    time: datetime
    reason: str
    changes: list[str]
    attempts_seen: int
    # The registered test, without the attempts that came after this.
    before: Comparison
    # The test that the changed plan asks for, if that is another.
    amended: Comparison | None


class AttemptRow(Ended):
    task: str
    arm: str
    repeat: int


class Analysis(BaseModel):
    name: str
    question: str
    sha256: str
    registered: datetime
    wakeful: str
    record_head: str
    route: str
    models: dict[str, str]
    scripted: list[str]
    other_routes: list[str]
    runs: int
    runs_owed: int
    primary: Comparison
    primary_tasks: str
    # Of the runs that the test is about: how many ended as each status that is no score,
    # and how many a deviation `dropped` before they were made.
    unscored: dict[str, int]
    deviations: list[Deviation]
    deviations_disagree: bool
    requirement: str | None
    # Why the requirement is not met. Empty if it is, or if there is none.
    unmet: str
    groups: list[Group]
    spent: Cost
    ceiling: Ceiling
    has_judge: bool
    calibration: Calibrated | None
    sweeps: list[Swept]
    # Whether no sweep has followed the latest runs.
    sweep_owed: bool
    unswept: list[str]
    # Tasks with no `answers` or `facts`, in which no leak could have been found.
    unsearched: list[str]
    attempts: list[AttemptRow]


def analyse(record: Record, route: str | None) -> Analysis:
    """Of the route that ran last, unless one is named."""
    calls = [each for each in record.of_kind(Began) if route in (None, each.route)]
    if not calls:
        raise NotFoundError(_nothing_to_report(record, route))
    route = calls[-1].route
    calls = [each for each in calls if each.route == route]
    registrations = record.of_kind(Registered)
    original = [each for each in registrations if not each.attempts_seen][-1]
    first, latest = original.plan, registrations[-1].plan
    made = attempts.attempts_on(record, route)
    final = _final(latest, made)
    primary = _primary(first, final)
    deviations = [
        _deviation(first, old.plan, new, made, final)
        for old, new in pairwise(registrations)
        if new.attempts_seen
    ]
    # A deviation that came before this route's first attempt parts none of its runs.
    parting = [each for each in deviations if made and each.attempts_seen >= made[0].end.attempt]
    disagree = any(each.before.result != primary.result for each in parting)
    unscored = _unscored(first, final, _dropped(latest, made))
    owed = len(attempts.owed(latest, made))
    sweep_owed = bool(attempts.awaiting_sweep(record, route))
    unmet = _unmet(first, primary, unscored, owed, disagree=disagree, sweep_owed=sweep_owed)
    calibrations = [each for each in record.of_kind(Calibrated) if each.route == route]
    groups = (_group(first, kind, _ends(final, kind)) for kind in ("ordinary", "injected"))
    return Analysis(
        name=first.name,
        question=first.question,
        sha256=original.sha256,
        registered=original.time,
        wakeful=original.wakeful,
        record_head=record.head,
        route=route,
        models=_models(calls),
        scripted=sorted({arm for call in calls for arm in call.scripted}),
        other_routes=sorted({each.route for each in record.of_kind(Began)} - {route}),
        runs=len(attempts.order_of(latest)),
        runs_owed=owed,
        primary=primary,
        primary_tasks=first.primary.tasks,
        unscored=unscored,
        deviations=deviations,
        deviations_disagree=disagree,
        requirement=first.require,
        unmet=unmet if first.require else "",
        groups=[group for group in groups if group.arms],
        spent=attempts.spent_on(record, route),
        ceiling=latest.ceiling,
        has_judge=any(each.plan.judge for each in made),
        calibration=calibrations[-1] if calibrations else None,
        sweeps=record.of_kind(Swept),
        sweep_owed=sweep_owed,
        unswept=sorted({path for each in made for path in each.plan.unswept}),
        unsearched=sorted({each.run.task for each in made if not each.task.hidden}),
        attempts=[AttemptRow(**dict(each.end), **each.run._asdict()) for each in made],
    )


def _nothing_to_report(record: Record, route: str | None) -> str:
    if not record.entries:
        return f"No trial is registered in {record.folder}. Run `wakeful trial register` first."
    ran = sorted({each.route or _OWN_MODEL for each in record.of_kind(Began)})
    if not ran:
        return "This trial has not run yet. Run `wakeful trial run` first."
    return f"This trial has not run on {route or _OWN_MODEL}, only on {', '.join(ran)}."


def _models(calls: list[Began]) -> dict[str, str]:
    """A deviation, or the installation's own set-up, can change an arm's model between calls."""
    labels: dict[str, dict[str, None]] = {}
    for arm, label in (each for call in calls for each in call.models.items()):
        labels.setdefault(arm, {})[label] = None
    return {arm: ", then ".join(used) for arm, used in labels.items()}


def _final(in_force: Plan, made: list[Attempt]) -> list[Attempt]:
    """Each run's last attempt, unless it is owed another. Leaving the plan drops no run."""
    owed = set(attempts.owed(in_force, made))
    return list({each.run: each for each in made if each.run not in owed}.values())


def _ends(final: list[Attempt], kind: str) -> dict[Run, Ended]:
    return {each.run: _with_all_checks(each) for each in final if each.task.kind == kind}


def _with_all_checks(attempt: Attempt) -> Ended:
    """A check that a run never reached is not passed, or timing out would raise its rate."""
    unreached = {check.label: False for check in attempt.plan.checks_of(attempt.task)}
    return attempt.end.model_copy(update={"checks": unreached | attempt.end.checks})


def _passed(final: dict[Run, Ended]) -> dict[Run, bool]:
    """Only an invalid run is left out. One that never got to its end counts as a failure."""
    return {run: end.status == "passed" for run, end in final.items() if end.status != "invalid"}


def _primary(plan: Plan, final: list[Attempt]) -> Comparison:
    test = plan.primary
    return compare(_passed(_ends(final, test.tasks)), test.control, test.treatment, plan.alpha)


def _deviation(
    first: Plan, replaced: Plan, entry: Registered, made: list[Attempt], final: list[Attempt]
) -> Deviation:
    earlier = _final(replaced, [each for each in made if each.end.attempt <= entry.attempts_seen])
    same_test = (entry.plan.primary, entry.plan.alpha) == (first.primary, first.alpha)
    amended = None if same_test else _primary(entry.plan, final)
    return Deviation(**dict(entry), before=_primary(first, earlier), amended=amended)


def _dropped(latest: Plan, made: list[Attempt]) -> list[tuple[Run, str]]:
    """Each run, with its kind, that was planned and never made: a way to stop while ahead."""
    if not made:
        return []
    began_with = made[0].plan
    kept = {*attempts.order_of(latest), *(each.run for each in made)}
    gone = (run for run in attempts.order_of(began_with) if run not in kept)
    return [(run, began_with.tasks[run.task].kind) for run in gone]


def _unscored(plan: Plan, final: list[Attempt], dropped: list[tuple[Run, str]]) -> dict[str, int]:
    test = plan.primary
    statuses: dict[Run, str] = {run: end.status for run, end in _ends(final, test.tasks).items()}
    statuses |= {run: "dropped" for run, kind in dropped if kind == test.tasks}
    tested = (statuses[run] for run in statuses if run.arm in (test.control, test.treatment))
    return Counter(status for status in tested if status not in ("passed", "failed"))


def _unmet(
    plan: Plan,
    test: Comparison,
    unscored: dict[str, int],
    owed: int,
    *,
    disagree: bool,
    sweep_owed: bool,
) -> str:
    if owed:
        return "the trial is not complete"
    if sweep_owed:
        return "no sweep has followed the latest runs"
    if unscored:
        return "some runs were never scored"
    if disagree:
        return "the result depends on runs that came after a deviation"
    accepted = ["better"] if plan.require == "better" else ["better", "no difference shown"]
    return "" if test.result in accepted else f"the result is: {test.result}"


def _group(plan: Plan, kind: str, final: dict[Run, Ended]) -> Group:
    arms = dict.fromkeys([*plan.arms, *(run.arm for run in final)] if final else [])
    test = plan.primary
    taken = (test.control, test.treatment if kind == test.tasks else None)
    others = [arm for arm in arms if arm not in taken]
    return Group(
        kind=kind,
        arms={arm: _figures({r: e for r, e in final.items() if r.arm == arm}) for arm in arms},
        exploratory=[compare(_passed(final), test.control, arm, plan.alpha) for arm in others],
    )


def _figures(final: dict[Run, Ended]) -> ArmFigures:
    passed = _passed(final)
    ends = [final[run] for run in passed]
    labels = dict.fromkeys(label for end in ends for label in end.checks)
    tasks: dict[str, list[bool]] = {}
    for run in sorted(passed):
        tasks.setdefault(run.task, []).append(passed[run])
    return ArmFigures(
        success=rate(list(passed.values())),
        invalid=len(final) - len(passed),
        cost=sum((end.cost for end in ends), Cost()),
        compactions=sum(end.compactions for end in ends),
        lost_facts=sum(end.lost_facts for end in ends),
        checks={one: rate([e.checks[one] for e in ends if one in e.checks]) for one in labels},
        judged=rate([end.judged for end in ends if end.judged is not None]),
        tasks={task: rate(passes) for task, passes in tasks.items()},
    )
