"""How long a search takes as memory grows. Entries are made-up words, spread by Zipf's law."""

import argparse
import itertools
import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from statistics import median, quantiles
from typing import Any

import asyncpg
import uvloop

from benchmarks.installation import Running, installation
from wakeful import Client
from wakeful.settings import Settings
from wakeful_protos.turns.v1.memory_pb2 import SearchMemoryRequest
from wakeful_turns.memory.terms import terms

VOCABULARY = 100_000
WORDS_EACH = 16
# How many of each thousand entries a session has.
SESSIONS = {"main": 899, "other": 100, "few": 1}
# The sessions that are searched, and how the table names them.
SEARCHED = {"": "all", "other": "a tenth", "few": "1 in 1,000"}
# The ranks that a query's words are drawn from. The commonest word is in 74% of the entries.
QUERIES = {
    "Rare words": [(10_000, VOCABULARY)] * 2,
    "A question": [(0, 10), (10, 100), (100, 1000), (1000, 10_000), (10_000, VOCABULARY)],
    "Commonest words": [(0, 10)] * 3,
}
SEARCHES = 50

_COLUMNS = ["id", "session_id", "time", "seq", "kind", "terms", "speaker", "taint", "key", "text"]
_SESSION = """
INSERT INTO sessions (name, workspace, private) VALUES ($1, $1, true)
ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING id
"""


def entries(ids: range, owners: list[int], vocabulary: int) -> Iterator[tuple[Any, ...]]:
    words = [(word, *terms(word)) for word in (f"w{rank}" for rank in range(vocabulary))]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, vocabulary + 1)))
    chance, now = random.Random(ids.start), datetime.now(UTC)
    for row in ids:
        chosen = dict(chance.choices(words, cum_weights=weights, k=WORDS_EACH))
        text, owner = " ".join(chosen).encode(), chance.choice(owners)
        yield row, owner, now, 0, "imported", list(chosen.values()), "Ann", "", str(row), text


async def fill(url: str, ids: range, vocabulary: int = VOCABULARY) -> None:
    """Straight into the table, with the word index built afterwards, which is much quicker."""
    database = await asyncpg.connect(url)
    try:
        owners = []
        for name, share in SESSIONS.items():
            owners += [await database.fetchval(_SESSION, name)] * share
        index = await database.fetchval("SELECT pg_get_indexdef('memories_by_word'::regclass)")
        await database.execute("DROP INDEX memories_by_word")
        rows = entries(ids, owners, vocabulary)
        await database.copy_records_to_table("memories", columns=_COLUMNS, records=rows)
        await database.execute(f"SET maintenance_work_mem = '512MB'; {index}")
        await database.execute("VACUUM ANALYZE memories")
    finally:
        await database.close()


async def measure(running: Running, before: int, size: int) -> None:
    await fill(running.home.embedded_database_url, range(before + 1, size + 1))
    chance = random.Random(0)
    async with Client.local(Settings.load(running.home)) as client:
        for (name, ranks), session in itertools.product(QUERIES.items(), SEARCHED):
            millis = []
            for _ in range(SEARCHES):
                query = " ".join(f"w{chance.randrange(*span)}" for span in ranks)
                started = time.perf_counter()
                await client.call("SearchMemory", SearchMemoryRequest(query=query, session=session))
                millis.append((time.perf_counter() - started) * 1000)
            figures = f"{median(millis):>9.1f}{quantiles(millis, n=20)[-1]:>9.1f}"
            print(f"{size:>10,}  {name:<17}{SEARCHED[session]:<11}{figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 1_000_000])
    sizes = sorted(parser.parse_args().sizes)
    print(f"{'Entries':>10}  {'Query':<17}{'Among':<11}{'p50 ms':>9}{'p95 ms':>9}")
    with installation("plain") as running:
        for before, size in itertools.pairwise([0, *sizes]):
            uvloop.run(measure(running, before, size))


if __name__ == "__main__":
    main()
