"""`wakeful behavior` and `wakeful flag`, against a running installation."""

import json

from tests.processes import assert_refused
from tests.releases.agent import DEFECTS
from tests.releases.operating import HOOK, hook_that


async def behavior(wakeful, *arguments):
    return await wakeful.run("behavior", *map(str, arguments))


async def test_an_edit_is_published_logged_compared_and_rolled_back(wakeful, tmp_path):
    await wakeful.up()
    folder = tmp_path / "my behavior"
    first = (await behavior(wakeful, "checkout", folder, "--json")).json["release_id"]
    assert "Nothing to publish" in (await behavior(wakeful, "publish", folder)).out

    (folder / "soul.md").write_text("Speak \x1b[31mlike a pirate.\n")
    assert "+Speak \\x1b[31mlike a pirate." in (await behavior(wakeful, "diff", folder)).out
    published = (await behavior(wakeful, "publish", folder, "-m", "Arr", "--json")).json
    assert published["receipt"]["passed"]
    (folder / "soul.md").write_text("Speak plainly.\n")
    assert (await behavior(wakeful, "publish", folder)).code == 0
    assert "-Speak \\x1b" in (await behavior(wakeful, "diff")).out

    rolled_back = (await behavior(wakeful, "rollback", "--json")).json["activation"]
    assert rolled_back["release_id"] == published["activation"]["release_id"]
    (change,) = (await behavior(wakeful, "diff", first[:12], "--json")).json["diffs"]
    assert change["path"] == "soul.md"
    _, newest, _, second, _ = (await behavior(wakeful, "log")).out.splitlines()
    assert "(rollback)" in newest and "operator" in second and "Arr" in second

    assert (await behavior(wakeful, "checkout", folder)).code == 0
    assert "pirate" in (folder / "soul.md").read_text()

    example = DEFECTS / "hang" / "behavior"
    assert_refused(await behavior(wakeful, "publish", example), "no record", "--replace")
    assert "checks passed" in (await behavior(wakeful, "publish", example, "--replace")).out
    assert not (example / ".wakeful-base").exists()


async def test_a_stale_checkout_is_refused_and_can_be_brought_up_to_date(wakeful, tmp_path):
    await wakeful.up()
    theirs, mine, clashing = folders = [tmp_path / name for name in ("a", "b", "c")]
    for folder in folders:
        await behavior(wakeful, "checkout", folder)
    (theirs / "soul.md").write_text("Theirs.\n")
    (clashing / "soul.md").write_text("Clashing.\n")
    (mine / "notes.md").write_text("Mine.\n")
    await behavior(wakeful, "publish", theirs)

    stale = await behavior(wakeful, "publish", mine)
    assert stale.code == 1 and "+Theirs." in stale.err and "--merge" in stale.err
    assert_refused(await behavior(wakeful, "checkout", mine), "unpublished edits", "--yes")
    merged = await behavior(wakeful, "checkout", mine, "--merge")
    assert "changed  soul.md" in merged.out and "notes.md" not in merged.out
    assert (await behavior(wakeful, "publish", mine)).code == 0

    assert_refused(await behavior(wakeful, "checkout", clashing, "--merge"), "soul.md")
    assert (clashing / "soul.md").read_text() == "Clashing.\n"
    (clashing / "extra.md").write_text("Unwanted.\n")
    overwritten = (await behavior(wakeful, "checkout", clashing, "--yes")).out.splitlines()
    assert overwritten[:3] == ["added    notes.md", "changed  soul.md", "removed  extra.md"]
    assert (clashing / "soul.md").read_text() == "Theirs.\n"
    assert (clashing / "notes.md").exists() and not (clashing / "extra.md").exists()


async def test_a_release_is_rolled_back_fixed_and_published_again(wakeful, tmp_path):
    await wakeful.up()
    first, fixing = tmp_path / "first", tmp_path / "fixing"
    await behavior(wakeful, "checkout", first)
    (first / "soul.md").write_text("Speak Dutsh.\n")
    await behavior(wakeful, "publish", first)
    await behavior(wakeful, "rollback", 1)

    assert_refused(await behavior(wakeful, "checkout", fixing, "--release", 9), "no epoch 9")
    assert not fixing.exists()
    await behavior(wakeful, "checkout", fixing, "--release", 2)
    assert (fixing / "soul.md").read_text() == "Speak Dutsh.\n"
    (fixing / "soul.md").write_text("Speak Dutch.\n")
    assert_refused(await behavior(wakeful, "checkout", fixing, "--release", 2), "unpublished")
    assert (await behavior(wakeful, "publish", fixing, "--json")).json["activation"]["epoch"] == 4


async def test_a_hooks_fault_and_a_flag_are_shown(wakeful, tmp_path):
    await wakeful.up()
    folder = tmp_path / "behavior"
    await behavior(wakeful, "checkout", folder)
    (folder / HOOK).write_text(hook_that("if event.text == 'boom': raise KeyError"))
    await behavior(wakeful, "publish", folder)
    async with wakeful.client() as client:
        for text in ("hi", "boom"):
            last = await client.submit(text, session="room", source="discord.ambient", wait=True)
    await wakeful.run("flag", last.id, "--should", "wake")

    inputs = (await wakeful.run("inputs", "-s", "room")).out
    assert inputs.count("[") == 2 and "[fault raised KeyError] [should wake]" in inputs
    events = (await wakeful.run("events", "-s", "room")).out
    for shown in ("ignore: chatter", "[fault raised KeyError]", f"{last.id} should wake"):
        assert shown in events


async def test_bad_folders_are_refused_with_the_cause(wakeful, tmp_path):
    await wakeful.up()
    folder = tmp_path / "behavior"
    assert_refused(await behavior(wakeful, "publish", folder), "not a folder")
    await behavior(wakeful, "checkout", folder)

    check = folder / "checks/test_new.py"
    check.write_text("def test_sum():\n    assert 1 + 1 == 3\n")
    failed = await behavior(wakeful, "publish", folder)
    assert failed.code == 1 and "FAILED checks/test_new.py::test_sum" in failed.err
    check.write_text("def test_sum(:\n")
    assert_refused(await behavior(wakeful, "publish", folder), "checks/test_new.py", "line 1")

    record = folder / ".wakeful-base"
    record.write_text(json.dumps({"release_id": "0" * 64, "epoch": 1}))
    assert_refused(await behavior(wakeful, "publish", folder), "another installation")
    record.unlink()
    assert_refused(await behavior(wakeful, "publish", folder), "no record", "checkout")
    assert_refused(await behavior(wakeful, "checkout", folder, "--yes"), "no checkout")


async def test_a_decision_is_flagged_and_the_flag_withdrawn(wakeful):
    await wakeful.up()
    async with wakeful.client() as client:
        ignored = await client.submit("hi", session="room", source="discord.ambient", wait=True)
    flagged = await wakeful.run("flag", ignored.id, "--should", "wake", "--json")
    assert flagged.json["input"]["flag"] == "FLAG_SHOULD_WAKE"
    withdrawn = await wakeful.run("flag", ignored.id, "--withdraw", "--json")
    assert withdrawn.json["input"]["flag"] == "FLAG_UNSPECIFIED"
    assert_refused(await wakeful.run("flag", ignored.id), "--should")
    assert "ignored already" in (await wakeful.run("flag", ignored.id, "--should", "ignore")).out
    assert "is withdrawn" in (await wakeful.run("flag", ignored.id, "--withdraw")).out
    assert_refused(await wakeful.run("flag", "x", "--should", "answer"), "'--should': 'answer' is")
    assert_refused(await wakeful.run("cases", "show", "repair.1"), "a whole number")
