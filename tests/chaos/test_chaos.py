"""A short chaos run, and proof that its checker can fail."""

import ast
import copy
import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.audit import audit_journals
from tests.chaos import checker
from tests.chaos.cluster import running
from tests.chaos.faults import EVERYTHING
from tests.chaos.run import Plan, run

SEED = int(os.environ.get("CHAOS_SEED", "1"))
SECOND_WRITER = (checker.one_worker_writes_at_a_time, checker.nothing_is_said_or_run_twice)
SHORT = Plan(SEED, inputs=100, faults=len(EVERYTHING), rate=30, sessions=12, patience=90)


def test_the_checker_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text())))
    names = [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names


@pytest.mark.timeout(600)
async def test_every_promise_holds_through_one_fault_of_each_kind_but_not_without_fencing(tmp_path):
    async with running(tmp_path, tmp_path, SEED, lease_seconds=1.5) as cluster:
        evidence = await run(cluster, SHORT)
        assert checker.report(evidence)
        assert evidence["payments"] and any(checker.Run(evidence).events("recovered"))
        await audit_journals(cluster.database.embedded_database_url)
        for rule, forge in FORGERIES.items():
            forge(forged := copy.deepcopy(evidence))
            assert rule.__name__ in checker.violations(forged)

        await cluster.remove_fencing()
        frozen = replace(SHORT, inputs=80, faults=1, kinds={"pause_worker": 1}, patience=1)
        # The worker may happen to freeze with no session.
        for seed in range(SEED + 1, SEED + 10):
            broken = checker.violations(await run(cluster, replace(frozen, seed=seed)))
            if broken.keys() & {rule.__name__ for rule in SECOND_WRITER}:
                return
        pytest.fail("The checker saw no second writer.")


def first(evidence, kind):
    return next(event for _, event in checker.Run(evidence).events(kind))


def again(evidence, kind):
    """Repeats every event of a kind."""
    for journal in evidence["journals"].values():
        journal += [event for event in journal if kind in event]


def fail_all(evidence):
    for _, event in checker.Run(evidence).events("turn_ended"):
        for change in event.get("changes", []):
            change.update(state=checker.FAILED, reason="crash_loop")


def grow(evidence):
    sizes = (dict.fromkeys(checker.ALLOWED_GROWTH, 10 * step) for step in range(8))
    evidence["samples"] = [{"turns 0": size} for size in sizes]


def stall(evidence):
    fault = {"kind": "lose_worker", "killed": 0, "sessions": list(evidence["journals"])}
    evidence["faults"].append(fault)


def roll(evidence):
    evidence["faults"].append({"kind": "rolling_restart", "start": 0, "end": 2, "exit_codes": []})
    evidence["client_errors"].append({"time": 1})


def answer_nothing(evidence):
    for _, event in checker.Run(evidence).events("spoke"):
        event["spoke"]["text"] = "answer 0, mark 0"


FORGERIES = {
    checker.each_input_is_admitted_once: lambda e: first(e, "input_admitted").pop("input_admitted"),
    checker.each_input_has_one_outcome: lambda e: again(e, "turn_ended"),
    checker.clients_were_told_the_truth: lambda e: e["submissions"][0]["told"][-1]["speech"].append(
        ""
    ),
    checker.nearly_all_are_replied: fail_all,
    checker.a_reply_follows_its_question: answer_nothing,
    checker.nothing_is_said_or_run_twice: lambda e: again(e, "spoke"),
    checker.the_world_matches_the_ledger: lambda e: e["payments"].append(e["payments"][0]),
    checker.watchers_saw_every_event_once: lambda e: next(iter(e["watched"].values())).pop(1),
    checker.journals_are_whole_chains: lambda e: next(iter(e["rows"].values())).pop(1),
    checker.the_model_gets_only_legal_histories: lambda e: e["rejected"].append("unpaired"),
    checker.sessions_outlive_their_worker: stall,
    checker.a_rolling_restart_fails_nothing: roll,
    checker.nothing_dies_or_leaks: grow,
}
