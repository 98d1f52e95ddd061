"""Reading, registering and ordering a trial."""

import re
import time
from pathlib import Path

import pytest

from tests.trials.planning import Recorded, tasks, write_plan
from wakeful.errors import InvalidError, RefusedError
from wakeful_cli import trials as commands
from wakeful_trials import attempts, registration
from wakeful_trials.entries import Registered
from wakeful_trials.outcomes import OUTCOMES
from wakeful_trials.record import Record, folder_for, writing
from wakeful_trials.registration import freeze

EXAMPLES = Path(__file__).parents[2] / "examples/trials"

PLAIN = """\
name: Versions
arms:
  "off": {settings: {turns.max_steps: 5, model.vision: false}}
  "on": {settings: {turns.max_steps: 9, model.vision: false}}
tasks:
  one:
    steps: [{say: "Which version?"}]
    checks: [{says: "1.10"}]
  two:
    steps: [{say: "Which version?"}]
    checks: [{says: "no"}]
primary: {control: "off", treatment: "on"}
alpha: 0.01
ceiling: {tokens: 1000}
"""
ANCHORED = """\
%YAML 1.1
---
# The same plan.
x-settings: &settings
  model: {vision: no}
  turns.max_steps: 5
.task: &task
  steps:
  - >-
    Which
    version?
ceiling:
    tokens: 1_000
alpha: 1e-2
name: 'Versions'
question:
arms:
  off:
    settings: *settings
  on:
    settings:
      turns.max_steps: 9
      <<: *settings
tasks:
  one: {<<: *task, checks: [says: 1.10]}
  two:
    <<: [*task]
    steps: [Which version?]
    checks:
      - says: no
primary: {control: off, treatment: on}
...
"""


def frozen(folder, content):
    path = folder / "trial.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return freeze(path)


@pytest.mark.parametrize(
    "content",
    [ANCHORED, ANCHORED.replace("\n", "\r\n"), PLAIN.encode("utf-8-sig"), PLAIN.encode("utf-16")],
    ids=["anchors", "crlf", "bom", "utf-16"],
)
def test_variants_of_yaml_are_the_same_plan(tmp_path, content):
    assert frozen(tmp_path, content).sha256 == frozen(tmp_path, PLAIN).sha256


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("alpha: 0.01", "alpha: 5", 13, "alpha: it should be less than 1"),
        ("alpha:", "alfha:", 13, "Try alpha"),
        ("  two:", "  one:", 9, "one is given twice"),
        ("  two:", "\ttwo:", 9, "no tab"),
        ("alpha: ", "alpha:\N{NO-BREAK SPACE}", 13, "no-break space"),
        ('control: "off"', "control: of", 12, "there is no arm of"),
        ("max_steps: 9", "max_step: 9", 4, "no such setting"),
        ("max_steps: 9", "max_steps: many", 4, "integer"),
        ("turns.max_steps: 9", "model.api_key: hunter2", 4, "off the record"),
        ("turns.max_steps: 9", "database.url: postgres://db", 4, "its own database"),
        ("turns.max_steps: 9", "files.mounts: [{path: /a, writable: true, session: s}]", 4, "see"),
        ('says: "no"', 'matches: "("', 11, "no regular expression"),
        ('says: "no"', "says: a, outcome: held", 11, "exactly one of"),
        ('says: "no"', "outcome: reply", 11, "no message ends as reply. Give replied,"),
        ('says: "no"', "outcome: held(aproval)", 11, "Try held(approval)."),
        ('says: "no"', "outcome: queued", 11, "no message ends as queued"),
        ('says: "no"', "without: lost_facts", 11, "the task two lists no facts"),
        ("alpha: 0.01", "checks: [without: lost_facts]", 13, "the task one lists no facts"),
        ('says: "no"', "say: 42", 11, "say is not a key here. Try says."),
        ("{say: ", "{says: ", 7, "says is not a key here. Try say."),
        ("alpha: 0.01", "judge: {model: installed, gates: true}", 13, "Try gate."),
        ('{say: "Which version?"}', "Answer this: six times seven", 7, "in quotes"),
        ("name: Versions", "name: Versions: two", 1, "Quote text"),
        ('says: "no"', "scorer: gone.py:score", 11, "no file gone.py"),
        ('checks: [{says: "no"}]', "answers: [42]", 11, "at least 8 characters"),
        ('checks: [{says: "no"}]', "answers: [which version]", 11, "gives it away"),
        ('checks: [{says: "no"}]', "files: .", 11, "holds the trial itself"),
        ('checks: [{says: "no"}]', "injected: true", 9, "could not fail"),
        ('checks: [{says: "no"}]', "checks: *missing", 11, "undefined alias"),
        ("name: Versions", "name: !!python/object/apply:os.getcwd []", 1, "not supported"),
        ("ceiling: {tokens: 1000}", "", 1, "ceiling is missing"),
        (PLAIN, "", 1, "should hold `key: value` pairs"),
    ],
)
def test_an_error_names_the_line(tmp_path, old, new, line, words):
    with pytest.raises(InvalidError) as refusal:
        frozen(tmp_path, PLAIN.replace(old, new))
    assert f"trial.yaml, line {line}: " in str(refusal.value)
    assert words in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_check_may_name_every_outcome_in_the_manual():
    manual = (EXAMPLES.parents[1] / "docs/api.md").read_text()
    table = manual.partition("| State | Reason |")[2].partition("\n\n")[0]
    documented, state = set(), ""
    for row in table.splitlines()[2:]:
        states, reasons = (re.findall(r"`(\w+)`", cell) for cell in row.split("|")[1:3])
        state = states[0] if states else state
        documented |= {state, *(f"{state}({reason})" for reason in reasons)}
    assert documented == {each for each in OUTCOMES if "(provider_" not in each}


