import json
import re
from importlib import import_module
from pkgutil import iter_modules

import pytest

from tests.cli.screen import on_terminal
from tests.processes import Installation, assert_refused, eventually
from wakeful_cli import grammar


def next_step(result):
    """The arguments of the command that it suggested."""
    return result.err.rpartition("wakeful ")[2].split()


async def test_send_prints_the_speech_and_is_safe_to_repeat(wakeful, provider):
    await wakeful.up()
    sent = await wakeful.run("send", "-", "--request-id", "once", stdin=b"@say hello")
    again = await wakeful.run("send", "@say hello", "--request-id", "once", "--json")
    listed = await wakeful.run("inputs", "--json")

    assert (sent.code, sent.out, sent.err) == (0, "hello\n", "")
    assert again.json["input"]["state"] == "INPUT_STATE_REPLIED"
    assert listed.json["inputs"] == [again.json["input"]]
    assert len(provider.requests) == 1
    assert_refused(await wakeful.run("send", "other", "--request-id", "once"), "once")


async def test_bad_messages_get_one_line_and_admit_nothing(wakeful):
    await wakeful.up()
    assert_refused(await wakeful.run("send", " "), "empty")
    assert_refused(await wakeful.run("send", "-", stdin=b"x" * (2**20 + 1)), "1 MiB")
    assert_refused(await wakeful.run("send", "hi", "--session", "../up"), "session name")
    assert_refused(await wakeful.run("send", "hi", settings={"gateway.token": "wrong"}), "token")
    assert_refused(await wakeful.run("cancel", "nonsense"), "nonsense")
    assert (await wakeful.run("session", "list", "--json")).json["sessions"] == []


async def test_text_cannot_drive_the_terminal(wakeful):
    await wakeful.up()
    text = "\x1b]0;title\x07 \x9b2J \0 [bold]🙂[/] \u202e"
    sent = await wakeful.run("send", "-", stdin=f"@say {text}".encode() + b"\xff")
    views = [await wakeful.run(*c.split()) for c in ("inputs", "events", "inputs --json")]

    assert "[bold]🙂[/]" in sent.out
    assert all(view.out.replace("\n", "").isprintable() for view in [sent, *views])
    assert views[-1].json["inputs"][0]["text"] == f"@say {text}\ufffd"
    assert (await wakeful.run("send", b"@say \xed\xa0\x80")).code == 0


async def test_unsent_prose_is_shown_but_never_as_the_reply(wakeful):
    await wakeful.up()
    result = await wakeful.run("send", "@mumble")
    assert (result.code, result.out) == (1, "")
    assert "no_reply(silent)" in result.err
    assert "a private thought" in result.err


async def test_a_failure_suggests_the_retry_that_mends_it(wakeful, provider):
    await wakeful.up()
    failed = await wakeful.run("send", "@break")
    assert failed.code == 1
    assert "failed(provider_" in failed.err
    provider.script.mended = True

    retried = await wakeful.run(*next_step(failed))

    assert (retried.code, retried.out) == (0, "mended\n")
    assert "--yes" not in (await wakeful.run(*next_step(failed))).err  # It has its reply now.


async def test_a_retry_after_code_ran_asks_first(wakeful, provider):
    await wakeful.up()
    retry = next_step(await wakeful.run("send", "@work-then-break"))
    provider.script.mended = True
    assert_refused(await wakeful.run(*retry), "twice", "--yes")
    assert (await wakeful.run(*retry, "--yes")).out == "mended\n"


async def test_a_spent_budget_suggests_continuing(wakeful, provider):
    await wakeful.up(settings={"turns.max_steps": 2})
    held = await wakeful.run("send", "@loop")
    assert "held(step_budget)" in held.err
    provider.script.mended = True
    assert (await wakeful.run(*next_step(held))).out == "mended\n"


async def test_ctrl_c_leaves_the_input_running_until_it_is_cancelled(wakeful, provider):
    await wakeful.up()
    sending = wakeful.start("send", "@slow")
    await provider.wait_for_requests(1)
    assert (await wakeful.run("status", "--json")).json["running"] == 1

    interrupted = await sending.interrupt()
    cancelled = await wakeful.run(*next_step(interrupted))

    assert interrupted.code == 130
    assert cancelled.code == 0
    assert "failed(cancelled)" in cancelled.out


async def test_following_events_gives_the_journal_as_it_grows(wakeful):
    await wakeful.up()
    following = wakeful.start("events", "--follow", "--json")
    await wakeful.run("send", "@say hello")
    journal = (await wakeful.run("events", "--json")).json["events"]
    await eventually(lambda: following.out.count("\n") >= len(journal))
    assert [json.loads(line)["event"] for line in following.out.splitlines()] == journal
    assert "Traceback" not in (await following.interrupt()).err


async def test_a_stopped_session_holds_its_inputs_until_resumed(wakeful):
    await wakeful.up()
    await wakeful.run("send", "@say hello", "--session", "work")
    assert_refused(await wakeful.run("session", "stop", "work"), "session resume work", "--yes")
    await wakeful.run("session", "stop", "work", "--yes")
    assert "stopped" in (await wakeful.run("session", "list")).out

    send = ["send", "@say later", "--session", "work", "--request-id", "later"]
    held = await wakeful.run(*send)
    assert next_step(held) == ["session", "resume", "work"]
    await wakeful.run(*next_step(held))
    assert (await wakeful.run(*send)).out == "later\n"


