"""A short chaos run, and proof that its checker can fail."""

import ast
import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.audit import audit_journals
from tests.chaos import checker
from tests.chaos.cluster import running
from tests.chaos.faults import EVERYTHING
from tests.chaos.forgeries import FORGERIES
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
        assert any(checker.Run(evidence).takeovers())
        await audit_journals(cluster.database.embedded_database_url)
        assert_each_forgery_is_seen(evidence)

        await cluster.remove_fencing()
        frozen = replace(SHORT, inputs=80, faults=1, kinds={"pause_worker": 1}, patience=1)
        # The worker may happen to freeze with no session.
        for seed in range(SEED + 1, SEED + 10):
            broken = checker.violations(await run(cluster, replace(frozen, seed=seed)))
            if broken.keys() & {rule.__name__ for rule in SECOND_WRITER}:
                return
        pytest.fail("The checker saw no second writer.")


def assert_each_forgery_is_seen(evidence):
    text = json.dumps(evidence)
    for rule in checker.RULES:
        for words, forge in FORGERIES[rule].items():
            forge(forged := json.loads(text))
            assert any(words in line for line in rule(checker.Run(forged))), words
