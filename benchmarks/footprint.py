"""What an installation costs at rest: memory, a new kernel, and 10,000 idle sessions."""

import asyncio
import statistics
import subprocess
import sys
import time

import psutil
import uvloop

from benchmarks.client import Client
from benchmarks.installation import Running, installation
from benchmarks.throughput import measure

KERNELS = 100
IDLE_SESSIONS = 10_000
_REST_SECONDS = 20


def processes(running: Running) -> list[psutil.Process]:
    """Postgres and the kernels among them."""
    (launcher,) = (one for one in psutil.Process().children() if "up" in one.cmdline())
    return [launcher, *launcher.children(recursive=True)]


def megabytes(running: Running) -> float:
    """PSS, without Postgres."""
    own = (one for one in processes(running) if one.name() != "postgres")
    return sum(one.memory_full_info().pss for one in own) / 2**20


def share_of_a_core(running: Running) -> float:
    def used() -> float:
        return sum(sum(one.cpu_times()[:2]) for one in watched if one.is_running())

    time.sleep(_REST_SECONDS / 2)
    watched = processes(running)
    before = used()
    time.sleep(_REST_SECONDS)
    return (used() - before) / _REST_SECONDS


def cold_python_ms() -> float:
    def once() -> float:
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import asyncio, json"], check=True)
        return (time.perf_counter() - started) * 1000

    return statistics.median(once() for _ in range(11))


async def first_cell_ms(running: Running) -> float:
    """How much longer a new session's first turn takes than its second."""
    async with Client(running) as client:
        extras = [
            await client.turn(f"new-{n}") - await client.turn(f"new-{n}") for n in range(KERNELS)
        ]
    return statistics.median(extras) * 1000


async def leave_idle(running: Running) -> None:
    async def begin(client: Client) -> None:
        for number in numbers:
            await client.turn(f"idle-{number}")

    numbers = iter(range(IDLE_SESSIONS))
    async with Client(running) as client:
        await asyncio.gather(*(begin(client) for _ in range(32)))


def main() -> None:
    with installation("two-calls") as running:
        empty, cold = megabytes(running), cold_python_ms()
        print(f"The idle installation: {empty:.0f} MB, {share_of_a_core(running):.1%} of a core")
        first = uvloop.run(first_cell_ms(running))
        print(f"A new session: {first:.1f} ms more, {first / cold:.2f} of a cold Python")
        print(f"An idle kernel and its session: {(megabytes(running) - empty) / KERNELS:.1f} MB")
        before, _ = uvloop.run(measure(running, clients=32, seconds=8))
        uvloop.run(leave_idle(running))
        print(f"{IDLE_SESSIONS:,} idle sessions: {share_of_a_core(running):.1%} of a core")
        after, _ = uvloop.run(measure(running, clients=32, seconds=8))
        print(f"Turns/s beside them: {after / before:.2f} of that without")


if __name__ == "__main__":
    main()
