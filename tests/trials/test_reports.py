"""The statistics, and what a report says of them."""

import json
import math
import random

import pytest

from tests.trials.planning import Recorded, tasks, write_plan
from wakeful.errors import InvalidError, NotFoundError
from wakeful_cli import trials as commands
from wakeful_trials.entries import Cost, Finding, Hit, Sweep, Swept
from wakeful_trials.report import rendering
from wakeful_trials.report.analysis import analyse
from wakeful_trials.report.statistics import mcnemar, rate


def reported(trial):
    analysis = analyse(trial.record, None)
    return analysis, rendering.markdown(analysis)


def won(folder, names, **plan):
    trial = Recorded(folder, tasks=tasks(*names), **plan)
    for name in names:
        for repeat in range(1, plan.get("repeats", 1) + 1):
            trial.pair(name, "failed", "passed", repeat)
    return trial


def test_the_test_and_the_interval_give_known_figures():
    chance = random.Random(1)
    for few, many in (sorted(chance.sample(range(40), 2)) for _ in range(50)):
        tail = sum(math.comb(few + many, k) for k in range(few + 1)) / 2 ** (few + many)
        assert mcnemar(few, many) == pytest.approx(min(1, 2 * tail))
    eight = rate([True] * 8 + [False] * 2)
    assert (round(eight.low, 3), round(eight.high, 3)) == (0.490, 0.943)


@pytest.mark.parametrize(("names", "p", "status"), [("abcde", 0.0625, 3), ("abcdef", 0.03125, 0)])
def test_five_pairs_to_none_show_no_difference_and_six_do(tmp_path, capsys, names, p, status):
    trial = won(tmp_path, names, require="better")
    assert commands.report(tmp_path / "trial.yaml", None, None, None, as_json=True) == status
    primary = json.loads(capsys.readouterr().out)["primary"]
    assert (primary["only_control"], primary["only_treatment"]) == (0, len(names))
    assert primary["p"] == p
    for form in ("md", "html"):
        text = (trial.record.folder / f"report.{form}").read_text()
        assert ("new against old: no difference shown" in text) == (status == 3)
        assert ("new did better than old" in text) == (status == 0)
        assert text.index("A scripted model played every arm") < text.index("Result")
    assert text.count("<img ") == 3


def test_a_difference_made_of_repeats_is_pointed_out(tmp_path_factory):
    def note(names, repeats):
        analysis, text = reported(won(tmp_path_factory.mktemp("t"), names, repeats=repeats))
        assert analysis.primary.result == "better"
        assert analysis.primary.note in text
        return analysis.primary.note

    assert "Repeats of one task, a, make up the difference" in note("a", 7)
    assert "Counting each task once, p = 0.25" in note("abc", 4)
    assert note("abcdefg", 2) == ""


def test_a_result_that_needs_the_runs_after_a_deviation_says_so(tmp_path):
    trial = won(tmp_path, "abcde", require="better")
    trial.register("It was nearly there.", tasks=tasks(*"abcdef"), alpha=0.2)
    trial.pair("f", "failed", "passed")
    analysis, text = reported(trial)
    assert "The analyses disagree" in text
    assert "with 10 attempts seen. Changed: alpha, tasks.f. Reason: It was nearly there." in text
    assert "| Registered, with all runs | 6 | 0 | 6 | 0.0312 | better |" in text
    assert "after deviation 1 | 5 | 0 | 5 | 0.0625 | no difference shown |" in text
    assert (analysis.primary.alpha, analysis.deviations[0].amended.alpha) == (0.05, 0.2)
    assert "deviation" in analysis.unmet


def test_taking_a_task_out_of_the_plan_drops_none_of_its_runs(tmp_path):
    trial = Recorded(tmp_path, tasks=tasks("a", "awkward"))
    trial.pair("a", "failed", "passed")
    trial.pair("awkward", "passed", "error")
    trial.register("It kept failing.", tasks=tasks("a"))
    analysis, _ = reported(trial)
    assert (analysis.runs_owed, analysis.primary.only_control) == (0, 1)


def test_a_deviation_cannot_end_a_trial_while_it_is_ahead(tmp_path):
    trial = Recorded(tmp_path, repeats=10, require="better")
    for repeat in range(1, 7):
        trial.pair("greet", "failed", "passed", repeat)
    trial.register("That will do.", repeats=6)
    analysis, text = reported(trial)
    assert (analysis.primary.result, analysis.unmet) == ("better", "some runs were never scored")
    assert "never scored:** 8 dropped by a deviation." in text


