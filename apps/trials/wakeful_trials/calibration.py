"""Measures a judge against labelled runs. A failure is the positive class: what it must find."""

import math
import warnings
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from wakeful.errors import InvalidError
from wakeful_trials.entries import Cost
from wakeful_trials.judge import Judge
from wakeful_trials.plan import Name, Part

SHIPPED_LABELS = Path(__file__).with_name("labels.yaml")
LEAST_KAPPA = 0.7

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
    """A figure is None where it would divide by zero."""

    kappa: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    failures_found: int
    failures_missed: int
    false_alarms: int
    true_passes: int
    errors: list[Mistake]
    reviewed_by_a_person: bool
    may_gate: bool
    why: str
    cost: Cost


async def calibrate(labels: Labels, judge: Judge | None) -> Calibration:
    verdicts: dict[str, Verdict] = {}
    cost = Cost()
    for name, case in labels.cases.items():
        if judge:
            passed, spent = await judge.passes(case.task, case.work, case.reply)
            verdicts[name], cost = "pass" if passed else "fail", cost + spent
        elif case.verdict:
            verdicts[name] = case.verdict
        else:
            raise InvalidError(f"The case {name} has no verdict. Name a judge with --route.")
    return _agreement(labels, verdicts, cost)


def _agreement(labels: Labels, verdicts: dict[str, Verdict], cost: Cost) -> Calibration:
    from sklearn import metrics

    pairs = [case.label for case in labels.cases.values()], list(verdicts.values())
    with warnings.catch_warnings(action="ignore"):
        kappa = _defined(metrics.cohen_kappa_score(*pairs, labels=["fail", "pass"]))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        *pairs, average="binary", pos_label="fail", zero_division=math.nan
    )
    (found, missed), (alarms, passes) = metrics.confusion_matrix(*pairs, labels=["fail", "pass"])
    lacks = [] if labels.reviewed_by_a_person else ["no person has reviewed the labels"]
    if kappa is None or round(kappa, 9) < LEAST_KAPPA:
        lacks.append(f"kappa does not reach {LEAST_KAPPA}")
    return Calibration(
        kappa=kappa,
        precision=_defined(precision),
        recall=_defined(recall),
        f1=_defined(f1),
        failures_found=found,
        failures_missed=missed,
        false_alarms=alarms,
        true_passes=passes,
        errors=[
            Mistake(case=name, label=case.label, verdict=verdicts[name], why=case.why)
            for name, case in labels.cases.items()
            if case.label != verdicts[name]
        ],
        reviewed_by_a_person=labels.reviewed_by_a_person,
        may_gate=not lacks,
        why=" and ".join(lacks) or f"kappa reaches {LEAST_KAPPA} on labels that a person reviewed",
        cost=cost,
    )


def _defined(figure: float) -> float | None:
    return None if math.isnan(figure) else float(figure)
