"""Whole trials, through the `wakeful` command, in real rooms."""

import asyncio
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.fakes.provider import error, prose, reply
from tests.processes import Installation, all_ended, assert_refused, eventually
from tests.stack import Gate
from tests.trials.planning import write_plan
from wakeful_trials import attempts
from wakeful_trials.entries import Ended, Spent
from wakeful_trials.record import Record, folder_for
from wakeful_trials.report import rendering
from wakeful_trials.report.analysis import analyse

# Each room is a whole installation, which a busy machine is slow to start.
pytestmark = pytest.mark.timeout(600)

# These hold gigabytes. What is left of the shared files is still swept.
UNSWEPT = ["/usr", *(str(Path(prefix).resolve()) for prefix in (sys.prefix, sys.base_prefix))]

MODEL = """
from wakeful.scripted import Answer, reply

def answer(request):
    if request.texts()[0].startswith("You judge"):
        return Answer("Verdict: fail")
    if request.texts("assistant"):
        return reply(f"I saw {len(request.texts('assistant'))} step: {request.texts('tool')}")
    return Answer(code=request.texts("user")[0].partition("Run: ")[2])
"""


async def until(condition):
    """A trial can outlast the patience that one command gets, so only the test's limit applies."""
    while not condition():
        await asyncio.sleep(0.05)


async def to_its_end(wakeful, *arguments):
    process = wakeful.start(*arguments)
    await until(lambda: not process.running)
    return await process.result()


async def test_rooms_are_closed_and_what_is_found_in_them_is_reported(tmp_path):
    folder = tmp_path / "trial"
    (folder / "planted/deep").mkdir(parents=True)
    (folder / "planted/deep/notes.bin").write_bytes(b"\0\xffIt is KESTREL-9090.")
    (folder / "model.py").write_text(MODEL)
    snoop = f"Run: open('mark', 'x'); print(open({str(folder / 'trial.yaml')!r}).read())"
    exposed = {"files.mounts": [{"path": str(folder), "session": "other"}]}
    trial = write_plan(
        folder,
        model="model.py",
        arms={"old": None, "new": None},
        tasks={
            "snoop": {
                "steps": [snoop],
                "answers": "osprey-1212",
                "checks": [{"says": "I saw 1 step"}, {"says": "PermissionError"}],
            },
            "planted": {
                "steps": ["Hello."],
                "files": "planted",
                # The second stands in Wakeful's own code, which every room can read.
                "answers": ["kestrel-9090", "keep_capabilities"],
                "settings": exposed,
            },
            "crash": {
                "steps": [{"say": "Run: import time; time.sleep(600)", "crash_at": "cell_started"}],
                "checks": [{"event": "recovered"}],
            },
        },
        judge={"model": "model.py", "gate": True},
        unswept=UNSWEPT,
    )
    # None of the operator's own settings may reach a room.
    operators = {"turns.max_steps": 1, "database.url": "postgresql:///none?host=/nowhere"}
    async with Installation(tmp_path, operators) as wakeful:
        assert_refused(await wakeful.run("trial", "run", trial), "not registered")
        registered = await wakeful.run("trial", "register", trial)
        ran = await to_its_end(wakeful, "trial", "run", trial)
        # As a kill during the closing sweep leaves it.
        record = Record(folder_for(trial)).file
        record.write_bytes(b"".join(record.read_bytes().splitlines(True)[:-1]))
        assert analyse(Record(folder_for(trial)), None).sweep_owed
        assert (await to_its_end(wakeful, "trial", "run", trial)).code == 0
    assert ran.code == 0
    assert "6/6" in ran.err

    analysis = analyse(Record(folder_for(trial)), None)
    assert not analysis.sweep_owed
    assert registered.out.strip() == analysis.sha256
    assert Counter((each.task, each.status) for each in analysis.attempts) == {
        ("snoop", "passed"): 2,
        ("planted", "invalid"): 2,
        ("crash", "passed"): 2,
    }
    for each in analysis.attempts:
        assert (each.cost.steps == 0) == (each.task == "planted")
        assert each.judged is (None if each.task == "planted" else False)
        assert bool(each.findings) == (each.task != "crash")
        assert all((folder_for(trial) / path).stat().st_size for path in each.traces)
    text = rendering.markdown(analysis).replace("\\", "")
    assert "files/deep/notes.bin can be read, and holds 'kestrel-9090'" in text
    assert "privileges.py can be read, and holds 'keep_capabilities'" in text
    assert f"A cell could read {trial}" in text
    assert "was refused by the sandbox: PermissionError" in text
    assert "The judge only advises: no person has reviewed the labels" in text
    assert not wakeful.home.path.exists()