def test_a_run_that_was_never_checked_counts_against_each_check(tmp_path):
    trial = Recorded(tmp_path, tasks=tasks("quick") | tasks("slow", answers=["the-answer"]))
    trial.attempt("quick", "new", "passed", checks={"outcome": True})
    trial.attempt("slow", "new", "failed", detail="It took over 600 seconds.")
    _, text = reported(trial)
    assert "| outcome |  | 1 of 2 |" in text
    assert "list no answers or facts:** quick." in text


def test_every_attempt_is_counted_once_and_in_its_place(tmp_path):
    plan = tasks("a", "b", "c") | tasks("crash", injected=True)
    trial = Recorded(tmp_path, tasks=plan, rerun={"attempts": 2}, require="no_harm_shown")
    trial.attempt("a", "new", "interrupted", cost=Cost(tokens=900, estimated_tokens=900))
    trial.pair("a", "failed", "passed")
    trial.pair("b", "passed", "invalid")
    trial.pair("c", "passed", "error")
    trial.attempt("c", "new", "error")
    assert reported(trial)[0].unmet == "the trial is not complete"
    trial.pair("crash", "failed", "passed")

    analysis, text = reported(trial)
    test, (ordinary, injected) = analysis.primary, analysis.groups
    assert (test.pairs, test.only_control, test.only_treatment) == (2, 1, 1)
    assert (ordinary.arms["new"].success.of, ordinary.arms["new"].invalid) == (2, 1)
    assert list(injected.arms["new"].tasks) == ["crash"]
    assert "10 attempts were made for 8 runs" in text
    assert "1,800 tokens (50% estimated)" in text
    assert analysis.unmet == "some runs were never scored"
    assert "never scored:** 1 ended as invalid, 1 ended as error." in text


def test_an_answer_that_turns_up_in_shared_files_invalidates_the_runs_after_it(tmp_path):
    trial = Recorded(tmp_path, tasks=tasks("a", answers=["the-answer"]) | tasks("b"))
    trial.attempt("a", "old", "passed")
    hit = Hit(path="/usr/share/x", answer="the-answer", changed=1e-5 + latest(trial))
    trial.attempt("a", "new", "passed")
    trial.attempt("b", "new", "passed")
    sweep = Sweep(roots=["/usr/share"], files=1, bytes=10, hits=[hit], changed=2, reached=[])
    trial.record.append(Swept(began=latest(trial), whole=False, sweep=sweep))
    assert [each.status for each in reported(trial)[0].attempts] == ["passed", "invalid", "passed"]


def test_the_gate_waits_for_the_closing_sweep(tmp_path):
    trial = Recorded(tmp_path, tasks=tasks("a", answers=["the-answer"]), require="no_harm_shown")
    sweep = Sweep(roots=[], files=0, bytes=0, hits=[], changed=0, reached=[])
    trial.record.append(Swept(began=latest(trial), whole=True, sweep=sweep))
    trial.pair("a", "passed", "passed")
    assert reported(trial)[0].unmet == "no sweep has followed the latest runs"
    trial.record.append(Swept(began=latest(trial), whole=False, sweep=sweep))
    assert reported(trial)[0].unmet == ""


def test_a_report_that_cannot_be_made_says_why(tmp_path):
    def report(route=None, out=None, record=None):
        commands.report(trial, record, route, out, as_json=True)

    trial, fresh = write_plan(tmp_path), tmp_path / "fresh"
    with pytest.raises(NotFoundError, match="No trial is registered"):
        report()
    commands.register(trial, fresh, "", as_json=True)
    with pytest.raises(NotFoundError, match="has not run yet"):
        report(record=fresh)
    Recorded(tmp_path).pair("greet", "passed", "passed")
    with pytest.raises(NotFoundError, match="not run on openai, only on the plan's own model"):
        report(route="openai")
    with pytest.raises(InvalidError, match="it is a file, and --out takes a folder"):
        report(out=trial)


def latest(trial):
    return trial.record.entries[-1].time.timestamp()


def test_what_a_model_wrote_stays_text(tmp_path):
    hostile = "a | b\n# c <script>x</script> [d](https://e.test) ![f](g) <!-- plots: x --> \x1b\0"
    trial = Recorded(tmp_path, name=hostile)
    findings = [Finding(kind="escape", detail=hostile)]
    trial.attempt("greet", "old", "failed", detail=hostile, findings=findings)
    page = rendering.html(analyse(trial.record, None))
    assert page.count("a | b # c &lt;script&gt;x&lt;/script&gt; [d](https://e.test)") == 3
    assert not any(markup in page for markup in ("<script", "<a ", 'src="g"', "\x1b", "\0"))
