"""The first promise, with every process killed at random moments."""

import asyncio
import collections
import itertools
import os
import random
import re
import signal
from contextlib import suppress

from tests.audit import audit_journals
from tests.fakes.provider import cells
from tests.processes import Installation, model
from tests.stack import context_of, outcome
from wakeful import WakefulError
from wakeful.journal.events import is_settled

SESSIONS, EACH = 20, 15
VICTIMS = ["turns", "postgres", "admission", "gateway", "everything"]


def answering(chance):
    """Answers what it has not answered, in a cell that logs each time it is run."""
    numbers = itertools.count()

    async def script(request):
        await asyncio.sleep(chance.uniform(0, 0.2))
        question = re.findall(r"question \d+", context_of(request))[-1]
        return cells(
            f"with open('cells', 'a') as log: log.write('{next(numbers)}\\n')\n"
            f"import time; time.sleep({chance.uniform(0, 0.15)})\n"
            f"await local.send('answer to {question.split()[1]}')\n"
            f"time.sleep({chance.uniform(0, 0.15)})\n"
            "await runtime.wait()"
        )

    return script


async def persistently(wakeful, call):
    while True:
        with suppress(WakefulError):
            async with wakeful.client() as client:
                return await call(client)
        await asyncio.sleep(0.2)


async def converse(wakeful, session, chance, answered):
    """Each message is submitted twice, and half are sent without waiting for the one before."""
    acknowledged = []
    for number in range(EACH):
        text, wait = f"question {number}", chance.random() < 0.5

        def submit(client, text=text, wait=wait):
            return client.submit(text, session=session, request_id=text, wait=wait)

        twice = await asyncio.gather(persistently(wakeful, submit), persistently(wakeful, submit))
        assert twice[0].id == twice[1].id
        acknowledged.append(twice[0].id)
        await answered.put(None)
    return acknowledged


async def kill_at_random(wakeful, launcher, chance, answered):
    """Paced by progress, so that a slow machine sees the same number of kills."""
    for victim in chance.sample(VICTIMS * 2, len(VICTIMS) * 2):
        for _ in range(chance.randint(20, 28)):
            await answered.get()
        await asyncio.sleep(chance.uniform(0, 0.05))
        if victim == "everything":
            await launcher.kill()
            launcher = await wakeful.up(split=True)
            continue
        pid = wakeful.postgres_pid() if victim == "postgres" else launcher.service_pid(victim)
        with suppress(ProcessLookupError):
            if pid:
                os.kill(pid, signal.SIGKILL)


async def test_every_acknowledged_input_has_one_outcome_and_no_cell_runs_twice(tmp_path, provider):
    chance = random.Random(int(os.environ.get("CHAOS_SEED", "1")))
    provider.script = answering(chance)
    sessions, answered = [f"s{number}" for number in range(SESSIONS)], asyncio.Queue(1)
    async with Installation(tmp_path, model(provider) | {"turns.lease_seconds": 1}) as wakeful:
        launcher = await wakeful.up(split=True)

        async def kill_then_let_finish():
            await kill_at_random(wakeful, launcher, chance, answered)
            while True:
                await answered.get()

        killer = asyncio.create_task(kill_then_let_finish())
        talk = asyncio.gather(*(converse(wakeful, s, chance, answered) for s in sessions))
        await asyncio.wait([killer, talk], return_when=asyncio.FIRST_COMPLETED)
        assert not killer.done(), killer.exception()
        acknowledged = dict(zip(sessions, talk.result(), strict=True))

        async def outcomes(client):
            for ids in acknowledged.values():
                await asyncio.gather(*(client.get_input(one, wait=True) for one in ids))
            inputs = {s: [found async for found in client.inputs(s)] for s in sessions}
            return inputs, [event for s in sessions async for event in client.events(s)]

        inputs, events = await persistently(wakeful, outcomes)
        killer.cancel()
        await audit_journals(wakeful.home.embedded_database_url)

    assert {s: [found.id for found in inputs[s]] for s in sessions} == acknowledged
    everything = [found for listed in inputs.values() for found in listed]
    assert all(len(found.attempts) == 1 and is_settled(found.state) for found in everything)
    tally = collections.Counter(map(outcome, everything))
    assert tally["replied"] >= 0.99 * SESSIONS * EACH, tally
    runs = [n for log in wakeful.home.workspaces.glob("*/cells") for n in log.read_text().split()]
    assert len(runs) == len(set(runs)) > SESSIONS
    recoveries = sum(event.HasField("recovered") for event in events)
    assert recoveries > 0, "no kill hit a turn"
    print(f"{dict(tally)}, {len(runs)} cells, {recoveries} turns recovered")