async def test_reset_and_delete_ask_first(wakeful):
    await wakeful.up()
    await wakeful.run("send", "@say hello")
    assert_refused(await wakeful.run("session", "reset", "main"), "--yes")
    assert_refused(await wakeful.run("session", "delete", "main"), "--yes")
    assert_refused(await wakeful.run("session", "delete", "mian"), "mian")

    await wakeful.run("session", "reset", "main", "--yes")
    assert (await wakeful.run("events")).out.count("session_reset") == 1
    assert (await wakeful.run("session", "delete", "main", "--yes", "--json")).json == {}
    assert (await wakeful.run("session", "list", "--json")).json["sessions"] == []


async def test_status_names_a_missing_service(wakeful):
    await wakeful.serve("releases")
    await wakeful.serve("maintenance")
    await wakeful.serve("admission")
    await wakeful.serve("gateway")
    faulty = await wakeful.run("status")
    assert faulty.code == 1
    assert "turns" in faulty.out
    await wakeful.serve("turns")
    assert (await wakeful.run("status")).code == 0


@pytest.mark.parametrize("split", [False, True])
async def test_an_edited_config_locks_no_command_out(wakeful, tmp_path, database_url, split):
    del wakeful.settings["database.url"]
    wakeful.write_config({"gateway.token": "the-first-token", "database.url": database_url})
    launcher = await wakeful.up(split=split)
    wakeful.write_config({"gateway.token": "the-second-token"})
    assert "gateway.token" in (await wakeful.run("status")).out

    wakeful.home.config.write_text("[model]\nname = oops\n")
    status = await wakeful.run("status")
    assert status.code == 1 and "admission" in status.out and "line 2" in status.out
    assert (await wakeful.run("send", "@say hello")).out == "hello\n"
    backup = await wakeful.run("backup", str(tmp_path / "backup.zip"))
    assert "Backed up 1 session" in backup.out and "line 2" in backup.err
    wrong = await wakeful.run("status", settings={"gateway.token": "wrong"})
    assert_refused(wrong, "The token is wrong")

    assert b"the-first-token" in kept_by_gateway(wakeful)
    await launcher.stop()
    assert not kept_by_gateway(wakeful)
    assert_refused(await wakeful.run("status"), "line 2")


def kept_by_gateway(wakeful):
    return b"".join(file.read_bytes() for file in wakeful.home.path.glob("run/gateway.*.to*"))


async def test_a_token_from_the_environment_stays_off_the_disk(wakeful):
    chosen = {"gateway.token": "only-in-the-environment"}
    await wakeful.up(settings=chosen)
    assert (await wakeful.run("status", settings=chosen)).code == 0
    assert not kept_by_gateway(wakeful)


async def test_send_loads_no_library_that_it_has_no_use_for(wakeful, monkeypatch):
    await wakeful.up()
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    sent = await wakeful.run("send", "@say hello")
    assert sent.out == "hello\n" and "grpc" in sent.err
    assert not re.findall(r"\| +(pydantic|asyncpg|rich|opentelemetry)\b", sent.err)


async def test_a_session_that_does_not_exist_is_named(wakeful):
    await wakeful.up()
    for listing in ("inputs", "events"):
        result = await wakeful.run(listing, "--session", "mian", "--json")
        assert (result.code, result.json[listing]) == (0, [])
        assert "no session mian" in result.err
    following = wakeful.start("events", "--session", "mian", "--follow")
    await eventually(lambda: "Waiting for it" in following.err)
    await wakeful.run("send", "@say hello", "--session", "mian")
    await following.printed("spoke")
    assert (await wakeful.run("inputs", "--session", "mian")).err == ""


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["send", "what", "is", "this"], "quotes"),
        (["send", "-5 plus 3"], "Put --"),
        (["send", "hi", "--sesion", "x"], "No such option"),
        (["send", "hi", "--session", ""], "empty"),
        (["session", "delete", "", "--yes"], "empty"),
        (["session"], "list, stop"),
        (["exprot"], "'export'"),
        (["events", "--after", "-1"], "whole number"),
    ],
)
async def test_a_wrong_command_line_gets_a_hint(tmp_path, arguments, hint):
    async with Installation(tmp_path) as stopped:
        result = await stopped.run(*arguments)
    assert_refused(result, hint)
    assert result.code == 2


async def test_the_help_lists_every_module_of_the_grammar(tmp_path):
    async with Installation(tmp_path) as stopped:
        shown = await stopped.run()
    listed = set(re.findall(r"^  ([a-z]+) ", shown.out, re.MULTILINE))
    names = (f"{grammar.__name__}.{each.name}" for each in iter_modules(grammar.__path__))
    tops = [module.top for module in map(import_module, names) if hasattr(module, "top")]
    assert shown.code == 0
    assert listed == {name for top in tops for name in top.commands}


async def test_a_terminal_is_told_of_provider_retries(wakeful, provider):
    await wakeful.up(settings={"model.tries": 50})
    with on_terminal(wakeful, "send", "@break") as screen:
        await screen.shows("Trying again (2 of 50)")
        provider.script.mended = True
        await screen.shows("mended")
        assert await screen.exit_code() == 0


async def test_the_inbox_lists_what_needs_the_operator_in_every_session(wakeful):
    await wakeful.up(settings={"turns.max_steps": 2})
    assert "Nothing is held" in (await wakeful.run("inbox")).out
    async with wakeful.client() as client:
        for verb in ("say", "break", "loop"):
            await client.submit(f"@{verb}", session=verb, wait=True)
    entries = (await wakeful.run("inbox", "--json")).json["entries"]
    assert [entry["input"]["session"] for entry in entries] == ["loop", "break"]
    shown = await wakeful.run("inbox")
    assert "held(step_budget)" in shown.out and "failed(" in shown.out
    assert next_step(shown) == ["continue", entries[0]["input"]["id"]]
