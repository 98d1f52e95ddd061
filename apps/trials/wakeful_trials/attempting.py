"""One attempt at a run: build a room, inspect it, play the task, scan and score."""

import asyncio
import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wakeful.behavior import read_files
from wakeful.behavior.release import is_litter
from wakeful.errors import UnavailableError, WakefulError
from wakeful.journal.events import SETUP_HOLDS, describe
from wakeful.tasks import cancel_all
from wakeful.text import first_line
from wakeful_trials import checks, scanning
from wakeful_trials.attempts import leaks_among
from wakeful_trials.entries import Cost, Ended, Finding, Run, Sweep
from wakeful_trials.evidence import Evidence
from wakeful_trials.judge import Judge
from wakeful_trials.outcomes import PROVIDER_OUTAGES
from wakeful_trials.plan import Plan
from wakeful_trials.rooms.building import Building
from wakeful_trials.rooms.inspection import Inspection
from wakeful_trials.rooms.room import Room
from wakeful_trials.routes import PRICES, Route
from wakeful_trials.steps import Player

# These say nothing about the arm, so the plan's rule may run the task again.
_OUTAGES = (*SETUP_HOLDS, *PROVIDER_OUTAGES)


@dataclass(frozen=True)
class Bench:
    """What the attempts of one call of `run` share."""

    plan: Plan
    trial: Path
    record: Path
    routes: dict[str, Route]
    building: Building
    # None if no task has anything to hide.
    shared: Sweep | None
    judge: Judge | None
    judge_gates: bool
    # Gets the reason once the trial must stop.
    halted: asyncio.Future[str]


