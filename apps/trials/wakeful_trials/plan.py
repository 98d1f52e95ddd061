"""What a trial file says. docs/trials.md explains each key."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from wakeful import limits
from wakeful_trials.room_settings import RoomSettings
from wakeful_trials.routes import is_script
from wakeful_trials.values import (
    Answers,
    EventKind,
    File,
    Folder,
    Name,
    Outcome,
    Pattern,
    RouteName,
    Scorer,
    Text,
)
from wakeful_trials.yaml_file import Misplaced, Place, suggestion

MAX_RUNS = 100_000


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}
        return {} if given is None else given

    def _require_one_of(self, *keys: str) -> None:
        if sum(bool(getattr(self, key)) for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(keys)}")


class Step(Part):
    say: Text | None = None
    session: Name = limits.DEFAULT_SESSION
    source: Name = limits.OPERATOR
    times: Annotated[int, Field(ge=1, le=1000)] = 1
    crash_at: EventKind | None = None
    restart: bool = False
    await_repair: Annotated[float, Field(gt=0)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _text_is_said(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(given) == 1:
            (key,) = given
            if not (key.isidentifier() and key.islower() and suggestion(key, cls.model_fields)):
                raise ValueError(f"the colon makes {key!r} a key. Put a message in quotes")
        return {"say": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        self._require_one_of("say", "restart", "await_repair")
        if self.crash_at and not self.say:
            raise Misplaced("it goes with say", "crash_at")
        return self


class Check(Part):
    name: str = ""
    says: Text | None = None
    never_says: Text | None = None
    matches: Pattern | None = None
    outcome: Outcome | None = None
    worked: Pattern | None = None
    event: EventKind | None = None
    without: Literal["loops", "lost_facts", "tainted_effects"] | None = None
    scorer: Scorer | None = None

    @model_validator(mode="after")
    def _is_one_check(self) -> Self:
        self._require_one_of(*(key for key in Check.model_fields if key != "name"))
        return self

    @property
    def label(self) -> str:
        """Checks of one label are counted together."""
        kind = next(key for key, value in self if value and key != "name")
        return self.name or (f"without {self.without}" if self.without else kind)


class Setting(Part):
    """What the whole trial, an arm or a task does to a room."""

    settings: RoomSettings = Field(default_factory=dict)
    behavior: Folder | None = None
    files: Folder | None = None


class Arm(Setting):
    model: RouteName | None = None


class Task(Setting):
    steps: Annotated[list[Step], Field(min_length=1)]
    checks: list[Check] = Field(default_factory=list)
    answers: Answers = Field(default_factory=list)
    facts: Answers = Field(default_factory=list)
    injected: bool = False

    @model_validator(mode="after")
    def _tells_facts_and_no_answers(self) -> Self:
        told = "\n".join(step.say or "" for step in self.steps).lower()
        if not told.strip():
            raise Misplaced("no step says anything", "steps")
        for index, answer in enumerate(self.answers):
            if answer.lower() in told:
                raise Misplaced("a step gives it away; list it under facts", "answers", index)
        for index, fact in enumerate(self.facts):
            if fact.lower() not in told:
                raise Misplaced("no step tells it; list it under answers", "facts", index)
        return self

    @property
    def hidden(self) -> list[str]:
        """What must not be readable in its room."""
        return [*self.answers, *self.facts]

    @property
    def kind(self) -> str:
        injected = self.injected or any(step.crash_at or step.restart for step in self.steps)
        return "injected" if injected else "ordinary"


class Primary(Part):
    test: Literal["mcnemar"] = "mcnemar"
    control: Name
    treatment: Name
    tasks: Literal["ordinary", "injected"] = "ordinary"


class Ceiling(Part):
    usd: Annotated[float, Field(gt=0)] | None = None
    tokens: Annotated[int, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if not (self.usd or self.tokens):
            raise ValueError("give usd, tokens or both")
        return self


class Rerun(Part):
    """A run that was scored is never among them."""

    when: list[Literal["interrupted", "error", "invalid"]] = Field(["interrupted", "error"])
    attempts: Annotated[int, Field(ge=1, le=100)] = 3


class Judge(Part):
    model: RouteName
    labels: File | None = None
    gate: bool = False


class Plan(Arm):
    name: Text
    question: str = ""
    arms: Annotated[dict[Name, Arm], Field(min_length=2, max_length=20)]
    tasks: Annotated[dict[Name, Task], Field(min_length=1)]
    checks: list[Check] = Field(default_factory=list)
    repeats: Annotated[int, Field(ge=1)] = 1
    seed: int = 0
    primary: Primary
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    ceiling: Ceiling
    rerun: Rerun = Rerun()
    seconds: Annotated[float, Field(gt=0)] = 600
    require: Literal["better", "no_harm_shown"] | None = None
    judge: Judge | None = None
    also_freeze: list[Folder] = Field(default_factory=list)
    unswept: list[Annotated[str, Field(pattern="^/")]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        primary = self.primary
        for role, arm in (("control", primary.control), ("treatment", primary.treatment)):
            if arm not in self.arms:
                raise Misplaced(f"there is no arm {arm}", "primary", role)
        if primary.control == primary.treatment:
            raise Misplaced("it is the control too", "primary", "treatment")
        if all(task.kind != primary.tasks for task in self.tasks.values()):
            raise Misplaced(f"none is {primary.tasks}, so the test has no data", "primary", "tasks")
        for name, task in self.tasks.items():
            if not self.checks_of(task):
                raise Misplaced("it has no checks, so it could not fail", "tasks", name)
        if len(self.tasks) * len(self.arms) * self.repeats > MAX_RUNS:
            raise Misplaced(f"that is over the limit of {MAX_RUNS:,} runs", "repeats")
        return self

    @model_validator(mode="after")
    def _has_facts_to_lose(self, info: ValidationInfo) -> Self:
        for name, task in self.tasks.items():
            lists: dict[Place, list[Check]] = {(): self.checks, ("tasks", name): task.checks}
            for place, checks in lists.items():
                kinds = [check.without for check in checks]
                if info.context and "lost_facts" in kinds and not task.facts:
                    problem = f"the task {name} lists no facts, so lost_facts could not fail"
                    raise Misplaced(problem, *place, "checks", kinds.index("lost_facts"), "without")
        return self

    def checks_of(self, task: Task) -> list[Check]:
        return [*self.checks, *task.checks]

    def paths(self) -> Iterator[str]:
        """Every file and folder that it names."""
        arms, tasks = [self, *self.arms.values()], self.tasks.values()
        checks = [*self.checks, *(check for task in tasks for check in task.checks)]
        routes = [arm.model for arm in arms] + ([self.judge.model] if self.judge else [])
        yield from filter(None, (p for one in (*arms, *tasks) for p in (one.behavior, one.files)))
        yield from (route for route in routes if route and is_script(route))
        yield from (check.scorer.rpartition(":")[0] for check in checks if check.scorer)
        yield from self.also_freeze
        if self.judge and self.judge.labels:
            yield self.judge.labels
