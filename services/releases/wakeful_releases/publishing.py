"""The ways in which the active release changes."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from wakeful.behavior import differences, read_folder, release_of, short_id, validate
from wakeful.errors import InvalidError, RefusedError
from wakeful_protos.releases.v1.release_pb2 import Activation, Receipt, Release, ReleaseFile
from wakeful_protos.releases.v1.releases_pb2 import PublishResponse
from wakeful_releases.checks import Checker
from wakeful_releases.store import LAST_EPOCH, Change, Store

DEFAULT = Path(__file__).with_name("default")


async def activate_default(store: Store) -> None:
    """Only if there is no release. Of replicas that start together, one does it."""
    if not await store.activations(LAST_EPOCH, 1):
        default = read_folder(DEFAULT)
        await store.add(default)
        await store.activate(default.id, Change(0, "wakeful", "The packaged default."), None)


async def publish(
    store: Store, checker: Checker, files: Iterable[ReleaseFile], change: Change
) -> PublishResponse:
    candidate = await asyncio.to_thread(lambda: validate(release_of(files)))
    active = await store.active()
    if not 0 < change.base_epoch <= active.epoch:
        raise InvalidError(
            f"There is no epoch {change.base_epoch} to publish against. Give the one that came "
            "with the release that you edited."
        )
    if candidate.id == active.release_id:
        return PublishResponse()
    if change.base_epoch != active.epoch:
        return await _stale(store, candidate, change, None)
    receipt = await checker.check(candidate)
    await store.add(candidate)
    receipt_id = await store.add_receipt(receipt)
    if not receipt.passed:
        failures = sum(not result.passed for result in receipt.results)
        refusal = f"{failures} of {len(receipt.results)} checks did not pass."
        return PublishResponse(refusal=refusal, receipt=receipt)
    if activation := await store.activate(candidate.id, change, receipt_id):
        return PublishResponse(activation=activation, receipt=receipt)
    return await _stale(store, candidate, change, receipt)


async def _stale(
    store: Store, candidate: Release, change: Change, receipt: Receipt | None
) -> PublishResponse:
    latest = await store.activation()
    if latest.release_id == candidate.id:  # The race was with itself, as when a call is repeated.
        return PublishResponse(receipt=receipt)
    base = await store.release((await store.activation(change.base_epoch)).release_id)
    missed = await asyncio.to_thread(differences, base, await store.release(latest.release_id))
    return PublishResponse(refusal=_overtaken(change, latest), receipt=receipt, missed=missed)


async def roll_back(store: Store, release_id: str, change: Change) -> Activation:
    """By default to what the active release first replaced, so that a second goes further back."""
    latest = await store.activation()
    if change.base_epoch != latest.epoch:
        raise RefusedError(_overtaken(change, latest))
    target = (await store.release(release_id or await _parent(store, latest))).id
    publication = await store.publication(target)
    if publication is None:
        raise RefusedError(f"Release {short_id(target)} was never active. Publish it instead.")
    if target == latest.release_id:
        raise RefusedError(f"Release {short_id(target)} is the active one already.")
    if activation := await store.activate(target, change, publication.receipt_id, rollback=True):
        return activation
    raise RefusedError(_overtaken(change, await store.activation()))


async def _parent(store: Store, latest: Activation) -> str:
    if latest.previous_id and not latest.rollback:
        return latest.previous_id
    release_id = latest.release_id
    publication = await store.publication(release_id)
    if publication is None or publication.previous_id is None:
        raise RefusedError(f"No release came before {short_id(release_id)}.")
    return publication.previous_id


def _overtaken(change: Change, latest: Activation) -> str:
    return (
        f"This is based on epoch {change.base_epoch}, but {latest.author} has activated release "
        f"{short_id(latest.release_id)} as epoch {latest.epoch}."
    )
