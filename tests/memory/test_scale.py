"""A search reads about as many rows in a large memory as in a small one."""

import json

from benchmarks.memory import fill
from wakeful.database import connected
from wakeful.settings import Settings
from wakeful_turns.memory import search
from wakeful_turns.memory.entries import EVERYTHING, TRUSTED, View
from wakeful_turns.memory.service import Memory
from wakeful_turns.memory.terms import terms

# Ids this far apart make many volumes of few entries.
STEP = 32


class Explaining:
    def __init__(self, database):
        self._database = database
        self.nodes = []

    async def fetch(self, query, *arguments):
        """With the one plan that serves any arguments, as the services' statements have."""
        async with self._database.transaction() as connection:
            await connection.execute(f"PREPARE explained AS {query}")
            types = "SELECT parameter_types::text[] FROM pg_prepared_statements WHERE name = $1"
            values = [
                await connection.fetchval(f"SELECT quote_nullable($1::{kind})", value)
                for kind, value in zip(
                    await connection.fetchval(types, "explained"), arguments, strict=True
                )
            ]
            explain = f"EXPLAIN (ANALYZE, FORMAT JSON) EXECUTE explained({', '.join(values)})"
            pending = [json.loads(await connection.fetchval(explain))[0]["Plan"]]
            await connection.execute("DEALLOCATE explained")
        while pending:
            self.nodes.append(pending.pop())
            pending += self.nodes[-1].get("Plans", [])
        return await self._database.fetch(query, *arguments)


async def rows_read(database, view, query):
    explaining = Explaining(database)
    assert await Memory(explaining, Settings()).searcher.search(view, query, 10)
    scans = [node for node in explaining.nodes if "Relation Name" in node or "Index Name" in node]
    assert "Seq Scan" not in {node["Node Type"] for node in scans}
    assert "memories_by_word" in {node.get("Index Name") for node in scans}
    return sum(
        (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
        for node in scans
    )


async def test_search_is_bounded_for_common_words_and_still_finds_old_entries(
    migrated_database_url, monkeypatch
):
    monkeypatch.setattr(search, "MOST_MATCHES", 50)
    monkeypatch.setattr(search, "_COUNTED", 100)
    views = EVERYTHING, View([1]), View([1, TRUSTED])
    async with connected(Settings(database={"url": migrated_database_url})) as database:
        read = []
        for first, last in (0, 1024), (1024, 10_240):
            await fill(
                migrated_database_url, range(first * STEP + 1, last * STEP, STEP), vocabulary=2000
            )
            read.append([await rows_read(database, view, "w0 w1 w2") for view in views])
        assert all(large < 1.5 * small for small, large in zip(*read, strict=True)), read

        # A session with few entries pays for none of the others'.
        ((few, size),) = await database.fetch(
            "SELECT session_id, count(*) FROM memories GROUP BY 1 ORDER BY 2 LIMIT 1"
        )
        assert size < 30 and await rows_read(database, View([few]), "w0 w1 w2") < 20 * size

        # Each of these words is common, and only the first entry has them all.
        old = " ".join(f"w{rank}" for rank in range(40, 46))
        await database.fetch("UPDATE memories SET terms = $1 WHERE id = 1", terms(f"{old} rarity"))
        searcher = Memory(database, Settings()).searcher
        for query in (old, "rarity w0"):
            assert (await searcher.search(EVERYTHING, query, 1))[0].id == "1"
