"""Turns a second and latency through the gateway's HTTP API, with a scripted model."""

import argparse
import asyncio
import itertools
import statistics
import time
import uuid

import aiohttp
import orjson
import uvloop

from benchmarks.installation import Running, installation

MESSAGE = "A message of two hundred characters. ".ljust(200, "x")
TURNS_PER_SESSION = 10


async def turn(http: aiohttp.ClientSession, session: str) -> float:
    """Seconds from sending a message to seeing that it was replied to."""
    body = {"session": session, "request_id": uuid.uuid4().hex, "text": MESSAGE, "wait": True}
    started = time.perf_counter()
    async with http.post("/api/Submit", data=orjson.dumps(body)) as response:
        reply = orjson.loads(await response.read())
    if reply.get("input", {}).get("state") != "INPUT_STATE_REPLIED":
        raise RuntimeError(f"A turn did not end in a reply: {reply}")
    return time.perf_counter() - started


async def measure(running: Running, clients: int, seconds: float) -> tuple[float, list[float]]:
    latencies: list[float] = []

    async def converse(http: aiohttp.ClientSession) -> None:
        name = uuid.uuid4().hex
        for number in itertools.count():
            if time.perf_counter() > started + seconds:
                return
            latencies.append(await turn(http, f"{name}-{number // TURNS_PER_SESSION}"))

    async with aiohttp.ClientSession(running.url, headers=running.headers) as http:
        started = time.perf_counter()
        await asyncio.gather(*(converse(http) for _ in range(clients)))
        return len(latencies) / (time.perf_counter() - started), latencies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="for each row")
    seconds = parser.parse_args().seconds
    print(f"{'Turn':<11}{'Processes':<11}{'Sessions':>8}{'Turns/s':>9}{'p50 ms':>8}{'p99 ms':>8}")
    for kind, split in (("plain", False), ("two-calls", False), ("two-calls", True)):
        with installation(kind, split=split) as running:
            uvloop.run(measure(running, clients=8, seconds=1))  # Warms connections and plans.
            for clients in (1, 32):
                rate, latencies = uvloop.run(measure(running, clients, seconds))
                cuts = statistics.quantiles(latencies, n=100)
                print(
                    f"{kind:<11}{'split' if split else 'one':<11}{clients:>8}{rate:>9.0f}"
                    f"{cuts[49] * 1000:>8.1f}{cuts[98] * 1000:>8.1f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
