"""Times every API method and console view, on a small installation and one ten times as large."""

import argparse
import json
from contextlib import AsyncExitStack
from functools import partial

import aiohttp
import asyncpg
import uvloop

from benchmarks.gateway.methods import METHODS, time_methods
from benchmarks.gateway.requests import REQUESTS
from benchmarks.gateway.scene import Scene
from benchmarks.gateway.views import time_views
from benchmarks.installation import Running, installation
from benchmarks.serving import served
from tests.console.browsing import chromium

# By name, the milliseconds on the small installation and then on the large one.
Times = dict[str, list[float]]


async def measure(running: Running, sizes: list[int], parts: list[str]) -> dict[str, Times]:
    times: dict[str, Times] = {part: {} for part in parts}
    async with AsyncExitStack() as stack:
        http = aiohttp.ClientSession(running.url, headers=running.headers)
        await stack.enter_async_context(http)
        database = await asyncpg.connect(running.home.embedded_database_url)
        stack.push_async_callback(database.close)
        scene, timers = Scene(http, database), {"methods": time_methods}
        if "views" in parts:
            browser = await stack.enter_async_context(chromium())
            timers["views"] = partial(time_views, browser=browser)
        for size in sizes:
            await scene.grow_to(size)
            for part in parts:
                for name, taken in (await timers[part](scene)).items():
                    times[part].setdefault(name, []).extend(taken)
    return times


def print_table(headings: list[str], times: Times, most: int) -> None:
    """The slowest get a row each. The others share one, with the highest figure of each column."""
    rows = sorted(times.items(), key=lambda row: max(row[1]), reverse=True)
    if len(rest := [taken for _, taken in rows[most:]]) > 1:
        rows[most:] = [(f"The other {len(rest)}, at most", [*map(max, zip(*rest, strict=True))])]
    print(f"\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for name, taken in rows:
        print(f"| {name} | {' | '.join(f'{ms:.{int(ms < 10)}f}' for ms in taken)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=300, help="in the small installation")
    parser.add_argument("--only", choices=["methods", "views"])
    parser.add_argument("--rows", type=int, default=8, help="how many of the slowest to list")
    options = parser.parse_args()
    sizes = [options.turns, 10 * options.turns]
    parts = [options.only] if options.only else ["views", "methods"]
    with served("gateway.model") as model_url:
        settings = {
            "WAKEFUL_MODEL__BASE_URL": model_url,
            "WAKEFUL_WEB__ALLOW_HOSTS": json.dumps([model_url.removeprefix("http://")]),
            "WAKEFUL_TURNS__MAX_STEPS": "3",
            "WAKEFUL_REPAIR__ENABLED": "false",
        }
        with installation("two-calls", settings=settings) as running:
            times = uvloop.run(measure(running, sizes, parts))
    print("Median milliseconds, by the turns in the installation. Half are in one session.")
    if "methods" in times:
        headings = [f"{door}, {size:,}" for size in sizes for door in ("HTTP", "gRPC")]
        print_table(["Method", *headings], times["methods"], options.rows)
        print(f"\nNot timed: {', '.join(name for name in METHODS if name not in REQUESTS)}.")
    if "views" in times:
        print_table(["View", *(f"{size:,}" for size in sizes)], times["views"], options.rows)


if __name__ == "__main__":
    main()
