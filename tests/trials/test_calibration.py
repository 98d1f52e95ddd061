"""Measuring a judge."""

import json

import pytest
import yaml

from tests.fakes.provider import FakeProvider, prose
from wakeful.errors import InvalidError, RefusedError
from wakeful_cli import trials as commands
from wakeful_cli.grammar import trials as grammar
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


def test_without_the_extra_the_command_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(grammar, "find_spec", lambda name: None)
    with pytest.raises(RefusedError, match=r"pip install 'wakeful\[trials\]'"):
        grammar.calibrate()