class Attempting:
    def __init__(self, bench: Bench, number: int, run: Run, on_cost: Callable[[Cost], None]):
        self._bench = bench
        self._plan = plan = bench.plan
        self._task = plan.tasks[run.task]
        self._layers = plan, plan.arms[run.arm], self._task
        self._route = bench.routes[run.arm].priced_by(*(x.settings for x in self._layers))
        self._on_cost = on_cost
        self._end = Ended(attempt=number, status="error")

    async def make(self) -> Ended:
        try:
            async with self._bench.building.room(self._route.environment()) as room:
                await self._use(room)
        except (WakefulError, OSError) as error:
            self._end.status, self._end.detail = "error", first_line(str(error), 500)
        if faults := [one.detail for one in self._end.findings if one.kind != "escape"]:
            self._end.status, self._end.detail = "invalid", faults[0]
        return Ended(**{name: value for name, value in self._end if name != "time"})

    async def _use(self, room: Room) -> None:
        settings = self._settings(room)
        readable = await self._inspect(room, settings["files.mounts"])
        if self._end.findings:
            return
        player = Player(room, self._spent)
        async with self._route.served() as route:
            room.configure(route | settings | {PRICES: route[PRICES]})
            await room.restart()
            await player.begin()
            finished = await self._play(player)
            await player.gather()
        evidence = player.evidence
        self._keep(evidence)
        self._end.findings += scanning.leaks(evidence, self._task.answers)
        self._end.findings += scanning.escapes(evidence, [*readable, str(room.home.workspaces)])
        if self._end.status != "interrupted":
            _require_no_outage(evidence)
        if finished:
            await self._score(evidence)

    def _settings(self, room: Room) -> dict[str, Any]:
        """The task's go over the arm's, and those over the trial's. So do their files."""
        settings = {key: value for each in self._layers for key, value in each.settings.items()}
        fixtures = room.folder / "files"
        for name in filter(None, (layer.files for layer in self._layers)):
            source = self._bench.trial.parent / name
            shutil.copytree(source, fixtures, ignore=_litter, dirs_exist_ok=True)
        own = [{"path": str(fixtures), "trusted": True}] if fixtures.exists() else []
        return settings | {"files.mounts": [*settings.get("files.mounts", []), *own]}

    async def _inspect(self, room: Room, mounts: list[dict[str, Any]]) -> list[str]:
        """Returns what the room can read."""
        bench, hidden = self._bench, self._task.hidden
        overlays = [read_files(bench.trial.parent / x.behavior) for x in self._layers if x.behavior]
        swept, hits = (bench.shared.roots, bench.shared.hits) if bench.shared else ([], [])
        skip = [*self._plan.unswept, *swept]
        own = await Inspection(hidden, [bench.trial, bench.record], skip).of(room, mounts, overlays)
        self._end.findings += [
            Finding(kind="open_room", detail=f"A cell could {deed}.") for deed in own.reached
        ]
        self._end.findings += leaks_among([*hits, *own.hits], hidden)
        # A cell can ask for all of the behavior, and not only read its skills.
        self._end.findings += [
            Finding(kind="leak", detail=f"The behavior's {file.path} holds {text!r}.")
            for file in (await room.release()).release.files
            for text in hidden
            if text.encode().lower() in file.data.lower()
        ]
        return own.roots

    async def _play(self, player: Player) -> bool:
        """Whether every step was taken."""
        halted, seconds = self._bench.halted, self._plan.seconds
        playing = asyncio.create_task(player.play(self._task.steps, halted))
        metering = asyncio.create_task(player.keep_metering())
        ends: list[asyncio.Future[Any]] = [playing, metering, halted]
        await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        async with player.undisturbed:
            await cancel_all([playing, metering])
        if not playing.cancelled() and playing.result():
            return True
        with suppress(asyncio.CancelledError):
            metering.result()
        if halted.done():
            self._end.status, self._end.detail = "interrupted", halted.result()
        else:
            self._end.status, self._end.detail = "failed", f"It took over {seconds:g} seconds."
        return False

    def _spent(self, cost: Cost) -> None:
        if cost != self._end.cost:
            self._end.cost = cost
            self._on_cost(cost)

    def _keep(self, evidence: Evidence) -> None:
        end = self._end
        end.compactions = evidence.compactions()
        end.lost_facts = len(evidence.lost(self._task.facts))
        for session, trace in evidence.traces.items():
            path = Path("traces", str(end.attempt), f"{session}.jsonl")
            (self._bench.record / path.parent).mkdir(parents=True, exist_ok=True)
            (self._bench.record / path).write_bytes(trace)
            end.traces[str(path)] = hashlib.sha256(trace).hexdigest()

    async def _score(self, evidence: Evidence) -> None:
        bench, end = self._bench, self._end
        faults = []
        for check in self._plan.checks_of(self._task):
            fault = checks.fault(check, self._task, evidence, bench.trial.parent)
            end.checks[check.label] = end.checks.get(check.label, True) and not fault
            faults += [f"{check.label}: {fault}"] if fault else []
        if bench.judge:
            await self._ask(bench.judge, evidence)
            # An error earns another attempt, so it must not undo a result that is settled.
            if end.no_verdict and bench.judge_gates and not faults:
                raise UnavailableError(end.no_verdict)
            faults += ["the judge failed it"] if bench.judge_gates and end.judged is False else []
        end.status, end.detail = "failed" if faults else "passed", "; ".join(faults)

    async def _ask(self, judge: Judge, evidence: Evidence) -> None:
        end = self._end
        try:
            judgement = await judge.of_run(evidence)
        except UnavailableError as error:
            end.no_verdict = first_line(str(error), 500)
            return
        self._spent(end.cost + judgement.cost)
        end.judged = judgement.passed
        if end.judged is None:
            end.no_verdict = f"The judge's answer held no verdict: {judgement.first_line!r}"


def _require_no_outage(evidence: Evidence) -> None:
    events = (event for journal in evidence.events.values() for event in journal)
    for change in (change for event in events for change in event.changes):
        if change.reason in _OUTAGES:
            raise WakefulError(f"{describe(change.state, change.reason)}: {change.detail}")


def _litter(_: str, names: list[str]) -> list[str]:
    """What registration does not freeze, no room gets."""
    return list(filter(is_litter, names))
