"""1,000 turns at once, each of two calls to a model that takes 2 s."""

import asyncio
import resource
import statistics

import uvloop

from benchmarks.client import Client
from benchmarks.installation import Running, installation
from benchmarks.model_server import SLOW_SECONDS

SESSIONS = 1000


async def waves(running: Running) -> None:
    async with Client(running) as client:
        for wave in ("starting their kernels", "again"):
            seconds = await asyncio.gather(*(client.turn(f"s{n}") for n in range(SESSIONS)))
            p99 = statistics.quantiles(seconds, n=100)[98]
            ratio = p99 / (2 * SLOW_SECONDS)
            print(f"{len(seconds)} replied, {wave}: p99 {p99:.1f} s, {ratio:.2f} of the model's")


if __name__ == "__main__":
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4 * SESSIONS), most))
    with installation("slow", settings={"WAKEFUL_TURNS__MAX_IDLE_KERNELS": str(SESSIONS)}) as up:
        uvloop.run(waves(up))
