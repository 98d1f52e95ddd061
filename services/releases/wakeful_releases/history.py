"""Who changed the active release, and what changed."""

import asyncio

from wakeful.behavior import differences
from wakeful.journal.reading import parse_token
from wakeful_protos.releases.v1.release_pb2 import FileDiff, Release
from wakeful_protos.releases.v1.releases_pb2 import ListActivationsResponse
from wakeful_releases.store import LAST_EPOCH, Store

_PAGE_SIZE = 50
_LARGEST_PAGE = 200


async def page(store: Store, token: str, size: int) -> ListActivationsResponse:
    """A token is the epoch that its page starts at."""
    (newest,) = parse_token(token, LAST_EPOCH) if token else (LAST_EPOCH,)
    most = min(size, _LARGEST_PAGE) if size > 0 else _PAGE_SIZE
    activations = await store.activations(newest, most)
    following = activations[-1].epoch - 1 if activations else 0
    return ListActivationsResponse(activations=activations, next_page_token=str(following or ""))


async def compare(store: Store, old_id: str, new_id: str) -> list[FileDiff]:
    """By default, the latest change. All of the first release is new."""
    latest = await store.activation()
    old_id = old_id or latest.previous_id
    old = await store.release(old_id) if old_id else Release()
    new = await store.release(new_id or latest.release_id)
    return await asyncio.to_thread(differences, old, new)
