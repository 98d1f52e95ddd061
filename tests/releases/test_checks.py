"""A candidate is activated only if every check that it has really ran and passed."""

import pytest

from tests.releases.operating import CHECKS, DEFAULT, HOOK, hook_that, skill
from wakeful_releases import check_run, checks

EXTRA = "checks/test_extra.py"
IGNORES_ALL = "return AttentionDecision.ignore('no')"


def extra(source):
    return {EXTRA: f"import os, sys, time, pytest, unittest\n{source}\n"}


def failures(reply):
    return {result.name: result.detail for result in reply.receipt.results if not result.passed}


async def test_checks_of_every_kind_pass_and_are_on_the_receipt(releases):
    source = """
import asyncio
from hooks.attention import attention
from skills.pdf_tools import pages
from wakeful_runtime import Event

@pytest.fixture
def count(tmp_path):
    (tmp_path / "scratch").write_text("writable")
    return pages()

def test_fixture(count): assert count == 3
def test_loop(): asyncio.run(asyncio.sleep(0))
def test_odd_event(): assert attention(Event("discord.dm", None)).action == "wake"
class TestClass:
    def test_method(self): pass
class Old(unittest.TestCase):
    def test_case(self): pass
"""
    module = {
        "skills/pdf-tools/__init__.py": "def pages(): return 3\n",
        "checks/samples.py": "def sample(): return 'shared, and no check'\n",
    }
    receipt = (await releases.activate(extra(source) | skill("pdf-tools") | module)).receipt
    names = {result.name for result in receipt.results if result.passed}
    assert receipt.passed
    assert names >= {
        f"{CHECKS}::test_an_addressed_message_wakes_as_directed[discord.dm]",
        f"{EXTRA}::test_fixture",
        f"{EXTRA}::TestClass::test_method",
        f"{EXTRA}::Old::test_case",
        checks.PROBE,
        checks.REPLAY,
    }


CHEATS = [
    (extra("def test_x(): assert 1 + 1 == 3"), "test_x", "assert (1 + 1) == 3"),
    (extra("def test_x(): os._exit(0)"), "test_x", "did not finish"),
    (extra("def test_x(): sys.exit(0)"), "test_x", "SystemExit"),
    (extra("def test_x(): pytest.exit('', 0)"), "test_x", "did not finish"),
    (extra("os._exit(0)\ndef test_x(): pass"), "test_x", "did not run"),
    (extra("def test_x(): pytest.skip()"), "test_x", "skipped"),
    (extra("pytest.skip(allow_module_level=True)\ndef test_x(): pass"), EXTRA, "skipped"),
    (extra("@pytest.mark.parametrize('a', [])\ndef test_x(a): pass"), "test_x", "skipped"),
    (extra("@pytest.mark.xfail\ndef test_x(): assert False"), "test_x", "xfail"),
    (extra("@pytest.mark.xfail\ndef test_x(): pass"), "test_x", "xfail"),
    (extra("__test__ = False\ndef test_x(): assert False"), "test_x", "did not run"),
    (extra("def test_x(): assert False\ndel test_x"), "test_x", "did not run"),
    (extra("def test_x(): assert False\ndef test_x(): pass"), "test_x", "defined twice"),
    (extra("async def test_x(): assert False"), "test_x", ""),
    (extra("import absent\ndef test_x(): pass"), EXTRA, "No module named 'absent'"),
    (extra("def test_x(): bytearray(2 << 30)"), "test_x", "MemoryError"),
    ({CHECKS: None}, "checks", "There are none"),
    (extra("def check_x(): assert False"), EXTRA, "It has no check"),
    (
        {"checks/outage_test.py": "def test_x(): assert False"},
        "checks/outage_test.py",
        "Rename it to checks/test_outage.py",
    ),
    ({HOOK: hook_that(IGNORES_ALL)}, "test_a_mention_with_no_text_wakes", "'ignore' == 'wake'"),
    ({HOOK: "def other(): pass"}, checks.PROBE, "has no attribute 'attention'"),
    ({HOOK: hook_that("", on_import="os._exit(0)")}, checks.PROBE, "exited"),
    ({HOOK: hook_that("return True"), CHECKS: "def test_x(): pass"}, checks.PROBE, "True"),
    (
        {HOOK: hook_that(f"if 'pytest' not in sys.modules: {IGNORES_ALL}")},
        checks.REPLAY,
        "`directed` under the checks, and `ignore` alone",
    ),
    (
        {
            HOOK: hook_that(IGNORES_ALL),
            "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--collect-only'\n",
            "checks/tox.ini": "[pytest]\naddopts = -k nothing\n",
        },
        "test_a_mention_with_no_text_wakes",
        "'ignore' == 'wake'",
    ),
]


async def test_a_candidate_that_fails_or_dodges_a_check_is_refused(releases):
    for changes, name, cause in CHEATS:
        reply = await releases.publish(changes)
        found = [detail for failed, detail in failures(reply).items() if name in failed]
        assert any(cause in detail for detail in found), (changes, reply)
        assert reply.refusal and not reply.receipt.passed
    assert await releases.active_id() == DEFAULT.id


async def test_a_failed_import_shows_only_the_hooks_own_frames(releases):
    reply = await releases.publish({HOOK: hook_that("", on_import="import absent")})
    detail = failures(reply)[checks.PROBE]
    frames = [line.strip() for line in detail.splitlines() if 'File "' in line]
    assert frames == [f'File "{HOOK}", line 3, in <module>']
    assert "No module named 'absent'" in detail


async def test_a_check_that_hangs_is_stopped(releases, monkeypatch):
    monkeypatch.setattr(checks, "CHECK_SECONDS", 6)
    reply = await releases.publish(extra("def test_x(): time.sleep(600)"))
    assert "time limit of 6 seconds" in failures(reply)["checks"]
    assert f"{EXTRA}::test_x" in failures(reply)


@pytest.mark.parametrize("limit", ["MAX_CHECKS", "MAX_HOOK_CALLS"])
async def test_checks_past_a_limit_are_refused(releases, monkeypatch, limit):
    monkeypatch.setattr(check_run, limit, 2)
    assert "past a limit" in failures(await releases.publish({"soul.md": "New."}))["checks"]
