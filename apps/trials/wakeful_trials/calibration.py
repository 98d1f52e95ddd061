"""Measures a judge against labelled runs. A failure is the positive class: what it must find."""

import math
import warnings
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from wakeful.errors import InvalidError
from wakeful_trials.entries import Cost
from wakeful_trials.judge import Judge
from wakeful_trials.plan import Part
from wakeful_trials.values import Name

SHIPPED_LABELS = Path(__file__).with_name("labels.yaml")
LEAST_KAPPA = 0.7
# Of each label. A judge that is right on all 20 may still, at 95%, be wrong one time in six.
ENOUGH_CASES = 20

Verdict = Literal["pass", "fail"]


class Case(Part):
    label: Verdict
    why: str = ""
    task: str = ""
    work: str = ""
    reply: str = ""
    # What a judge said elsewhere. It counts only when no judge is asked.
    verdict: Verdict | None = None


class Labels(Part):
    reviewed_by_a_person: bool = False
    cases: Annotated[dict[Name, Case], Field(min_length=2, max_length=10_000)]


class Mistake(BaseModel):
    case: str
    label: Verdict
    verdict: Verdict
    why: str


class Calibration(BaseModel):
    """The figures cover the cases with a verdict. One is None where it would divide by zero."""

    kappa: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    failures_found: int
    failures_missed: int
    false_alarms: int
    true_passes: int
    errors: list[Mistake]
    # How each answer that held no verdict began, by case.
    no_verdict: dict[str, str]
    reviewed_by_a_person: bool
    may_gate: bool
    why: str
    # Empty unless the sample is too small.
    caution: str
    cost: Cost


async def calibrate(labels: Labels, judge: Judge | None) -> Calibration:
    verdicts: dict[str, Verdict] = {}
    no_verdict: dict[str, str] = {}
    cost = Cost()
    for name, case in labels.cases.items():
        if judge:
            judgement = await judge.of(case.task, case.work, case.reply)
            cost += judgement.cost
            if judgement.passed is None:
                no_verdict[name] = judgement.first_line
            else:
                verdicts[name] = "pass" if judgement.passed else "fail"
        elif case.verdict:
            verdicts[name] = case.verdict
        else:
            raise InvalidError(f"The case {name} has no verdict. Name a judge with --route.")
    return _agreement(labels, verdicts, no_verdict, cost)


def _agreement(
    labels: Labels, verdicts: dict[str, Verdict], no_verdict: dict[str, str], cost: Cost
) -> Calibration:
    judged = {name: labels.cases[name] for name in verdicts}
    truth = [case.label for case in judged.values()]
    counts = Counter(zip(truth, verdicts.values(), strict=True))
    kappa, precision, recall, f1 = _figures(truth, list(verdicts.values()))
    lacks = [] if labels.reviewed_by_a_person else ["no person has reviewed the labels"]
    if no_verdict:
        # The cases that it left out may be the hard ones, so the others cannot speak for them.
        lacks.append(f"it gave no verdict on {len(no_verdict):,} of {len(labels.cases):,} cases")
    elif kappa is None or round(kappa, 9) < LEAST_KAPPA:
        lacks.append(f"kappa does not reach {LEAST_KAPPA}")
    return Calibration(
        kappa=kappa,
        precision=precision,
        recall=recall,
        f1=f1,
        failures_found=counts["fail", "fail"],
        failures_missed=counts["fail", "pass"],
        false_alarms=counts["pass", "fail"],
        true_passes=counts["pass", "pass"],
        errors=[
            Mistake(case=name, label=case.label, verdict=verdicts[name], why=case.why)
            for name, case in judged.items()
            if case.label != verdicts[name]
        ],
        no_verdict=no_verdict,
        reviewed_by_a_person=labels.reviewed_by_a_person,
        may_gate=not lacks,
        why=" and ".join(lacks) or f"kappa reaches {LEAST_KAPPA} on labels that a person reviewed",
        caution=_caution(labels),
        cost=cost,
    )


def _figures(truth: list[Verdict], verdicts: list[Verdict]) -> list[float | None]:
    """Kappa, precision, recall and F1."""
    from sklearn import metrics

    if not verdicts:
        return [None] * 4
    with warnings.catch_warnings(action="ignore"):
        kappa = metrics.cohen_kappa_score(truth, verdicts, labels=["fail", "pass"])
    *others, _ = metrics.precision_recall_fscore_support(
        truth, verdicts, average="binary", pos_label="fail", zero_division=math.nan
    )
    return [None if math.isnan(figure) else float(figure) for figure in (kappa, *others)]


def _caution(labels: Labels) -> str:
    counts = Counter(case.label for case in labels.cases.values())
    if min(counts["fail"], counts["pass"]) >= ENOUGH_CASES:
        return ""
    return (
        f"The sample is too small to mean much: {counts['fail']:,} labelled fail and "
        f"{counts['pass']:,} labelled pass. Label at least {ENOUGH_CASES} of each."
    )
