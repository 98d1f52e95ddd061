"""Who shares a batch."""

import asyncio

from wakeful.batching import Batcher


def doubling():
    batches = []

    async def run(items):
        batches.append(items)
        return [2 * item for item in items]

    return Batcher(run), batches


async def one_a_pass(batcher, items):
    futures = []
    for item in items:
        futures.append(batcher(item))
        await asyncio.sleep(0)
    return await asyncio.gather(*futures)


async def test_a_lone_caller_waits_for_nobody():
    batcher, batches = doubling()
    assert await one_a_pass(batcher, [1, 2, 3]) == [2, 4, 6]
    assert batches == [[1], [2], [3]]


async def test_a_busy_batch_takes_in_the_work_that_is_ready():
    batcher, batches = doubling()
    await asyncio.gather(batcher(1), batcher(2))
    assert await one_a_pass(batcher, [3, 4, 5]) == [6, 8, 10]
    assert batches == [[1, 2], [3, 4, 5]]
