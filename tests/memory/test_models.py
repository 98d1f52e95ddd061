"""Search with an embedder and a reranker, and without them when they fail."""

import asyncio
from types import SimpleNamespace

from tests.fakes.search_models import KEY, POISON
from tests.memory.recalling import best, bring, call, obey, recall, search, until_sql
from wakeful.database import connected
from wakeful.memory import row_of
from wakeful.sections.memory import MemoryRoute
from wakeful.settings import Settings
from wakeful_protos.gateway.v1.operator_pb2 import ListNoticesRequest
from wakeful_turns.memory import models as guarded
from wakeful_turns.memory import vectors
from wakeful_turns.memory.terms import hashed

TEXTS = {
    "car": "The car is red.",
    "odd": f"Quite {POISON}.",
    **{f"filler {n}": f"Something else, number {n}." for n in range(40)},
    "doctor": "The doctor comes on Monday.",
}


def embedded_by(model):
    return f"count(*) = {len(TEXTS) - 1} FROM memory_vectors WHERE model = {hashed(model)}"


async def test_an_embedder_finds_meanings_and_a_new_one_indexes_again(stack, models):
    await stack.start(obey)
    await bring(stack, TEXTS)
    assert await best(stack, "automobile") is None

    for model in ("first", "second"):
        await stack.restart_turns(models.settings("embedder", model))
        await until_sql(stack, embedded_by(model))
        assert (await best(stack, "automobile"), await best(stack, POISON)) == ("car", "odd")
    assert models.embedded.count(("second", "Ann: The car is red.")) == 1

    # An import is searchable by meaning as soon as it returns.
    await bring(stack, {"car": "The bicycle is red.", "new": "A second car."})
    assert await best(stack, "automobile") == "new"
    note = (await call(stack, "AddNote", text="Nothing yet")).note
    await call(stack, "EditNote", id=note.id, text="physician physician")
    await until_sql(stack, f"true FROM memory_vectors WHERE id = {row_of(note.id)}")
    assert note.id in [hit.id for hit in await search(stack, "doctor")]


async def test_meaning_reaches_past_the_latest_entries_only_with_pgvector(
    stack, models, monkeypatch
):
    monkeypatch.setattr(vectors, "LATEST", 10)
    await stack.start(obey, models.settings("embedder"))
    await bring(stack, TEXTS)
    async with stack.sql() as database:
        offered = "SELECT true FROM pg_available_extensions WHERE name = 'vector'"
        if await database.fetchval(offered):
            await until_sql(stack, "to_regclass('memories_by_meaning') IS NOT NULL")
            assert await best(stack, "automobile") == "car"
            assert await recall(stack, "car", session="work") == []

        await stack.stop("turns")
        await database.execute("DROP EXTENSION IF EXISTS vector CASCADE")
    monkeypatch.setattr(vectors.SQL, "index", "CREATE EXTENSION not_installed")
    await stack.start(services=["turns"])
    assert await best(stack, "physician") == "doctor"
    assert await best(stack, "automobile") != "car"
    assert await best(stack, "car") == "car"


async def test_a_failing_model_fails_no_turn_and_raises_one_notice(stack, models):
    client = await stack.start(obey, models.settings("embedder") | models.settings("reranker"))
    await bring(stack, TEXTS, trusted=True)
    plain = [hit.id for hit in await search(stack, "something else")]
    models.favourite = TEXTS[plain[5]]
    assert [hit.id for hit in await search(stack, "something else")].index(plain[5]) < 5

    nonsense = {"data": [{"embedding": ["x"]}], "results": [{"relevance_score": None}]}
    for models.broken in (503, 400, {"unexpected": 1}, nonsense):
        faults = [model.fault for model in (await call(stack, "TestMemory")).models]
        assert len(faults) == 2 and all(faults) and KEY not in str(faults)
        assert len(await recall(stack, "Monday")) == 1
        assert (await bring(stack, {str(models.broken): "More."})).added == 1
    notices = (await client.call("ListNotices", ListNoticesRequest())).notices
    assert sorted(notice.text.split()[1] for notice in notices) == ["embedder", "reranker"]

    models.broken = None
    assert [model.fault for model in (await call(stack, "TestMemory")).models] == ["", ""]
    assert await best(stack, "automobile") == "car"


async def test_a_model_that_hangs_holds_up_ever_fewer_searches(migrated_database_url, monkeypatch):
    now, asked = 0, []

    async def embed(texts, query):
        asked.append(now)
        if now < 2000:
            await asyncio.Event().wait()
        return [[1.0]]

    monkeypatch.setattr(guarded, "_SEARCH_SECONDS", 0)
    monkeypatch.setattr(guarded, "time", SimpleNamespace(monotonic=lambda: now))
    async with connected(Settings(database={"url": migrated_database_url})) as database:
        embedder = guarded.Embedder(MemoryRoute(name="slow"), database, str)
        embedder._backend = SimpleNamespace(embed=embed)
        while now < 2870:
            await asyncio.gather(embedder.query("one"), embedder.query("another"))
            now += 10
    assert sorted(set(asked)) == [0, 30, 90, 210, 450, 930, 1890, 2850, 2860]
