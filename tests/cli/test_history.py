"""`export`, `replay` and `fork`, from the command line."""

import asyncio
import json
import random

from tests.fakes.provider import FakeProvider, cells, prose, reply, sequence
from tests.processes import Installation, assert_refused, model
from tests.replay.world import World
from wakeful_turns import setup


async def test_export_replay_compact_and_from(tmp_path):
    whole, compact = tmp_path / "whole.jsonl", tmp_path / "compact.jsonl"
    script = sequence(cells("print('x' * 100_000)"), reply("4 \x1b[2J🦉"), prose("unsent"))
    async with FakeProvider(script) as provider, Installation(tmp_path, model(provider)) as wakeful:
        launcher = await wakeful.up()
        await wakeful.run("send", "2+2?")
        await wakeful.run("send", "and?")
        assert (await wakeful.run("export", "--session", "main", "--out", whole)).code == 0
        assert (await wakeful.run("export", "--out", compact, "--compact")).code == 0
        assert_refused(await wakeful.run("export", "-s", "none", "-o", whole), "no session")
        forked = await wakeful.run("fork", "main", "--at", "1", "--name", "copy", "--json")
        assert forked.json["session"]["name"] == "copy"
        key = (await wakeful.run("key")).out
        await launcher.stop()

    # Another machine: no home, no database, no model.
    async with Installation(tmp_path / "elsewhere") as elsewhere:
        runs = await asyncio.gather(*(elsewhere.run("replay", whole) for _ in range(8)))
        assert {(run.code, run.out, run.err) for run in runs} == {(0, runs[0].out, "")}
        assert "\x1b" not in runs[0].out and "no_reply(silent)" in runs[0].out

        report = (await elsewhere.run("replay", whole, "--json", "--verify", key)).json
        assert [(o["state"], o["speech"], o["unsent"]) for o in report["outcomes"]] == [
            ("INPUT_STATE_REPLIED", [{"text": "4 \x1b[2J🦉"}], ""),
            ("INPUT_STATE_NO_REPLY", [], "unsent"),
        ]
        assert (await elsewhere.run("replay", compact, "--json", "--verify", key)).json == report
        assert compact.stat().st_size < whole.stat().st_size / 2

        events = [json.loads(line).get("event", {}) for line in whole.read_bytes().splitlines()]
        request = next(event["seq"] for event in events if "model_requested" in event)
        response = max(event["seq"] for event in events if "model_responded" in event)
        for seq in (1, request, response):
            later = (await elsewhere.run("replay", compact, "--from", str(seq), "--json")).json
            assert later["outcomes"] == [o for o in report["outcomes"] if o["seq"] >= seq]

        assert_refused(await elsewhere.run("replay", whole, "--verify", "0" * 64), "TraceCorrupted")
        assert_refused(await elsewhere.run("replay", whole, "--verify", "me"), "wakeful key")
        whole.write_bytes(whole.read_bytes()[:-300])
        assert_refused(await elsewhere.run("replay", whole), "TraceExhausted")
        assert not elsewhere.home.path.exists()


async def test_a_trace_with_an_older_prompt_replays_and_shows_the_difference(tmp_path, monkeypatch):
    def older(budgets):
        found = setup.with_prompts(budgets)
        found.system_prompt += "Always rhyme.\n"
        return found

    monkeypatch.setattr("tests.replay.world.with_prompts", older)
    path = tmp_path / "old.jsonl"
    path.write_bytes((await World(random.Random(1)).live(30)).trace())
    async with Installation(tmp_path) as wakeful:
        result = await wakeful.run("replay", path, "--diff-prompt")
    assert result.code == 0 and result.out.count("-Always rhyme.") == 1