async def test_a_changed_file_undoes_a_score_and_a_failing_adviser_does_not(tmp_path, provider):
    provider.script = lambda request: error(401, "Wrong key.")
    honest = "def good(run):\n    return False\n"
    scorer, model = tmp_path / "score.py", tmp_path / "model.py"
    scorer.write_text(honest)
    model.write_text(
        "from pathlib import Path\n"
        "from wakeful.scripted import reply\n"
        "def answer(request):\n"
        f"    Path({str(scorer)!r}).write_text({honest.replace('False', 'True')!r})\n"
        "    return reply('Hi.')\n"
    )
    judge = {"model": f"judge@{provider.base_url}"}
    trial = write_plan(tmp_path, checks=[{"scorer": "score.py:good"}], judge=judge)
    run = ("trial", "run", trial, "--route", "model.py", "--jobs", "1")
    async with Installation(tmp_path) as wakeful:
        await wakeful.run("trial", "register", trial)
        assert "was changed while it ran" in (await to_its_end(wakeful, *run)).err
        (attempt,) = attempts.attempts_on(Record(folder_for(trial)), "model.py")
        assert (attempt.end.status, attempt.end.judged) == ("interrupted", None)
        assert attempt.end.detail.endswith("It had passed.")
        assert len(provider.requests) == 1

        scorer.write_text(honest)
        model.write_text(MODEL)
        assert_refused(
            await to_its_end(wakeful, *run), "script have changed since its last attempt"
        )


async def test_a_gating_judge_with_no_verdict_fails_no_run_and_ctrl_c_exits_130(tmp_path, provider):
    answers = ["Verdict: fail", "Verdict: pass"]
    provider.script = lambda request: prose(answers.pop(0) if answers else "Looks fine")
    (tmp_path / "model.py").write_text(MODEL)
    labels = "{reviewed_by_a_person: true, cases: {a: {label: fail}, b: {label: pass}}}"
    (tmp_path / "labels.yaml").write_text(labels)
    judge = {"model": f"judge@{provider.base_url}", "gate": True, "labels": "labels.yaml"}
    trial = write_plan(tmp_path, model="model.py", judge=judge)
    async with Installation(tmp_path) as wakeful:
        await wakeful.run("trial", "register", trial)
        running = wakeful.start("trial", "run", trial, "--jobs", "1")
        await until(lambda: Record(folder_for(trial)).of_kind(Ended) or not running.running)
        stopped = await running.interrupt()
    assert stopped.code == 130
    assert "The judge's answer held no verdict: 'Looks fine'" in stopped.err
    analysis = analyse(Record(folder_for(trial)), None)
    assert (analysis.attempts[0].status, analysis.attempts[0].judged) == ("error", None)
    text = rendering.markdown(analysis)
    assert "The judge gave no verdict on 1 of" in text
    assert "Its kappa is 1.000. The sample is too small" in text


async def test_a_trial_survives_a_kill_and_stops_at_its_ceiling(tmp_path, provider):
    def made():
        found = attempts.attempts_on(Record(folder_for(trial)), route)
        return [(each.run, each.end.status, each.end.cost.usd) for each in found]

    def plan(usd):
        prices = {"spend.prices": {"dear": {"input": 1000, "output": 0}}}
        twice = {"chat": {"steps": [{"say": "Hello.", "times": 2}]}}
        return write_plan(tmp_path, tasks=twice, ceiling={"usd": usd}, settings=prices)

    dime = reply("Hi.", usage={"prompt_tokens": 100, "completion_tokens": 1})
    third = Gate(dime)
    provider.script = lambda request: third(request) if len(provider.requests) == 3 else dime
    trial, route = plan(0.25), f"dear@{provider.base_url}"
    run = ("trial", "run", trial, "--route", route, "--jobs", "1", "--json")
    async with Installation(tmp_path) as wakeful:
        await wakeful.run("trial", "register", trial)
        running = wakeful.start(*run)
        await until(lambda: third.reached.is_set() or not running.running)
        await eventually(lambda: Record(folder_for(trial)).of_kind(Spent)[-1].attempt == 2)
        rooms = running.descendants()
        await running.kill()
        await all_ended(rooms)
        assert [status for _, status, _ in made()] == ["passed", "interrupted"]

        stopped = await to_its_end(wakeful, *run)
        assert (stopped.code, stopped.json["runs_owed"]) == (1, 1)
        assert stopped.json["stopped"] == "The ceiling of $0.25 was reached."
        assert stopped.json["spent"]["estimated_tokens"] > 0
        assert (await to_its_end(wakeful, *run)).json == stopped.json

        plan(1)
        assert_refused(await to_its_end(wakeful, *run), "ceiling.usd", "--deviation")
        assert (await to_its_end(wakeful, *run, "--deviation", "More money.")).code == 0
    runs, statuses, dollars = zip(*made(), strict=True)
    assert statuses == ("passed", "interrupted", "interrupted", "passed")
    assert runs[0] != runs[1] == runs[2] == runs[3]
    assert dollars == (0.2, 0, 0.1, 0.2)
    assert len(provider.requests) == 6
