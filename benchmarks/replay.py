"""How export, replay and the journal's size grow with one session's length."""

import itertools
import json
import os
import subprocess
import sys
import time

import asyncpg
import uvloop

from benchmarks.client import Client
from benchmarks.installation import WAKEFUL, Running, installation

# A turn is ten events.
TURNS = (0, 1000, 10_000)
JOURNAL_BYTES = """
SELECT (SELECT sum(pg_column_size(e)) FROM events e) + (SELECT sum(pg_column_size(i)) FROM inputs i)
    + (SELECT sum(pg_column_size(a)) FROM attempts a)
"""


async def converse(running: Running, turns: int) -> int:
    """Returns the bytes in the journal's rows afterwards."""
    async with Client(running) as client:
        for _ in range(turns):
            await client.turn("main")
    connection = await asyncpg.connect(running.home.embedded_database_url)
    try:
        return int(await connection.fetchval(JOURNAL_BYTES))
    finally:
        await connection.close()


def timed(running: Running, *arguments: str) -> tuple[float, float, bytes]:
    """A command's seconds, peak megabytes and output."""
    started = time.perf_counter()
    command = [WAKEFUL, *arguments, "--json"]
    with subprocess.Popen(command, env=running.environment, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"wakeful {arguments[0]} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, megabytes, output


def main() -> None:
    print(f"{'Events':>8}{'Bytes/turn':>12}{'Export s':>10}{'Replay s':>10}{'Replay MB':>11}")
    with installation("two-calls") as running:
        trace, stored = str(running.home.path / "trace.jsonl"), 0
        for before, turns in itertools.pairwise(TURNS):
            earlier, stored = stored, uvloop.run(converse(running, turns - before))
            export_seconds, _, exported = timed(running, "export", "--out", trace)
            seconds, megabytes, _ = timed(running, "replay", trace)
            print(
                f"{json.loads(exported)['events']:>8}{(stored - earlier) / (turns - before):>12.0f}"
                f"{export_seconds:>10.1f}{seconds:>10.1f}{megabytes:>11.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
