"""One run: load and faults together, and then the evidence."""

import asyncio
import time
from dataclasses import dataclass, field

import aiohttp
import psutil

from tests.chaos.clients import OverGrpc, OverHttp
from tests.chaos.cluster import TOKEN
from tests.chaos.faults import EVERYTHING, Faults
from tests.chaos.load import Load
from tests.processes import alive
from wakeful import Client
from wakeful.tasks import cancel_all, in_background

_SAMPLE_SECONDS = 10


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    # At least this many: the load goes on until the last fault is over.
    inputs: int = 1000
    faults: int = 20
    # Inputs a second, if the machine keeps up.
    rate: float = 20
    sessions: int = 24
    kinds: dict = field(default_factory=EVERYTHING.copy)
    # How long nothing may be answered after the last fault, before the run is judged as it is.
    patience: float = 180
    # It lasts as long as `inputs` take at `rate`, however many the machine manages.
    soak: bool = False


async def run(cluster, plan, on_progress=lambda inputs, faults: None):
    """Returns the evidence for the checker, as plain JSON values."""
    headers, errors, samples = {"Authorization": f"Bearer {TOKEN}"}, [], []
    async with (
        aiohttp.ClientSession(
            f"http://127.0.0.1:{cluster.proxies['http'].port}",
            headers=headers,
            connector=aiohttp.TCPConnector(limit=0),
            read_bufsize=1 << 22,
        ) as session,
        Client(f"127.0.0.1:{cluster.proxies['grpc'].port}", TOKEN) as client,
    ):
        await client.status()
        http, start = OverHttp(session), time.time()
        load, faults = (
            Load(plan, cluster.world, http, OverGrpc(client, errors)),
            Faults(cluster, plan),
        )

        async def observe():
            while True:
                await asyncio.sleep(_SAMPLE_SECONDS)
                on_progress(len(load.submissions), len(faults.done))
                if plan.soak:
                    samples.append(_sample(cluster))

        async with in_background(observe()):
            await _drive(plan, load, faults)
        return {
            "seconds": time.time() - start,
            "submissions": load.submissions,
            "watched": load.watched,
            "client_errors": errors,
            "faults": faults.done,
            "samples": samples,
            "rejected": list(cluster.provider.rejected),
            "payments": cluster.world.payments,
            "cells_run": [ran.name for ran in cluster.wakeful.home.workspaces.glob("*/ran.*")],
            "exited": [
                one.service for one in cluster.replicas if one.exited or not one.process.running
            ],
            "orphans": [one.pid for each in cluster.replicas for one in each.orphans if alive(one)],
            "journals": {name: await http.journal(name) for name in load.watched},
            "rows": {name: await _rows(cluster, name) for name in load.watched},
        }


async def _drive(plan, load, faults):
    talking, start = asyncio.create_task(load.run()), time.monotonic()
    try:
        await faults.run()
        load.progressed = time.monotonic()
        while not talking.done() and time.monotonic() - load.progressed < plan.patience:
            lasted = time.monotonic() - start >= plan.inputs / plan.rate
            load.ending = lasted if plan.soak else len(load.submissions) >= plan.inputs
            await asyncio.sleep(0.1)
        if talking.done():
            talking.result()
    finally:
        await cancel_all([talking])


async def _rows(cluster, session):
    rows = await cluster.sql(
        "SELECT encode(sha256(payload) || sha256(diagnostics), 'hex'), encode(hash, 'hex') "
        "FROM events JOIN sessions ON id = session_id WHERE name = $1 ORDER BY seq",
        session,
    )
    return [list(row) for row in rows]


def _sample(cluster):
    def measure(replica):
        process = psutil.Process(replica.process.pid)
        return {
            "megabytes": process.memory_info().rss / 2**20,
            "descriptors": process.num_fds(),
            "threads": process.num_threads(),
            "processes": len(replica.process.descendants()),
        }

    return {f"{one.service} {n % 2}": measure(one) for n, one in enumerate(cluster.replicas)}
