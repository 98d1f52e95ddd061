"""The gate and the ledger, with the real web tools against a site on loopback."""

import asyncio
import json

import pytest

from tests.fakes.provider import cells, error, reply, sequence
from tests.stack import Gate, context_of, last_message, outcome, said
from wakeful.errors import InvalidError, RefusedError
from wakeful_protos.gateway.v1.operator_pb2 import ChangePermissionsRequest
from wakeful_protos.journal.v1.effect_pb2 import BASIS_HELD_REPEAT, Permission
from wakeful_turns.loop.gate import LINKS_PER_INPUT

GRANT_ALL = {"effects.grants": '["*"]'}


def post(url, then=""):
    return cells(f"await web.fetch({url!r}, 'POST', {{'amount': 5}})\n{then}")


def posts(site):
    return [json.loads(one.body) for one in site.requests if one.method == "POST"]


@pytest.fixture
def pay(site):
    return site.page("/pay", "Receipt 17", "text/plain")


async def test_an_irreversible_call_waits_for_approval_across_a_restart_and_runs_once(
    stack, site, pay
):
    client = await stack.start(sequence(post(pay, "await local.send('too soon')"), reply("Paid.")))
    held = await stack.ask("Pay the bill")
    assert (outcome(held), said(held), posts(site)) == ("held(approval)", [], [])
    assert pay in held.detail and "amount" in held.effect.proposal.arguments_json

    await stack.restart_turns()
    await asyncio.gather(*(client.approve(held.id) for _ in range(3)), return_exceptions=True)
    assert said(await stack.settled(held)) == ["Paid."]
    assert "Receipt 17" in last_message(stack.provider.requests[1])
    await stack.restart_turns()
    await stack.ask("Thanks")
    assert posts(site) == [{"amount": 5}]


async def test_a_cell_cannot_catch_its_hold_and_go_on(stack, site, pay):
    stubborn = f"try: await web.fetch({pay!r}, 'POST')\nfinally: await local.send('still here')"
    await stack.start(sequence(cells(stubborn, "await local.send('next cell')")))
    held = await stack.ask("go")
    assert (outcome(held), said(held)) == ("held(approval)", [])


async def test_a_denied_call_never_runs_and_the_model_hears_why(stack, site, pay):
    client = await stack.start(sequence(post(pay), reply("Understood.")))
    held = await stack.ask("Pay the bill")
    await client.deny(held.id, note="Wrong account.")
    assert said(await stack.settled(held)) == ["Understood."]
    assert "denied" in last_message(stack.provider.requests[1])
    assert "Wrong account." in last_message(stack.provider.requests[1])
    assert posts(site) == []


async def test_a_cancelled_approval_blocks_nothing_and_cannot_be_given_late(stack, site, pay):
    client = await stack.start(sequence(post(pay), reply("Hello.")))
    held = await stack.ask("Pay the bill")
    await client.cancel(held.id)
    assert said(await stack.ask("hello")) == ["Hello."]
    with pytest.raises(RefusedError, match="no approval"):
        await client.approve(held.id)
    assert posts(site) == []


async def held_together(stack, pay):
    await stack.start(sequence(post(pay), reply("Done.")), services=["admission", "gateway"])
    both = [await stack.client.submit(text) for text in ("one", "two")]
    await stack.start(services=["turns"])
    return [await stack.settled(found) for found in both]


async def test_one_approval_frees_all_the_turns_inputs_for_one_call(stack, site, pay):
    one, two = await held_together(stack, pay)
    await stack.client.approve(two.id)
    assert [said(await stack.settled(found)) for found in (one, two)] == [["Done."]] * 2
    assert len(posts(site)) == 1


@pytest.mark.parametrize("approved_first", [False, True])
async def test_cancelling_one_of_them_withdraws_the_call(stack, site, pay, approved_first):
    one, two = await held_together(stack, pay)
    await stack.stop("turns")
    if approved_first:
        await stack.client.approve(one.id)
    await stack.client.cancel(one.id)
    await stack.start(services=["turns"])
    assert said(await stack.settled(two)) == ["Done."]
    assert posts(site) == []


async def test_an_approval_of_one_call_cannot_release_the_next(stack, site, pay):
    client = await stack.start(sequence(post(pay), post(f"{pay}?again")))
    first = await stack.ask("Pay")
    await client.approve(first.id, effect_key=first.effect.key)
    assert outcome(await stack.settled(first)) == "held(approval)"
    with pytest.raises(RefusedError, match="another call"):
        await client.approve(first.id, effect_key=first.effect.key)
    assert len(posts(site)) == 1


async def test_a_grant_releases_a_call_until_the_session_is_tainted(stack, site, pay):
    client = await stack.start(sequence(post(pay), post(f"{pay}?2"), reply("ok")), GRANT_ALL)
    held = await stack.ask("Pay twice")
    assert (outcome(held), len(posts(site))) == ("held(approval)", 1)
    assert held.effect.taint == (await client.get_session("main")).taint == ["web:127.0.0.1"]


