"""Workers that die around an irreversible call."""

import json

import pytest

from tests.fakes.provider import cells, reply, sequence
from tests.fakes.web import serving
from tests.stack import context_of, events_of, outcome, said, until
from wakeful_protos.journal.v1.effect_pb2 import BASIS_HELD_REPEAT


@pytest.fixture
async def site(wakeful):
    async with serving() as site:
        wakeful.settings["web.allow_hosts"] = json.dumps([site.host])
        yield site


def post(url):
    return cells(f"await web.fetch({url!r}, 'POST')\nimport time\ntime.sleep(600)")


async def test_a_call_with_a_result_is_not_made_again_and_reissuing_it_needs_approval(
    wakeful, client, provider, site
):
    wakeful.settings["effects.grants"] = '["*"]'
    provider.script = sequence(post(site.page("/pay", "paid")))
    worker = await wakeful.serve("turns")
    found = await client.submit("Pay")
    await until(client, "effect_finished")
    await worker.kill()
    await wakeful.serve("turns")
    held = await client.get_input(found.id, wait=True)
    assert (outcome(held), held.effect.basis) == ("held(approval)", BASIS_HELD_REPEAT)
    assert "/pay (outcome: done)" in context_of(provider.requests[1])
    assert len(site.requests) == 1


@pytest.mark.parametrize("released_by", ["grant", "approval"])
async def test_a_kill_between_intent_and_result_waits_for_the_operators_word(
    wakeful, client, provider, site, tmp_path, released_by
):
    provider.script = sequence(post(site.hang("/pay")), reply("It went through."))
    grants = {"effects.grants": '["*"]'} if released_by == "grant" else {}
    worker = await wakeful.serve("turns", settings=grants)
    found = await client.submit("Pay", wait=not grants)
    if not grants:
        await client.approve(found.id)
    await site.arrived.wait()
    await worker.kill()
    await wakeful.serve("turns", settings=grants)
    held = await client.get_input(found.id, wait=True)
    assert outcome(held) == "held(unknown_effect)" and "/pay" in held.detail

    assert (await wakeful.run("resolve", found.id, "--happened")).out == "It went through.\n"
    assert said(await client.get_input(found.id)) == ["It went through."]
    assert len(site.requests) == 1

    await wakeful.run("export", "--out", trace := tmp_path / "trace")
    (intent,) = await events_of(client, "effect_started")
    for seq in (intent.seq, intent.seq + 1, intent.seq + 2):
        replayed = await wakeful.run("replay", trace, "--from", str(seq), "--json")
        assert [one["reason"] for one in replayed.json["outcomes"]] == ["unknown_effect", ""]
