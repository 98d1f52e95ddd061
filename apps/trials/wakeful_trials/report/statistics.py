"""The exact McNemar test on pairs of runs, and intervals for a rate."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel
from scipy.stats import binomtest

from wakeful_trials.entries import Run

Result = Literal["better", "worse", "no difference shown"]


class Rate(BaseModel):
    passed: int
    of: int
    # Wilson's 95% interval.
    low: float
    high: float


class Comparison(BaseModel):
    control: str
    treatment: str
    alpha: float
    pairs: int
    only_control: int
    only_treatment: int
    p: float
    # Of the treatment.
    result: Result
    # Set when the difference is less broad than the number of pairs suggests.
    note: str


def rate(passes: list[bool]) -> Rate:
    low, high = (0, 1)
    if passes:
        low, high = binomtest(sum(passes), len(passes)).proportion_ci(method="wilson")
    return Rate(passed=sum(passes), of=len(passes), low=low, high=high)


def mcnemar(one_way: int, other_way: int) -> float:
    """Two-sided and exact, from the two counts of discordant pairs."""
    return float(binomtest(one_way, one_way + other_way).pvalue) if one_way + other_way else 1.0


def compare(passed: Mapping[Run, bool], control: str, treatment: str, alpha: float) -> Comparison:
    """A pair is one repeat of one task in both arms."""
    pairs = [
        (run.task, passed[run], passed[twin])
        for run in passed
        if run.arm == control and (twin := run._replace(arm=treatment)) in passed
    ]
    losses = Counter(task for task, before, after in pairs if before and not after)
    wins = Counter(task for task, before, after in pairs if after and not before)
    p = mcnemar(losses.total(), wins.total())
    direction: Result = "better" if wins.total() > losses.total() else "worse"
    ahead, behind = (wins, losses) if direction == "better" else (losses, wins)
    return Comparison(
        control=control,
        treatment=treatment,
        alpha=alpha,
        pairs=len(pairs),
        only_control=losses.total(),
        only_treatment=wins.total(),
        p=p,
        result=direction if p <= alpha else "no difference shown",
        note=_breadth(ahead, behind, alpha),
    )


def _breadth(ahead: Counter[str], behind: Counter[str], alpha: float) -> str:
    """The test takes pairs for independent, which the repeats of one task are not."""
    leads, lags = ahead - behind, behind - ahead
    if ahead.total() == behind.total() or max(leads.values()) < 2:
        return ""
    task, lead = leads.most_common(1)[0]
    shown = mcnemar(ahead.total(), behind.total()) <= alpha
    p_without = mcnemar(ahead.total() - ahead[task], behind.total() - behind[task])
    if lead >= ahead.total() - behind.total() or (shown and p_without > alpha):
        return (
            f"Repeats of one task, {task}, make up the difference: it gives {ahead[task]} of "
            f"the {ahead.total()} pairs that point this way. Without it, p = {p_without:.3g}."
        )
    if shown and (p_by_task := mcnemar(len(leads), len(lags))) > alpha:
        return (
            f"Repeats of {len(leads)} tasks make up the difference. "
            f"Counting each task once, p = {p_by_task:.3g}."
        )
    return ""