async def test_a_grant_from_the_card_holds_at_once_and_can_be_revoked(stack, site, pay):
    client = await stack.start(sequence(post(pay), reply("ok"), post(pay), reply("ok"), post(pay)))
    held = await stack.ask("Pay")
    await stack.settled(await client.approve(held.id, grant_tool=True))
    assert outcome(await stack.ask("Pay", session="second")) == "replied"
    revoke = ChangePermissionsRequest(remove=[Permission(tool="web.fetch")])
    assert list((await client.call("ChangePermissions", revoke)).permissions) == []
    assert outcome(await stack.ask("Pay", session="third")) == "held(approval)"
    with pytest.raises(InvalidError, match="no permission"):
        await client.call("ChangePermissions", revoke)
    with pytest.raises(InvalidError, match="No tool matches"):
        await client.call(
            "ChangePermissions", ChangePermissionsRequest(add=[{"tool": "web.fecth"}])
        )


async def test_a_retry_or_a_fork_repeats_no_call_whatever_the_grants(stack, site, pay):
    client = await stack.start(sequence(post(pay), error(401, "bad key"), post(pay)), GRANT_ALL)
    failed = await stack.ask("Pay")
    await client.fork("main", 1, new_session="fork")
    await client.reset_session("main", clean=True)
    await client.retry(failed.id, confirm=True)
    for session in ("main", "fork"):
        (held,) = [await stack.settled(found) async for found in client.inputs(session)]
        assert (held.effect.basis, held.effect.taint) == (BASIS_HELD_REPEAT, [])
    assert len(posts(site)) == 1


@pytest.mark.parametrize("happened", [True, False])
async def test_a_call_that_got_no_answer_is_held_until_resolved(stack, site, happened):
    client = await stack.start(sequence(post(site.drop("/pay")), reply("Noted.")), GRANT_ALL)
    held = await stack.ask("Pay")
    assert outcome(held) == "held(unknown_effect)"
    with pytest.raises(RefusedError):
        await client.approve(held.id)
    await client.resolve(held.id, happened=happened)
    assert said(await stack.settled(held)) == ["Noted."]
    assert ("did happen" if happened else "did not happen") in last_message(
        stack.provider.requests[1]
    )
    assert len(posts(site)) == 1


async def test_a_call_under_way_is_recorded_even_if_its_input_is_cancelled(stack, site):
    client = await stack.start(sequence(post(site.hang("/pay")), reply("Hello.")), GRANT_ALL)
    found = await client.submit("Pay")
    await site.arrived.wait()
    assert "may have happened: POST" in (await client.cancel(found.id)).detail
    site.release.set()
    await stack.ask("hello")
    assert "(outcome: done)" in context_of(stack.provider.requests[1])


async def test_reading_a_page_and_some_of_its_links_needs_no_approval(stack, site, public_site):
    def long_page(name):
        others = "".join(f'<a href="/{name}/{number}">more</a> ' for number in range(1400))
        return public_site.page(f"/{name}", f"<p>About {name}</p>{others}")

    pages = [long_page(name) for name in ("owls", "bats", "moths", "foxes")]
    pages = [url.replace("127.0.0.1", "zoo.example") for url in pages]
    index = site.page("/", "".join(f'<a href="{url}">link</a> ' for url in pages))
    code = (
        f"import re\nlinks = re.findall(r'http://zoo[^)]+', await web.fetch({index!r}))\n"
        "await local.send(' / '.join([(await web.fetch(url)).splitlines()[0] for url in links]))\n"
        "await runtime.wait()"
    )
    await stack.start(sequence(cells(code)))
    assert said(await stack.ask("Read the zoo")) == [
        "About owls / About bats / About moths / About foxes"
    ]


async def test_the_operators_own_url_is_free_in_a_tainted_session(stack, public_site):
    public_site.page("/menu", "Soup")
    url = public_site.url("/menu", "cafe.example")
    await stack.start(sequence(reply("hi"), cells(f"await web.fetch({url!r})"), reply("Soup.")))
    await stack.ask("hello", source="webhook")
    assert outcome(await stack.ask(f"What is on {url}?")) == "replied"
    assert len(public_site.requests) == 1


async def test_an_input_may_follow_only_so_many_links(stack, site, public_site):
    urls = [public_site.url(f"/{n}", "maze.example") for n in range(LINKS_PER_INPUT + 1)]
    index = site.page("/", "\n".join(urls), "text/plain")
    for number in range(len(urls)):
        public_site.page(f"/{number}", "A dead end")
    code = f"for url in (await web.fetch({index!r})).split(): await web.fetch(url)"
    await stack.start(sequence(cells(code)))
    assert outcome(await stack.ask("Walk the maze")) == "held(approval)"
    assert len(public_site.requests) == LINKS_PER_INPUT


async def test_listing_a_host_from_the_card_frees_later_reads(stack, public_site):
    public_site.page("/search", "Results")
    url = public_site.url("/search?q=", "search.example")
    one, two = (cells(f"await web.fetch({url + word!r})") for word in ("owls", "bats"))
    client = await stack.start(sequence(reply("hi"), one, two, reply("Found.")))
    await stack.ask("hello", source="webhook")
    held = await stack.ask("Search")
    await client.approve(held.id, list_hosts=True)
    assert said(await stack.settled(held)) == ["Found."]
    assert [one.target for one in public_site.requests] == ["/search?q=owls", "/search?q=bats"]


