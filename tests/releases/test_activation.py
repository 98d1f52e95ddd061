import asyncio
from contextlib import AsyncExitStack

import asyncpg
import pytest

from tests.releases.operating import CHECKS, DEFAULT, HOOK, Releases, files_with
from wakeful.behavior import release_of
from wakeful.database import connected
from wakeful.errors import InvalidError, NotFoundError, RefusedError
from wakeful_releases.publishing import activate_default
from wakeful_releases.store import Change, Store


def soul(text):
    return {"soul.md": f"{text}\n"}


async def history(releases, **fields):
    return (await releases.call("ListActivations", **fields)).activations


async def test_replicas_that_start_together_activate_the_default_once(settings):
    async with AsyncExitStack() as stack:
        stores = [Store(await stack.enter_async_context(connected(settings))) for _ in range(4)]
        await asyncio.gather(*map(activate_default, stores))
        (only,) = await stores[0].activations(99, 99)
    assert (only.epoch, only.release_id, only.previous_id) == (1, DEFAULT.id, "")


async def test_of_any_number_of_swaps_on_one_epoch_one_wins(settings):
    async with connected(settings) as database:
        store = Store(database)
        await activate_default(store)
        swaps = [store.activate(DEFAULT.id, Change(1, f"a{n}", ""), None) for n in range(20)]
        (winner,) = filter(None, await asyncio.gather(*swaps))
        assert await store.activation() == winner


async def test_a_restart_keeps_the_published_release(settings):
    async with Releases.running(settings) as releases:
        published = await releases.activate(soul("Be terse."))
    async with Releases.running(settings) as releases:
        reply = await releases.call("GetRelease")
    assert (reply.release.id, reply.epoch) == (published.release_id, 2)


async def test_of_two_that_race_one_wins_and_the_other_is_told_why(releases):
    replies = await asyncio.gather(*(releases.publish(soul(text), 1) for text in ("One.", "Two.")))
    won, lost = sorted(replies, key=lambda reply: bool(reply.refusal))
    assert won.activation.epoch == 2 and await releases.active_id() == won.activation.release_id
    assert not lost.HasField("activation")
    assert f"operator has activated release {won.activation.release_id[:12]}" in lost.refusal
    (missed,) = lost.missed
    assert f"+{'One.' if won is replies[0] else 'Two.'}" in missed.diff


async def test_publishing_the_active_release_again_changes_nothing(releases):
    await releases.activate(soul("One."))
    again = await releases.publish({"soul.md": "\ufeffOne.\r\n", ".DS_Store": "x"}, 1)
    assert not again.refusal and not again.HasField("activation")
    assert len(await history(releases)) == 2


async def test_a_refused_candidate_leaves_a_receipt_and_cannot_be_rolled_back_to(
    releases, migrated_database_url
):
    refused = (await releases.publish({CHECKS: "def test_x(): assert False"})).receipt.release_id
    connection = await asyncpg.connect(migrated_database_url)
    rows = await connection.fetch("SELECT release_id, passed FROM receipts")
    await connection.close()
    assert list(map(tuple, rows)) == [(refused, False)]
    with pytest.raises(RefusedError, match="never active"):
        await releases.call("Rollback", release_id=refused)


async def test_each_rollback_goes_further_back_and_history_keeps_it_all(releases):
    one = await releases.activate(soul("One."), "first\0")
    two = await releases.activate(soul("Two."))
    with pytest.raises(RefusedError, match="epoch 3"):
        await releases.call("Rollback", base_epoch=2)
    for _ in range(2):
        await releases.call("Rollback", author="operator")
    with pytest.raises(RefusedError, match="No release came before"):
        await releases.call("Rollback")
    with pytest.raises(RefusedError, match="already"):
        await releases.call("Rollback", release_id=DEFAULT.id)
    again = (await releases.call("Rollback", release_id=two.release_id[:12])).activation
    assert again.receipt == two.receipt

    found, token = [], ""
    for _ in range(2):
        page = await releases.call("ListActivations", page_size=3, page_token=token)
        found, token = [*found, *page.activations], page.next_page_token
    assert token == ""
    assert [(each.epoch, each.release_id, each.rollback) for each in found] == [
        (6, two.release_id, True),
        (5, DEFAULT.id, True),
        (4, one.release_id, True),
        (3, two.release_id, False),
        (2, one.release_id, False),
        (1, DEFAULT.id, False),
    ]
    assert found[4].summary == "first\0"


async def test_a_number_is_an_epoch_and_never_the_start_of_an_id(releases):
    texts = (soul(number) for number in range(1000))
    changes = next(each for each in texts if release_of(files_with(each)).id.startswith("7"))
    seventh = (await releases.activate(changes)).release_id
    (change,) = (await releases.call("Diff", old_id="1", new_id="2")).diffs
    assert change.path == "soul.md"
    assert (await releases.call("Rollback", release_id="1")).activation.release_id == DEFAULT.id

    with pytest.raises(NotFoundError, match="no epoch 7"):
        await releases.call("Rollback", release_id="7")
    with pytest.raises(InvalidError, match="6 or more"):
        await releases.call("GetRelease", release_id="abcde")
    assert (await releases.call("GetRelease", release_id=seventh[:6])).release.id == seventh


async def test_an_async_hook_is_told_to_drop_async(releases):
    with pytest.raises(InvalidError, match="drop `async`"):
        await releases.publish({HOOK: "async def attention(event): pass"})


async def test_bad_requests_are_refused_by_the_service_itself(releases):
    for changes, named in [({HOOK: "def f(:"}, HOOK), ({"../x.md": "x"}, "../x.md")]:
        with pytest.raises(InvalidError, match=named):
            await releases.publish(changes)
    for epoch in (0, -1, 2):
        with pytest.raises(InvalidError, match="no epoch"):
            await releases.call("Publish", files=files_with(soul("x")), base_epoch=epoch)
    for release_id in ("0" * 64, "%", "\0"):
        with pytest.raises(NotFoundError):
            await releases.call("GetRelease", release_id=release_id)
    with pytest.raises(InvalidError, match="page token"):
        await history(releases, page_token="x")
