import asyncio
import os
import sys

import psutil
import pytest

from tests.fakes.collector import attributes, collecting
from tests.processes import eventually
from tests.releases.operating import (
    DEFAULT,
    HOOK,
    Releases,
    chatter,
    hook_that,
    mention,
    skill,
    verdicts,
)
from wakeful.behavior.symptoms import place_of
from wakeful.behavior.vocabulary import Vocabulary
from wakeful_releases import attending, kernels

MISBEHAVING = hook_that(
    """
    match event.text:
        case "raise": raise KeyError("oops")
        case "exit": sys.exit(0)
        case "die": os._exit(0)
        case "loop":
            while True:
                try:
                    while True: pass
                except BaseException: pass
        case "sleep": time.sleep(60)
        case "swell": bytearray(2 << 30)
        case "none": return None
        case "string": return "wake"
        case "urgent": return AttentionDecision.wake("urgent")
        case "unnamed": return AttentionDecision.ignore(7)
        case "wordy": return AttentionDecision.ignore("\\ud800\\0" + "no\\n" * 999_999)
        case "pid": return AttentionDecision.ignore(str(os.getpid()))
    """
)


async def test_the_default_wakes_when_addressed_and_ignores_the_rest(releases):
    decisions = await releases.attend(mention(), chatter(), mention(""))
    assert verdicts(decisions) == ["directed", "ignore", "directed"]
    assert decisions[1].reason == "not addressed to me"
    assert {each.release_id for each in decisions} == {DEFAULT.id}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a warden.")
async def test_no_sandbox_starts_until_a_hook_is_needed(releases):
    def wardens():
        children = psutil.Process().children()
        return {each for each in children if "wakeful.sandbox.linux.warden" in each.cmdline()}

    await releases.call("GetActive")
    await releases.call("GetRelease")
    before = wardens()
    await releases.attend(chatter())
    assert len(wardens() - before) == 1


async def test_a_fault_costs_only_the_message_that_caused_it(releases):
    await releases.activate({HOOK: MISBEHAVING})
    release = (await releases.call("GetRelease")).release
    faults = {
        "raise": ("raised", "KeyError"),
        "exit": ("raised", "SystemExit"),
        "die": ("raised", ""),
        "swell": ("raised", "MemoryError"),
        "loop": ("hung", ""),
        "sleep": ("hung", ""),
        "none": ("nonsense", ""),
        "string": ("nonsense", ""),
        "urgent": ("nonsense", ""),
        "unnamed": ("nonsense", ""),
    }
    for text, expected in faults.items():
        before, bad, after = await releases.attend(mention(), mention(text), chatter())
        assert verdicts([before, after]) == ["directed", "ignore"], text
        assert (bad.fault.kind, bad.fault.error_type) == expected, text
        assert bad.fault.detail and not bad.heed
        if text == "sleep":
            (frame,) = Vocabulary(release).symptom(bad.fault).frames
            assert place_of(frame, release)[2] == 'case "sleep": time.sleep(60)'

    raised, wordy = await releases.attend(mention("raise"), chatter("wordy"))
    assert 'File "hooks/attention.py", line' in raised.fault.detail
    assert verdicts([wordy]) == ["ignore"] and len(wordy.reason) <= 200


async def test_a_batch_of_hangs_is_answered_at_its_deadline(releases, monkeypatch):
    await releases.activate({HOOK: MISBEHAVING})
    with monkeypatch.context() as patch:
        patch.setattr(attending, "BATCH_SECONDS", 2)
        batches = [releases.attend(*[mention("sleep")] * 200) for _ in range(3)]
        for decisions in await asyncio.gather(*batches):
            assert set(verdicts(decisions)) <= {"hung", "skipped"}
            assert verdicts(decisions)[100:] == ["skipped"] * 100
    assert verdicts(await releases.attend(mention())) == ["directed"]


async def test_the_process_stays_warm_until_the_release_changes(releases):
    await releases.activate({HOOK: MISBEHAVING})
    (first,) = await releases.attend(chatter("pid"))
    _, second = await releases.attend(mention("raise"), chatter("pid"))
    assert first.reason == second.reason

    changed = await releases.activate({HOOK: MISBEHAVING + "# Changed.\n"})
    (third,) = await releases.attend(chatter("pid"))
    assert third.release_id == changed.release_id
    assert not psutil.pid_exists(int(first.reason))


async def test_a_process_that_died_while_idle_is_replaced(releases):
    await releases.activate({HOOK: MISBEHAVING})
    (found,) = await releases.attend(chatter("pid"))
    psutil.Process(int(found.reason)).kill()
    assert verdicts(await releases.attend(mention(), chatter())) == ["directed", "ignore"]


async def test_a_batch_of_the_largest_messages_is_decided(releases):
    events = [mention("\0" * (1 << 20)), chatter("é" * (1 << 19))] * 12
    assert verdicts(await releases.attend(*events)) == ["directed", "ignore"] * 12


async def test_a_hook_reads_its_release_and_nothing_else(releases, settings):
    prying = hook_that(
        """
        if event.source == "pry":
            from skills.word_lists.names import NAME
            os.chdir(os.path.dirname(__file__) + "/..")
            path, mode = event.text.split()
            open(path, mode).close()
            return AttentionDecision.ignore(NAME)
        """
    )
    names = {"skills/word-lists/names.py": "NAME = 'Ada'\n"}
    await releases.activate({HOOK: prying, **skill("word-lists"), **names})
    events = [chatter(text) for text in ("soul.md r", "soul.md a", f"{settings.home.token} r")]
    for event in events:
        event.source = "pry"
    read, *denied = await releases.attend(*events)
    assert read.reason == "Ada"
    assert [each.fault.error_type for each in denied] == ["PermissionError"] * 2


async def test_without_a_sandbox_each_event_gets_the_cause(releases, settings):
    (settings.home.path / kernels.FOLDER).touch()
    decisions = await releases.attend(mention(), chatter())
    assert verdicts(decisions) == ["unavailable"] * 2
    assert kernels.FOLDER in decisions[0].fault.detail


async def test_folders_left_by_a_crash_are_removed_and_those_in_use_are_not(settings):
    root = settings.home.path / kernels.FOLDER
    async with Releases.running(settings) as releases:
        await releases.attend(mention())
        (in_use,) = root.iterdir()
        (root / "left/workspace").mkdir(parents=True)
        for folder in root.iterdir():
            os.utime(folder, (0, 0))
        await releases.activate({"soul.md": "Be brief."})
        assert list(root.iterdir()) == [in_use]
    assert list(root.iterdir()) == []


@pytest.mark.parametrize("text, attribute", [("hi", "wakeful.attention"), ("raise", "error.type")])
async def test_each_event_has_a_span_in_its_own_trace(settings, monkeypatch, text, attribute):
    trace, parent = "ab" * 16, "cd" * 8
    async with collecting("grpc", monkeypatch) as collector, Releases.running(settings) as releases:
        await releases.activate({HOOK: MISBEHAVING})
        await releases.attend(mention(text, traceparent=f"00-{trace}-{parent}-01"))
        ((service, span),) = await eventually(lambda: collector.spans)
    assert (service, span.name) == ("wakeful-releases", "attend")
    assert (span.trace_id.hex(), span.parent_span_id.hex()) == (trace, parent)
    assert attribute in attributes(span)
