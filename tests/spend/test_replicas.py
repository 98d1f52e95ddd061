"""The daily budget, among workers that compete, lose their database and die."""

import asyncio
import random
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from tests.fakes.provider import reply, sequence
from tests.stack import Gate, said
from wakeful.database import connected
from wakeful.errors import UnavailableError
from wakeful.journal.working import Lease
from wakeful.settings import Settings
from wakeful.tasks import cancel_all
from wakeful_protos.gateway.v1.operator_pb2 import GetSpendRequest
from wakeful_protos.journal.v1.message_pb2 import Usage
from wakeful_turns.spend import budget as budgets
from wakeful_turns.spend.share import CapReachedError
from wakeful_turns.spend.ticket import Line, Ticket

BOUND = 100


async def test_a_request_that_was_open_in_a_kill_counts_in_full(wakeful, client, provider):
    provider.script = sequence(never := Gate(None), reply("Done."))
    settings = {"model.name": "gpt-5.4", "model.max_output_tokens": 10_000}
    worker = await wakeful.serve("turns", settings=settings)
    found = await client.submit("go")
    await never.reached.wait()
    await worker.kill()
    await wakeful.serve("turns", settings=settings)
    assert said(await client.get_input(found.id, wait=True)) == ["Done."]

    lost, answered = (await client.call("GetSpend", GetSpendRequest())).spend.purposes
    assert (lost.name, lost.lost, answered.requests) == ("lost", 1, 1)
    assert lost.tokens > 10_000 and lost.usd > answered.usd > 0
    printed = (await wakeful.run("spend", "--json")).json
    assert printed["spend"]["today"]["requests"] == 2


class Flaky:
    """A database whose transactions fail at random, before their commit or after it."""

    def __init__(self, database, chance, failing):
        self.fetch = database.fetch
        self.transactions = 0
        self._database, self._chance, self._failing = database, chance, failing

    @asynccontextmanager
    async def transaction(self):
        self.transactions += 1
        async with self._database.transaction() as transaction:
            yield transaction
            self._may_fail()
        self._may_fail()

    def _may_fail(self):
        if self._chance.random() < self._failing:
            raise UnavailableError("An outage.")


class Crowd:
    """Workers whose sessions make requests until they are refused."""

    def __init__(self, settings, database, stack):
        self.used = {False: 0, True: 0}
        self.requests = 0
        self._settings, self._database, self._stack = settings, database, stack
        self._chance = random.Random(0)

    async def worker(self):
        lease = Lease(self._database, 600)
        await lease.begin(str(lease.id))
        budget = budgets.Budget(self._settings, self._database, lease.id)
        exchanging = asyncio.create_task(budget._keep_exchanging())
        self._stack.push_async_callback(cancel_all, [exchanging])
        sessions = [asyncio.create_task(self._session(budget, n)) for n in range(8)]
        return lease, budget, exchanging, sessions

    async def _session(self, budget, number):
        while True:
            share, halved = budget.share(), number % 4 > 0
            ticket = Ticket(Line(number, "m", "operator"), halved, [], None, BOUND, 0, 0)
            try:
                await budget.reserve(share, ticket)
            except CapReachedError:
                return
            self.used[halved] += (tokens := self._chance.randint(1, BOUND))
            self.requests += 1
            await asyncio.sleep(0)
            budget.settle(share, ticket, "answered", Usage(input_tokens=tokens))


@asynccontextmanager
async def crowded(database_url, cap, seed=0, failing=0):
    settings = Settings(database={"url": database_url}, spend={"daily_tokens": cap})
    async with connected(settings) as real, AsyncExitStack() as stack:
        database = Flaky(real, random.Random(seed), failing)
        yield Crowd(settings, database, stack), database


@pytest.mark.parametrize("seed", range(3))
async def test_replicas_use_a_cap_up_and_never_pass_it(database_url, monkeypatch, seed):
    monkeypatch.setattr(budgets, "_BATCH_SECONDS", 0.01)
    cap = 20_000
    async with crowded(database_url, cap, seed, failing=0.1) as (crowd, database):
        workers = [await crowd.worker() for _ in range(3)]
        await asyncio.gather(*(session for *_, sessions in workers for session in sessions))
        used = sum(crowd.used.values())
        assert cap - BOUND < used <= cap and crowd.used[True] <= cap // 2
        database._failing = 0
        for _, budget, *_ in workers:
            await budget.flush()
        [row] = await database.fetch("SELECT sum(requests), sum(input_tokens) FROM spend")
        [each] = await database.fetch("SELECT count(*), sum(input_tokens) FROM spend_requests")
        assert tuple(row) == tuple(each) == (crowd.requests, used)


async def test_a_busy_worker_seldom_asks_and_its_death_breaks_no_cap(database_url):
    cap = 1_000_000
    async with crowded(database_url, cap) as (crowd, database):
        lease, _, exchanging, sessions = await crowd.worker()
        while crowd.requests < 5000:
            await asyncio.sleep(0)
        assert database.transactions < crowd.requests / 50
        await cancel_all([exchanging, *sessions])
        await lease.resign()
        await asyncio.gather(*(await crowd.worker())[-1])
        assert cap * 0.8 < sum(crowd.used.values()) <= cap
