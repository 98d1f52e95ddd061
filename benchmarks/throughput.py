"""The same durable turn on Wakeful and its peers: turns a second, latency and stored bytes."""

import argparse
import asyncio
import itertools
import math
import statistics
import sys
import time
import uuid
from pathlib import Path
from typing import NamedTuple

import aiohttp
import uvloop

from benchmarks.client import Client
from benchmarks.installation import Door
from benchmarks.storage import row_bytes
from benchmarks.systems import SYSTEMS, postgres

TURNS_PER_SESSION = 10
# Until Wakeful has its full number of idle kernels, and closes one for each that it opens.
_WARMING_SECONDS = 5
# Until the last spans are exported, and background work has stored its rows.
_SETTLE_SECONDS = 6


async def measure(door: Door, clients: int, seconds: float) -> tuple[float, list[float]]:
    latencies: list[float] = []

    async def converse(client: Client) -> None:
        name = uuid.uuid4().hex
        for number in itertools.count():
            if time.perf_counter() > started + seconds:
                return
            latencies.append(await client.turn(f"{name}-{number // TURNS_PER_SESSION}"))

    async with Client(door) as client:
        started = time.perf_counter()
        await asyncio.gather(*(converse(client) for _ in range(clients)))
        return len(latencies) / (time.perf_counter() - started), latencies


class Figures(NamedTuple):
    rate: float
    busy_p99_ms: float
    alone_p50_ms: float
    bytes_a_turn: float
    spans_a_turn: float


async def figures(door: Door, collector: str, database_url: str, seconds: float) -> Figures:
    empty = await row_bytes(database_url)
    _, warming = await measure(door, clients=32, seconds=_WARMING_SECONDS)
    rate, busy = await measure(door, clients=32, seconds=seconds)
    _, alone = await measure(door, clients=1, seconds=seconds / 2)
    turns, spans = len(warming) + len(busy) + len(alone), 0
    if collector:
        await asyncio.sleep(_SETTLE_SECONDS)
        async with aiohttp.request("GET", f"{collector}/spans") as response:
            spans = await response.json()
    return Figures(
        rate,
        statistics.quantiles(busy, n=100)[98] * 1000,
        statistics.median(alone) * 1000,
        (await row_bytes(database_url) - empty) / turns,
        spans / turns,
    )


def report(rounds: dict[str, list[Figures]]) -> None:
    medians = {
        name: Figures(*map(statistics.median, zip(*each, strict=True)))
        for name, each in rounds.items()
    }
    peers = [one for name, one in medians.items() if not name.startswith("Wakeful")]
    best_rate = max((one.rate for one in peers), default=math.nan)
    best_p50 = min((one.alone_p50_ms for one in peers), default=math.nan)
    print(
        "| System | Turns/s | of the best peer's | p99 ms | p50 ms, alone | of the best peer's |"
        " Bytes a turn | Spans a turn |"
    )
    print("|---" * 8 + "|")
    for name, (rate, p99, p50, size, spans) in medians.items():
        line = (
            f"| {name} | {rate:.0f} | {rate / best_rate:.2f} | {p99:.0f} | {p50:.1f} "
            f"| {p50 / best_p50:.2f} | {size:,.0f} | {spans:.1f} |"
        )
        print(line.replace("| nan ", "| "))


def chart(path: Path, rounds: dict[str, list[Figures]]) -> None:
    from benchmarks.chart import draw

    titles = {
        "rate": "Turns a second, 32 sessions",
        "alone_p50_ms": "Median turn in ms, one client",
        "bytes_a_turn": "Stored bytes a turn",
    }
    draw(
        path,
        {
            title: {name: [getattr(one, field) for one in each] for name, each in rounds.items()}
            for field, title in titles.items()
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6, help="at 32 sessions, in each round")
    parser.add_argument("--rounds", type=int, default=5, help="the systems take turns")
    parser.add_argument("--system", action="append", choices=SYSTEMS, help="all by default")
    parser.add_argument("--chart", type=Path, help="a picture to draw the figures in")
    asked = parser.parse_args()
    rounds: dict[str, list[Figures]] = {name: [] for name in asked.system or SYSTEMS}
    with postgres() as new_database:
        for _, name in itertools.product(range(asked.rounds), rounds):
            with SYSTEMS[name](url := new_database()) as (door, collector):
                rounds[name].append(uvloop.run(figures(door, collector, url, asked.seconds)))
            print(f"{name}: {rounds[name][-1].rate:.0f} turns/s", file=sys.stderr)
    report(rounds)
    if asked.chart:
        chart(asked.chart, rounds)


if __name__ == "__main__":
    main()
