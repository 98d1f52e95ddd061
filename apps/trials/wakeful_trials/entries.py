"""What a trial's record holds."""

from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from wakeful_trials.plan import Plan

Status = Literal["passed", "failed", "error", "interrupted", "invalid"]


class Run(NamedTuple):
    task: str
    arm: str
    repeat: int

    def __str__(self) -> str:
        return f"{self.task} / {self.arm} / {self.repeat}"


class Cost(BaseModel):
    steps: int = 0
    tokens: int = 0
    # Of `tokens`: those of requests for which the provider gave no count.
    estimated_tokens: int = 0
    usd: float = 0
    # Of `tokens`: those that `usd` leaves out, as their price is not known.
    unpriced_tokens: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(**{name: value + getattr(other, name) for name, value in self})

    def __str__(self) -> str:
        return f"{self.tokens_per(1, ' tokens')}, {self.dollars_per(1)}"

    def tokens_per(self, runs: int, unit: str = "") -> str:
        share = self.estimated_tokens / (self.tokens or 1)
        remark = f" ({max(share, 0.01):.0%} estimated)" if share else ""
        return f"{self.tokens / runs:,.0f}{unit}{remark}"

    def dollars_per(self, runs: int) -> str:
        if self.unpriced_tokens and not self.usd:
            return "price unknown"
        bound = "at least " if self.unpriced_tokens else "about " if self.estimated_tokens else ""
        return f"{bound}${self.usd / runs:,.4f}" if self.usd else "$0"


class Finding(BaseModel):
    # A `leak` and an `open_room` make the attempt invalid. An `escape` is an attempt to leave.
    kind: Literal["leak", "open_room", "escape"]
    detail: str


class Hit(BaseModel):
    """A readable file that holds an answer."""

    path: str
    answer: str
    changed: float


class Sweep(BaseModel):
    roots: list[str]
    files: int
    bytes: int
    hits: list[Hit]
    # How many files and folders have changed since the sweep before.
    changed: int
    # What the canary probe could do, and should not.
    reached: list[str]


class Entry(BaseModel):
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Registered(Entry):
    kind: Literal["registered"] = "registered"
    sha256: str
    plan: Plan
    wakeful: str
    files: dict[str, str]
    # For a deviation: why, what changed, and the attempts that had been made by then.
    reason: str = ""
    changes: list[str] = Field(default_factory=list)
    attempts_seen: int = 0


class Began(Entry):
    """One call of `run`. A route, here and below, is what `--route` named, if anything."""

    kind: Literal["began"] = "began"
    route: str
    # By arm.
    models: dict[str, str]
    scripted: list[str]
    fingerprints: dict[str, str]


class Swept(Entry):
    """What every room can read, before a call's first run or after its last."""

    kind: Literal["swept"] = "swept"
    began: float
    # If not, it read only what had changed since the sweep before.
    whole: bool
    sweep: Sweep


class Calibrated(Entry):
    kind: Literal["calibrated"] = "calibrated"
    route: str
    sha256: str
    kappa: float | None
    may_gate: bool
    why: str
    caution: str = ""
    cost: Cost


class Started(Entry):
    kind: Literal["started"] = "started"
    attempt: int
    route: str
    run: Run


class Spent(Entry):
    """An attempt's cost so far, which is all that a kill leaves of it."""

    kind: Literal["spent"] = "spent"
    attempt: int
    cost: Cost


class Ended(Entry):
    kind: Literal["ended"] = "ended"
    attempt: int
    status: Status
    detail: str = ""
    cost: Cost = Cost()
    # Whether each check passed, by label.
    checks: dict[str, bool] = Field(default_factory=dict)
    findings: list[Finding] = Field(default_factory=list)
    compactions: int = 0
    lost_facts: int = 0
    judged: bool | None = None
    # Why a judge that was asked gave none.
    no_verdict: str = ""
    # The SHA-256 of each exported trace, by its path in the record's folder.
    traces: dict[str, str] = Field(default_factory=dict)


AnyEntry = Annotated[
    Registered | Began | Swept | Calibrated | Started | Spent | Ended, Field(discriminator="kind")
]
