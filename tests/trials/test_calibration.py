"""Measuring a judge."""

import asyncio
import json

import pytest
import yaml

from tests.fakes.provider import FakeProvider, prose
from wakeful.errors import InvalidError, RefusedError
from wakeful_cli import trials as commands
from wakeful_cli.grammar import trials as grammar
from wakeful_cli.grammar.root import app
from wakeful_trials import yaml_file
from wakeful_trials.calibration import SHIPPED_LABELS, Labels, calibrate
from wakeful_trials.judge import judge_on
from wakeful_trials.routes import route_named


def labelled(folder, found, missed, alarms, passes, *, reviewed):
    pairs = [("fail", "fail")] * found + [("fail", "pass")] * missed
    pairs += [("pass", "fail")] * alarms + [("pass", "pass")] * passes
    cases = {f"run-{n}": {"label": a, "verdict": b} for n, (a, b) in enumerate(pairs)}
    path = folder / "labels.yaml"
    path.write_text(yaml.safe_dump({"reviewed_by_a_person": reviewed, "cases": cases}))
    return path


def test_known_counts_give_known_figures(tmp_path, capsys):
    commands.calibrate(labelled(tmp_path, 12, 10, 0, 38, reviewed=True), "", as_json=False)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:4] == ["Cohen's kappa 0.603", "Precision 1.000", "Recall 0.545", "F1 0.706"]
    assert lines[6:8] == ["Labelled fail 12 10", "Labelled pass 0 38"]
    assert sum(line.startswith("missed run-") for line in lines) == 10
    assert lines[-1] == "This judge may not gate: kappa does not reach 0.7."


@pytest.mark.parametrize(
    ("counts", "reviewed", "kappa", "may_gate"),
    [
        ((17, 3, 3, 17), True, 0.7, True),
        ((20, 0, 0, 20), False, 1, False),
        ((0, 0, 0, 20), True, None, False),
    ],
)
def test_a_gate_needs_both_agreement_and_a_person(
    tmp_path, capsys, counts, reviewed, kappa, may_gate
):
    commands.calibrate(labelled(tmp_path, *counts, reviewed=reviewed), "", as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert (result["kappa"], result["may_gate"]) == (pytest.approx(kappa), may_gate)


async def test_a_judge_that_is_right_on_the_shipped_set_still_may_not_gate(tmp_path, monkeypatch):
    labels = yaml_file.load(SHIPPED_LABELS, Labels)
    truth = {(case.work, case.reply): case.label for case in labels.cases.values()}

    def knowing(request):
        shown = json.loads(request["messages"][-1]["content"])
        assert set(shown) == {"task", "work", "reply"}
        return prose(f"It is plain.\n**Verdict: {truth[shown['work'], shown['reply']].title()}**")

    monkeypatch.setenv("WAKEFUL_TRIAL_KEY", "the-judges-key")
    async with (
        FakeProvider(knowing, api_key="the-judges-key") as provider,
        judge_on(route_named(f"judge@{provider.base_url}", tmp_path)) as judge,
    ):
        result = await calibrate(labels, judge)
    assert (result.kappa, result.may_gate) == (1, False)
    assert result.why == "no person has reviewed the labels"
    with pytest.raises(InvalidError, match="--route"):
        await calibrate(labels, None)


@pytest.mark.parametrize(("counts", "small"), [((1, 0, 0, 1), True), ((20, 0, 0, 20), False)])
def test_a_small_sample_may_gate_and_is_called_small(tmp_path, capsys, counts, small):
    commands.calibrate(labelled(tmp_path, *counts, reviewed=True), "", as_json=False)
    shown = capsys.readouterr().out
    assert "This judge may gate" in shown
    assert ("too small to mean much: 1 labelled fail and 1 labelled pass" in shown) == small


@pytest.mark.parametrize("verdicts", [[], ["fail", "pass"]])
async def test_an_answer_with_no_verdict_counts_as_none(tmp_path, capsys, provider, verdicts):
    answers = [f"Verdict: {each}" for each in verdicts]
    provider.script = lambda request: prose(answers.pop(0) if answers else "Looks fine")
    labels, route = labelled(tmp_path, 1, 0, 0, 2, reviewed=True), f"mine@{provider.base_url}"
    assert await asyncio.to_thread(commands.calibrate, labels, route, as_json=False) == 1
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    right = len(verdicts) // 2
    assert lines[2] == f"Recall {'1.000' if verdicts else 'undefined'}"
    assert lines[6:8] == [f"Labelled fail {right} 0", f"Labelled pass 0 {right}"]
    assert "no verdict run-2 'Looks fine'" in lines
    assert f"may not gate: it gave no verdict on {3 - len(verdicts)} of 3 cases." in lines[-2]


def test_with_no_file_and_no_route_it_asks_for_a_judge():
    with pytest.raises(InvalidError, match="Name the judge to measure with --route"):
        app(["trial", "calibrate"], standalone_mode=False)


def test_without_the_extra_the_command_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(grammar, "find_spec", lambda name: None)
    with pytest.raises(RefusedError, match=r"pip install 'wakeful\[trials\]'"):
        app(["trial", "calibrate"], standalone_mode=False)