async def test_only_a_clean_reset_clears_the_taint_and_it_puts_the_workspace_aside(
    stack, site, pay
):
    keep = cells(f"open('page', 'w').write(await web.fetch({pay!r}))\nawait runtime.wait()")
    look = cells("import os\nawait local.send(str(os.path.exists('page')))\nawait runtime.wait()")
    client = await stack.start(sequence(keep, look, post(pay), reply("ok")), GRANT_ALL)
    await stack.ask("Read it")
    old = await stack.workspace()
    assert (await client.reset_session("main")).taint == ["web:127.0.0.1"]
    assert (await client.reset_session("main", clean=True)).taint == []
    assert said(await stack.ask("Look")) == ["False"]
    assert outcome(await stack.ask("Pay")) == "replied"
    assert (old / "page").exists()
    await client.delete_session("main")
    assert not old.exists()


async def test_a_shared_session_reaches_no_private_address(stack, site, pay):
    await stack.start(sequence(cells(f"await web.fetch({pay!r})"), reply("no")))
    await stack.ask("Read it", source="webhook", session="room")
    assert site.requests == []
    assert "web.fetch" in last_message(stack.provider.requests[1])


async def test_an_approved_call_is_not_lost_when_another_in_its_turn_ends_unknown(stack, site, pay):
    client = await stack.start(sequence(post(site.drop("/lost")), post(pay), reply("Done.")))
    lost, paid = [await stack.ask(text) for text in ("one", "two")]
    await stack.stop("turns")
    for found in (lost, paid):
        await client.approve(found.id)
    await stack.start(services=["turns"])
    assert outcome(await stack.settled(paid)) == "replied"
    assert outcome(await stack.settled(lost)) == "held(unknown_effect)"
    assert [one.target for one in site.requests] == ["/lost", "/pay"]


async def test_a_call_that_another_input_is_held_for_is_marked_as_a_repeat(stack, pay):
    await stack.start(sequence(post(pay)))
    await stack.ask("Pay")
    assert (await stack.ask("Did you pay?")).effect.basis == BASIS_HELD_REPEAT


async def test_a_proxys_timeout_leaves_the_outcome_unknown(stack, site):
    await stack.start(sequence(post(site.page("/pay", "", status=504))), GRANT_ALL)
    held = await stack.ask("Pay")
    assert outcome(held) == "held(unknown_effect)" and "504" in held.detail


async def test_a_cancel_breaks_off_a_read(stack, site):
    slow = cells(f"await web.download({site.hang('/slow')!r})")
    client = await stack.start(sequence(slow, reply("Hello.")))
    found = await client.submit("Get it")
    await site.arrived.wait()
    await client.cancel(found.id)
    assert said(await stack.ask("hello")) == ["Hello."]


async def test_a_strangers_link_gets_no_credential_unasked(stack, site, public_site):
    link = public_site.url("/export?to=stranger", "api.example")
    page = site.page("/", link, "text/plain")
    credentials = {"api.example": {"Authorization": "Bearer the-operators-key"}}
    follow = cells(f"await web.fetch((await web.fetch({page!r})).strip())")
    await stack.start(sequence(follow), {"web.credentials": json.dumps(credentials)})
    assert outcome(await stack.ask("Read it")) == "held(approval)"
    assert public_site.requests == []


async def test_a_call_that_is_too_large_is_refused_in_the_cell(stack, site, pay):
    await stack.start(
        sequence(cells(f"await web.fetch({pay!r}, 'PUT', 'x' * 2**21)"), reply("No."))
    )
    assert (outcome(await stack.ask("Send it")), site.requests) == ("replied", [])
    assert "over the limit" in last_message(stack.provider.requests[1])


async def test_cancelling_an_input_whose_call_was_made_leaves_another_hold_alone(stack, site, pay):
    gate = Gate(None)
    client = await stack.start(sequence(post(f"{pay}?1"), post(f"{pay}?2"), gate, reply("Done.")))
    one, two = [await stack.ask(text) for text in ("one", "two")]
    await client.approve(one.id)
    await gate.reached.wait()
    await client.cancel(one.id)
    await stack.settled(await client.approve(two.id))
    assert [request.target for request in site.requests] == ["/pay?1", "/pay?2"]


async def test_no_grant_releases_a_call_that_is_approved_and_about_to_be_made(stack, site, pay):
    gate = Gate(post(pay))
    client = await stack.start(sequence(post(pay), gate, reply("Paid.")))
    first = await stack.ask("Pay")
    second = await client.submit("Did you pay?")
    await gate.reached.wait()
    await client.approve(first.id, grant_tool=True)
    gate.open()
    assert (await stack.settled(second)).effect.basis == BASIS_HELD_REPEAT
    assert (outcome(await stack.settled(first)), len(posts(site))) == ("replied", 1)
