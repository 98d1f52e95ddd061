"""Messages a second that the attention hook ignores, through the gateway's HTTP API."""

import asyncio
import time

import uvloop

from benchmarks.client import MESSAGE, Client
from benchmarks.installation import Running, installation
from benchmarks.throughput import measure

CLIENTS, SECONDS = 32, 8


async def ignored_per_second(running: Running) -> float:
    async def chatter(client: Client, session: str, until: float) -> int:
        body = {"session": session, "text": MESSAGE, "source": "room.ambient", "wait": True}
        count = 0
        while not count or time.perf_counter() < until:
            found = (await client.call("Submit", body))["input"]
            if found["reason"] != "ignored" or "fault" in found["attention"]:
                raise RuntimeError(f"The hook did not ignore a message: {found}")
            count += 1
        return count

    async with Client(running) as client:
        await chatter(client, "warm-up", until=0)
        started = time.perf_counter()
        rooms = (chatter(client, f"room-{number}", started + SECONDS) for number in range(CLIENTS))
        return sum(await asyncio.gather(*rooms)) / (time.perf_counter() - started)


def main() -> None:
    with installation("plain") as running:
        ignored = uvloop.run(ignored_per_second(running))
        kernels = len(list(running.home.workspaces.iterdir()))
        turns, _ = uvloop.run(measure(running, CLIENTS, SECONDS))
    print(
        f"Ignored messages: {ignored:.0f} a second, {ignored / turns:.1f} times the rate of plain "
        f"replies, with {kernels} kernels opened."
    )


if __name__ == "__main__":
    main()