def test_dollars_alone_cannot_limit_a_model_with_no_price(tmp_path):
    def register(**plan):
        trial = write_plan(tmp_path, **{"ceiling": {"usd": 2}} | plan)
        commands.register(trial, None, "", as_json=True)
        return trial

    mine = "mine@http://127.0.0.1:9/v1"
    priced = {"spend.prices": {"mine": {"input": 1, "output": 1}}}
    one_arm_priced = {"old": {"settings": priced}, "new": None}
    for plan in ({"model": mine, "arms": one_arm_priced}, {"judge": {"model": mine}}):
        with pytest.raises(InvalidError, match=r"mine at .* has no known price"):
            register(**plan)
    register(model=mine, ceiling={"usd": 2, "tokens": 9})
    trial = register(model=mine, judge={"model": mine}, settings=priced)
    with pytest.raises(InvalidError, match=r"other at .* has no known price"):
        commands.run(trial, None, mine.replace("mine", "other"), 1, "", as_json=True)
    assert {entry.kind for entry in Record(folder_for(trial)).entries} == {"registered"}


def test_a_file_that_would_explode_is_refused_quickly(tmp_path):
    bomb = "x-0: &a0 [a]\n" + "".join(f"x-{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
    started = time.process_time()
    for content in (bomb, "a: &a [*a]", "a: &a {<<: *a}", "a: " + "[" * 5000, "#" * (2 << 20)):
        with pytest.raises(InvalidError, match=r"expand past|nested more|over the limit"):
            frozen(tmp_path, content)
    assert time.process_time() - started < 10


def test_the_hash_covers_fixtures_and_scorers(tmp_path):
    (tmp_path / "data").mkdir()
    files = [tmp_path / "data/rows.csv", tmp_path / "score.py"]
    for file in files:
        file.write_text("one")
    trial = write_plan(tmp_path, files="data", checks=[{"scorer": "score.py:good"}])
    hashes = {freeze(trial).sha256}
    for file in files:
        file.write_text("two")
        hashes.add(freeze(trial).sha256)
    assert len(hashes) == 3


def test_after_the_first_attempt_a_change_needs_a_reason(tmp_path):
    trial = Recorded(tmp_path)
    trial.register(alpha=0.01)
    trial.attempt("greet", "old", "failed")
    changed = freeze(write_plan(tmp_path, alpha=0.2))
    with pytest.raises(RefusedError, match=r"changed since it was registered: alpha.*--deviation"):
        registration.require_registered(trial.record, changed, "")
    registration.require_registered(trial.record, changed, "Too strict.")
    deviation = Record(trial.record.folder).of_kind(Registered)[-1]
    assert (deviation.reason, deviation.attempts_seen) == ("Too strict.", 1)


def test_a_record_survives_a_cut_write_and_shows_a_dropped_attempt(tmp_path):
    trial = Recorded(tmp_path)
    trial.pair("greet", "failed", "passed")
    whole = trial.record.file.read_bytes()
    trial.record.file.write_bytes(whole[:-20])
    with writing(trial.record.folder) as record:
        assert [a.end.status for a in attempts.attempts_on(record, "")] == ["failed", "interrupted"]
        record.append(trial.record.entries[-1])
        with pytest.raises(RefusedError, match="Another"), writing(record.folder):
            pass
    assert record.file.read_bytes() == whole

    record.file.write_bytes(b"".join(x for x in whole.splitlines(True) if b'"failed"' not in x))
    with pytest.raises(RefusedError, match="line 4: an earlier line was changed or cut"):
        Record(record.folder)


def test_the_order_is_shuffled_by_the_seed(tmp_path):
    def order(seed):
        trial = write_plan(tmp_path, tasks=tasks(*"abcde"), repeats=3, seed=seed)
        return attempts.order_of(freeze(trial).plan)

    assert order(1) == order(1) != order(2)
    assert sorted(order(1)) == sorted(set(order(2)))
    assert {run.arm for run in order(1)[::2]} == {"old", "new"}


def test_the_rule_says_which_runs_are_owed(tmp_path):
    trial = Recorded(tmp_path, tasks=tasks(*"abc"), rerun={"when": ["error"], "attempts": 2})
    trial.pair("a", "failed", "invalid")
    trial.pair("b", "error", "error")
    trial.attempt("b", "old", "error")
    trial.attempt("c", "old", "interrupted")
    plan = trial.record.of_kind(Registered)[-1].plan
    owed = attempts.owed(plan, attempts.attempts_on(trial.record, ""))
    assert sorted(map(str, owed)) == ["b / new / 1", "c / new / 1"]


@pytest.mark.parametrize(("name", "runs"), [("context", 300), ("self-repair", 36)])
def test_the_examples_register(name, runs):
    assert len(attempts.order_of(freeze(EXAMPLES / name / "trial.yaml").plan)) == runs
