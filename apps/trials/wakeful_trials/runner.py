"""Makes the attempts that a trial still owes, until it is complete or must stop."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wakeful.errors import InvalidError, RefusedError
from wakeful_trials import attempts, calibration, yaml_file
from wakeful_trials.attempting import Attempting, Bench
from wakeful_trials.ceiling import ceiling_fault, require_prices
from wakeful_trials.entries import (
    Began,
    Calibrated,
    Cost,
    Ended,
    Registered,
    Run,
    Spent,
    Started,
    Sweep,
    Swept,
)
from wakeful_trials.judge import Judge, judge_on
from wakeful_trials.record import Record
from wakeful_trials.registration import still_holds
from wakeful_trials.rooms.building import Building, building_for
from wakeful_trials.rooms.inspection import Inspection
from wakeful_trials.routes import Route, route_named

_ERRORS_IN_A_ROW = 5
_CHANGED = "One of the trial's files, or Wakeful, was changed while it ran."


@dataclass(frozen=True)
class Progress:
    run: Run
    end: Ended
    done: int
    total: int
    spent: Cost


class Runner:
    def __init__(
        self, trial: Path, record: Record, route: str, tell: Callable[[Progress | str], None]
    ) -> None:
        self._trial = trial.resolve()
        self._record = record
        self._route = route
        self._tell = tell
        self._registered = record.of_kind(Registered)[-1]
        self._plan = plan = self._registered.plan
        self._routes = {name: self._route_of(name, arm.model) for name, arm in plan.arms.items()}
        if route and all(arm.model for arm in plan.arms.values()):
            raise InvalidError("Every arm names its own model, so --route would change nothing.")
        require_prices(plan, self._trial.parent, route)
        self._fingerprints = self._present_fingerprints()
        self._require_same_models()
        unswept = [each.task for each in attempts.awaiting_sweep(record, route)]
        tasks = [*plan.tasks.values(), *unswept]
        self._hidden = sorted({text for task in tasks for text in task.hidden})
        made = attempts.attempts_on(record, route)
        self._ends = attempts.by_run(made)
        self._waiting = deque(attempts.owed(plan, made))
        self._total = len(attempts.order_of(plan))
        self._done = self._total - len(self._waiting)
        self._number = len(record.of_kind(Started))
        self._errors = 0
        self._spent = attempts.spent_on(record, route)
        self._running: dict[int, Cost] = {}
        self._halted: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def halt(self, why: str) -> None:
        if why and not self._halted.done():
            self._halted.set_result(why)

    async def run(self, program: Path, jobs: int) -> str:
        """Returns why it stopped with runs still owed, if it did."""
        if self._waiting and self._may_go_on():
            await self._work(program, jobs)
        elif attempts.awaiting_sweep(self._record, self._route):
            async with building_for(self._record.folder, program) as building:
                await self._sweep(building, only_changed=True)
        if attempts.owed(self._plan, attempts.attempts_on(self._record, self._route)):
            self.halt("An answer turned up in the shared files while the trial ran.")
            return self._halted.result()
        return ""

    async def _work(self, program: Path, jobs: int) -> None:
        record = self._record
        models = {arm: route.label for arm, route in self._routes.items()}
        scripted = [arm for arm, route in self._routes.items() if route.script]
        record.append(
            Began(
                route=self._route, models=models, scripted=scripted, fingerprints=self._fingerprints
            )
        )
        async with AsyncExitStack() as stack:
            building = await stack.enter_async_context(building_for(record.folder, program))
            shared = await self._sweep(building, only_changed=False)
            judge, gates = await self._judge(stack)
            self._halt_if_changed()
            bench = Bench(
                plan=self._plan,
                trial=self._trial,
                record=record.folder.resolve(),
                routes=self._routes,
                building=building,
                shared=shared,
                judge=judge,
                judge_gates=gates,
                halted=self._halted,
            )
            async with asyncio.TaskGroup() as workers:
                for _ in range(jobs):
                    workers.create_task(self._take_runs(bench))
            await self._sweep(building, only_changed=True)

    def _route_of(self, arm: str, own: str | None) -> Route:
        if not (name := own or self._route or self._plan.model):
            raise InvalidError(f"The arm {arm} has no model. Name one with --route.")
        return route_named(name, self._trial.parent)

    def _present_fingerprints(self) -> dict[str, str]:
        return {arm: route.fingerprint() for arm, route in self._routes.items()}

    def _require_same_models(self) -> None:
        """As in the attempts on this route since the last deviation."""
        used = began = self._fingerprints
        for entry in self._record.entries:
            match entry:
                case Registered():
                    used = self._fingerprints
                case Began() if entry.route == self._route:
                    began = entry.fingerprints
                case Started() if entry.route == self._route:
                    used = began
        if used != self._fingerprints:
            raise RefusedError(
                "This route's model, parameters or script have changed since its last attempt. "
                "Undo that, or give it another name with --route, which starts its runs anew."
            )

    async def _sweep(self, building: Building, *, only_changed: bool) -> Sweep | None:
        """A file's change time cannot be set back, so what has not changed is as it was swept."""
        if not self._hidden:
            return None
        self._tell(f"Sweeping {'what changed in ' * only_changed}the files that all rooms share.")
        earlier = self._record.of_kind(Swept)
        began = time.time()
        since = earlier[-1].began if earlier else began
        async with building.room({}) as room:
            skip = [*self._plan.unswept, str(room.folder)]
            sweep = await Inspection(self._hidden, [], skip, since, only_changed).of(room)
        sweep.roots = [root for root in sweep.roots if not Path(root).is_relative_to(room.folder)]
        self._record.append(Swept(began=began, whole=not only_changed, sweep=sweep))
        return sweep

    async def _judge(self, stack: AsyncExitStack) -> tuple[Judge | None, bool]:
        """One that is to gate is measured first, here, and not trusted on an earlier figure."""
        folder, wanted = self._trial.parent, self._plan.judge
        if not wanted:
            return None, False
        route = route_named(wanted.model, folder).priced_by(self._plan.settings)
        judge = await stack.enter_async_context(judge_on(route))
        if not wanted.gate:
            return judge, False
        key = self._route, self._registered.sha256
        known = [c for c in self._record.of_kind(Calibrated) if (c.route, c.sha256) == key]
        if known:
            return judge, known[-1].may_gate
        labels = folder / wanted.labels if wanted.labels else calibration.SHIPPED_LABELS
        result = await calibration.calibrate(yaml_file.load(labels, calibration.Labels), judge)
        self._record.append(Calibrated(route=key[0], sha256=key[1], **dict(result)))
        self._spent += result.cost
        self._tell(f"The judge {'gates' if result.may_gate else 'only advises'}: {result.why}.")
        if result.caution:
            self._tell(result.caution)
        return judge, result.may_gate

    async def _take_runs(self, bench: Bench) -> None:
        while self._waiting and self._may_go_on():
            run = self._waiting.popleft()
            self._number = number = self._number + 1
            self._record.append(Started(attempt=number, route=self._route, run=run))
            end = await Attempting(bench, number, run, partial(self._on_cost, number)).make()
            if self._halt_if_changed() and end.status in ("passed", "failed"):
                end.status, end.detail = "interrupted", f"{_CHANGED} It had {end.status}."
            self._record.append(end)
            self._spent += self._running.pop(number, Cost())
            self._ends[run].append(end)
            if attempts.is_owed(self._plan, self._ends[run]):
                self._waiting.append(run)
            else:
                self._done += 1
            self._tell(Progress(run, end, self._done, self._total, self._cost()))
            self._errors = self._errors + 1 if end.status == "error" else 0
            if self._errors >= _ERRORS_IN_A_ROW:
                self.halt(f"{self._errors} attempts in a row ended in an error: {end.detail}")

    def _may_go_on(self) -> bool:
        self.halt(ceiling_fault(self._plan.ceiling, self._cost()))
        return not self._halted.done()

    def _halt_if_changed(self) -> bool:
        """An attempt reads its scorers last, so only a look after it can vouch for its score."""
        try:
            holds = still_holds(self._registered, self._trial.parent)
            changed = not holds or self._present_fingerprints() != self._fingerprints
        except (OSError, RefusedError):
            changed = True
        if changed:
            self.halt(_CHANGED)
        return changed

    def _on_cost(self, attempt: int, cost: Cost) -> None:
        self._running[attempt] = cost
        self._record.append(Spent(attempt=attempt, cost=cost))
        self.halt(ceiling_fault(self._plan.ceiling, self._cost()))

    def _cost(self) -> Cost:
        return sum(self._running.values(), self._spent)
