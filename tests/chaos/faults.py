"""What is done to the cluster, and in which order."""

import asyncio
import itertools
import os
import random
import shutil
import signal
import time
from contextlib import suppress

import asyncpg
import psutil

from tests.chaos.checker import TAKEOVER_SECONDS
from tests.chaos.world import OUTAGES

# How often each kind comes up, once every kind has come up once.
EVERYTHING = {
    "kill": 16,
    "kill_worker": 14,
    "pause": 10,
    "pause_worker": 6,
    "restart_postgres": 8,
    "cut": 24,
    "break_provider": 19,
    "lose_worker": 2,
    "rolling_restart": 1,
}
# These leave the services running, so that a leak can add up.
SURVIVABLE = {"restart_postgres": 1, "cut": 3, "break_provider": 3}

# These have promises of their own, which no other fault may be blamed for breaking.
_ALONE = ("lose_worker", "rolling_restart", "fill_disk")
_AT_ONCE = 3
_OWNED = "SELECT name FROM sessions JOIN workers w ON w.id = worker_id WHERE place LIKE '%/' || $1"
_WAITING = (
    "SELECT name FROM sessions JOIN attempts ON session_id = id "
    "WHERE state IN ('queued', 'running')"
)


def schedule(plan):
    chance = random.Random(plan.seed)
    extra = max(plan.faults - len(plan.kinds), 0)
    kinds = [*plan.kinds, *chance.choices(list(plan.kinds), list(plan.kinds.values()), k=extra)]
    chance.shuffle(kinds)
    return [(kind, random.Random(chance.random())) for kind in kinds[: plan.faults]]


class Faults:
    """Each kind is a method, which returns once what it broke has been put back."""

    def __init__(self, cluster, plan):
        self.done = []
        self._cluster = cluster
        self._plan = plan
        self._postgres = asyncio.Lock()
        self._while_full = itertools.cycle([self.cut, self.kill_worker, self.use_up_log, self.kill])

    async def run(self):
        gap = self._plan.inputs / self._plan.rate / (self._plan.faults + 1)
        active = set()
        async with asyncio.TaskGroup() as tasks:
            for kind, chance in schedule(self._plan):
                await asyncio.sleep(gap * chance.uniform(0.5, 1.5))
                while len(active) > (0 if kind in _ALONE else _AT_ONCE - 1):
                    _, active = await asyncio.wait(active, return_when=asyncio.FIRST_COMPLETED)
                if kind in _ALONE:
                    await self._inject(kind, chance)
                else:
                    active.add(tasks.create_task(self._inject(kind, chance)))

    async def _inject(self, kind, chance):
        start = time.time()
        details = await getattr(self, kind)(chance)
        self.done.append({"kind": kind, "start": start, "end": time.time(), **details})

    async def kill(self, chance, service=None):
        replica = self._choose(chance, service)
        async with replica.busy:
            await replica.kill()
            await asyncio.sleep(chance.uniform(0, 1))
            await replica.start()
        return {"service": replica.service}

    async def kill_worker(self, chance):
        return await self.kill(chance, "turns")

    async def pause(self, chance, service=None, leases=None):
        replica = self._choose(chance, service)
        seconds = self._cluster.lease_seconds * (leases or chance.uniform(0.1, 1.2))
        async with replica.busy:
            os.kill(replica.process.pid, signal.SIGSTOP)
            try:
                await asyncio.sleep(seconds + bool(leases))
            finally:
                os.kill(replica.process.pid, signal.SIGCONT)
        return {"service": replica.service}

    async def pause_worker(self, chance):
        """Past its lease and a sweep, so that it wakes to find its sessions taken."""
        return await self.pause(chance, "turns", leases=1.3)

    async def restart_postgres(self, chance):
        how = chance.choice([signal.SIGKILL, signal.SIGQUIT, signal.SIGINT])
        async with self._postgres:
            server = await self._cluster.postgres()
            with suppress(psutil.NoSuchProcess):
                server.send_signal(how)
            while server.is_running():
                await asyncio.sleep(0.1)
            await self._cluster.postgres()
        return {"signal": how.name}

    async def cut(self, chance):
        door = chance.choice(
            ["postgres", "postgres", "http", "grpc", "admission", "releases", "turns"]
        )
        seconds, proxies = chance.uniform(0.1, 1), self._cluster.proxies
        await asyncio.gather(*(proxies[name].cut(seconds) for name in proxies if door in name))
        return {"door": door}

    async def break_provider(self, chance):
        self._cluster.world.outage = outage = chance.choice(list(OUTAGES))
        await asyncio.sleep(chance.uniform(0.5, 2))
        self._cluster.world.outage = None
        return {"outage": outage}

    async def lose_worker(self, chance):
        """The one with more sessions. Its replacement would take them, so that must wait."""
        workers = self._cluster.of("turns")
        owned = {worker: await self._names(_OWNED, worker.socket()) for worker in workers}
        lost = max(workers, key=lambda worker: len(owned[worker]))
        socket = lost.socket()
        await lost.kill()
        killed = time.time()
        await asyncio.sleep(0.5)
        stranded = owned[lost] & await self._names(_WAITING)
        while time.time() - killed <= TAKEOVER_SECONDS:
            if not stranded & await self._names(_OWNED, socket):
                break
            await asyncio.sleep(0.2)
        await lost.start()
        return {"killed": killed, "sessions": sorted(stranded)}

    async def rolling_restart(self, chance):
        """As Kubernetes does it: all services at once, and the replicas of each in turn."""

        async def roll(service):
            for replica in self._cluster.of(service):
                codes.append(await replica.stop())
                await replica.start()

        codes = []
        await asyncio.gather(*map(roll, {one.service for one in self._cluster.replicas}))
        return {"exit_codes": codes}

    async def fill_disk(self, chance):
        """No block and no inode is left, and what is freed meanwhile is taken again."""
        ballast = self._cluster.database.path.parent / "ballast"
        ballast.mkdir()
        until = time.monotonic() + chance.uniform(8, 15)
        _fill(ballast)
        besides = next(self._while_full)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(besides(chance))
            while time.monotonic() < until:
                await asyncio.sleep(0.1)
                _fill(ballast)
            shutil.rmtree(ballast)
        await self._cluster.postgres()
        return {"besides": besides.__name__}

    async def use_up_log(self, chance):
        """Postgres needs a new file for its log, and crashes if it cannot make one."""
        with suppress(asyncpg.PostgresError):
            for _ in range(8):
                await self._cluster.sql("SELECT pg_current_xact_id(), pg_switch_wal()")

    async def _names(self, query, *arguments):
        return {name for (name,) in await self._cluster.sql(query, *arguments)}

    def _choose(self, chance, service):
        if service:
            return chance.choice(self._cluster.of(service))
        return chance.choice([one for one in self._cluster.replicas if one.service != "turns"])


def _fill(ballast):
    with suppress(OSError), (ballast / "blocks").open("ab", buffering=0) as file:
        while file.write(bytes(1 << 20)):
            pass
    with suppress(OSError):
        while True:
            (ballast / str(time.time_ns())).touch()
