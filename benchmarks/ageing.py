"""What a turn costs, in time and in all rows stored, as one session grows old."""

import asyncio
import statistics

import uvloop

from benchmarks.client import Client
from benchmarks.installation import Running, installation
from benchmarks.storage import row_bytes

# The later two are long enough to hold their share of compactions.
YOUNG, GROWN, OLD = range(1, 20), range(200, 500), range(1850, 2150)
_INDEXING_SECONDS = 4


async def age(running: Running) -> None:
    async def stored() -> int:
        await asyncio.sleep(_INDEXING_SECONDS)
        return await row_bytes(running.home.embedded_database_url)

    async def turns(session: str, count: int) -> None:
        for _ in range(count):
            await client.turn(session)

    async with Client(running) as client:
        done = 0
        for stretch in (YOUNG, GROWN, OLD):
            await turns("old", stretch.start - done)
            before = await stored()
            await turns("old", len(stretch))
            size, done = (await stored() - before) / len(stretch), stretch.stop
            print(f"Turns {stretch.start}-{stretch.stop}: {size:,.0f} bytes a turn")

        # In alternation, so that the machine's drift falls on both alike.
        await turns("grown", GROWN.start)
        pairs = [(await client.turn("grown"), await client.turn("old")) for _ in GROWN]
        grown, old = (statistics.median(each) * 1000 for each in zip(*pairs, strict=True))
        print(f"p50: {grown:.1f} ms from turn {GROWN.start}, {old:.1f} ms from turn {done}")


if __name__ == "__main__":
    with installation("two-calls") as up:
        uvloop.run(age(up))
