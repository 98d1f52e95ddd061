import json

import pytest

from tests.cli.screen import on_terminal
from tests.fakes.provider import cells, reply, sequence
from tests.fakes.web import serving
from tests.processes import assert_refused
from wakeful_cli import calls
from wakeful_protos.journal.v1 import effect_pb2 as fx


@pytest.fixture
async def site(wakeful):
    async with serving() as site:
        wakeful.settings["web.allow_hosts"] = json.dumps([site.host])
        yield site


@pytest.fixture
def pay(site):
    return site.page("/pay", "Receipt", "text/plain")


def post(url):
    return cells(f"await web.fetch({url!r}, 'POST', 'five pounds')")


async def held(wakeful):
    return (await wakeful.run("send", "Pay", "--json")).json["input"]["id"]


def test_a_call_is_shown_whole_and_nothing_in_it_hides():
    arguments = json.dumps({"to\n": "a\u200b\U000e0041\x9b", "body": "x" * 9000 + "end"})
    proposal = fx.Proposal(
        arguments_json=arguments,
        summary="Pay\n  Taint      none",
        effect_class=fx.EFFECT_CLASS_IRREVERSIBLE,
    )
    effect = fx.Effect(proposal=proposal, taint=["file:\u202ea"], basis=fx.BASIS_HELD_TAINTED)
    lines = calls.describe(effect).split("\n")
    assert lines[0].endswith(r'"to\n": "a\u200b\U000e0041\x9b"')
    assert lines[1].endswith("x" * 9000 + 'end"')
    assert [line for line in lines if line.startswith("  Taint")] == [r"  Taint      file:\u202ea"]


async def test_a_script_approves_the_call_that_every_view_shows(wakeful, provider, site, pay):
    provider.script = sequence(post(pay), reply("Paid."))
    await wakeful.up()
    sent = await wakeful.run("send", "Pay")
    input_id = sent.err.split()[-1]
    assert (sent.code, sent.out, site.requests) == (1, "", [])
    for view in (sent, await wakeful.run("inputs"), await wakeful.run("events")):
        assert all(each in view.err for each in (pay, f"approve {input_id}", f"deny {input_id}"))
    assert_refused(await wakeful.run("resolve", input_id, "--happened"), "held(approval)")

    approved = await wakeful.run("approve", input_id, "--grant")

    assert (approved.code, approved.out, len(site.requests)) == (0, "Paid.\n", 1)
    assert "five pounds" in approved.err and "irreversible" in approved.err
    assert_refused(await wakeful.run("approve", input_id, "--yes"), "replied")
    assert "web.fetch" in (await wakeful.run("permissions")).out
    events = await wakeful.run("events")
    assert events.err == "" and "approved" in events.out and "[taint web:" in events.out
    assert "web:127.0.0.1" in (await wakeful.run("session", "list")).out
    assert "--clean" in (await wakeful.run("session", "reset", "main", "--yes")).out
    await wakeful.run("session", "reset", "main", "--clean", "--yes")
    assert "web:" not in (await wakeful.run("session", "list")).out


async def test_a_terminal_is_asked_and_its_yes_covers_only_the_call_shown(
    wakeful, provider, site, pay
):
    provider.script = sequence(post(pay), post(f"{pay}?more"))
    await wakeful.up()
    input_id = await held(wakeful)
    with on_terminal(wakeful, "approve", input_id) as screen:
        await screen.shows("[y/N]")
        screen.type("\n")
        await screen.shows("Nothing was changed")
    with on_terminal(wakeful, "approve", input_id) as screen:
        await screen.shows("[y/N]")
        denied = await wakeful.run("deny", input_id, "--note", "Wrong account", "--json")
        assert denied.json["input"]["reason"] == "approval"
        screen.type("y\n")
        await screen.shows("another call")
    assert "Wrong account" in str(provider.requests[1])
    assert site.requests == []


async def test_resolving_takes_an_answer_and_assumes_none(wakeful, provider, site):
    provider.script = sequence(post(site.drop("/pay")), reply("Noted."))
    await wakeful.up(settings={"effects.grants": '["*"]'})
    input_id = await held(wakeful)
    assert_refused(await wakeful.run("resolve", input_id), "--happened", "--did-not-happen")
    assert (await wakeful.run("resolve", input_id, "--happened", "--did-not-happen")).code == 2
    for answer, result in (("", "neither yes nor no"), ("no", "Noted.")):
        with on_terminal(wakeful, "resolve", input_id) as screen:
            await screen.shows("Did it happen?")
            screen.type(f"{answer}\n")
            await screen.shows(result)
    assert "did not happen" in str(provider.requests[1])


async def test_a_chat_denies_approves_and_resolves(wakeful, provider, site, pay):
    provider.script = sequence(post(pay), post(site.drop("/lost")), reply("Settled."))
    await wakeful.up()
    await held(wakeful)
    with on_terminal(wakeful, "chat") as screen:
        await screen.shows("\x1b[?2004h")  # The prompt has taken the terminal over.
        screen.type("/deny Wrong account\r")
        await screen.shows("/lost")  # The first call's offer can be drawn after the prompt.
        await screen.shows("Type /approve")
        screen.type("/approve\r")
        await screen.shows("Make this call?")
        screen.type("y\r")
        await screen.shows("Type /resolve")
        screen.type("/resolve It is on the statement\r")
        await screen.shows("Did it happen?")
        screen.type("yes\r")
        await screen.shows("Settled.")
    assert [request.target for request in site.requests] == ["/lost"]
    assert "Wrong account" in str(provider.requests[1])
    assert "on the statement" in str(provider.requests[2])


async def test_permissions_are_listed_added_and_revoked(wakeful):
    await wakeful.up(settings={"effects.grants": '["mcp.notes.*"]'})
    added = await wakeful.run("permissions", "add", "--host", "wiki.example", "--json")
    assert added.json == {
        "permissions": [{"host": "wiki.example", "tool": ""}],
        "from_settings": [{"host": "", "tool": "mcp.notes.*"}],
    }
    assert (await wakeful.run("permissions", "--json")).json == added.json
    left = (await wakeful.run("permissions", "revoke", "--host", "wiki.example")).out
    assert "wiki" not in left and "mcp.notes.*" in left
    refused = await wakeful.run("permissions", "revoke", "--tool", "mcp.notes.*")
    assert_refused(refused, "effects.grants")
    assert_refused(await wakeful.run("permissions", "add"), "--host")


async def test_an_input_held_for_a_model_points_to_setup(wakeful):
    await wakeful.up(settings={"model.base_url": "", "model.name": ""})
    assert (await wakeful.run("send", "hi")).err.endswith("wakeful setup\n")
