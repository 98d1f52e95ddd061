"""What a turn costs, in time and in all rows stored, as one session grows old."""

import asyncio
import statistics

import uvloop

from benchmarks.client import Client
from benchmarks.installation import Running, installation
from benchmarks.storage import row_bytes

# The later two are long enough to hold their share of compactions.
STRETCHES = (range(1, 20), range(200, 500), range(1850, 2150))
_INDEXING_SECONDS = 4


async def age(running: Running) -> None:
    async def stored() -> int:
        await asyncio.sleep(_INDEXING_SECONDS)
        return await row_bytes(running.home.embedded_database_url)

    print(f"{'Turns':<12}{'p50 ms':>8}{'Bytes a turn':>14}")
    async with Client(running) as client:
        done = 0
        for stretch in STRETCHES:
            for _ in range(done, stretch.start):
                await client.turn("main")
            before = await stored()
            p50 = statistics.median([await client.turn("main") for _ in stretch]) * 1000
            size, done = (await stored() - before) / len(stretch), stretch.stop
            print(f"{f'{stretch.start}-{stretch.stop}':<12}{p50:>8.1f}{size:>14,.0f}")


if __name__ == "__main__":
    with installation("two-calls") as up:
        uvloop.run(age(up))
