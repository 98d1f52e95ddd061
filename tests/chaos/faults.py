"""What is done to the cluster, and in which order."""

import asyncio
import os
import random
import signal
import time
from contextlib import suppress

import asyncpg
import psutil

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
        """Nothing takes its place until the other has all its sessions."""
        workers = self._cluster.of("turns")
        lost = chance.choice(workers)
        # An earlier fault may have left it with nothing.
        await asyncio.sleep(self._cluster.lease_seconds / 2)
        await lost.kill()
        killed = time.time()
        await asyncio.sleep(0.5)
        stranded = await self._cluster.sql(
            "SELECT DISTINCT name FROM sessions JOIN attempts ON session_id = id "
            "WHERE state IN ('queued', 'running')"
        )
        await asyncio.sleep(self._cluster.lease_seconds + 2)
        await lost.start()
        return {"killed": killed, "sessions": [name for (name,) in stranded]}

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
        """Whatever is freed meanwhile is filled again. Half the time the log needs a new file."""
        ballast = self._cluster.database.path.parent / "ballast"
        new_log, until = chance.random() < 0.5, time.monotonic() + chance.uniform(5, 15)
        switch = None
        with ballast.open("wb", buffering=0) as file:
            while time.monotonic() < until:
                with suppress(OSError):
                    while file.write(bytes(1 << 20)):
                        pass
                if new_log and not switch:
                    switch = asyncio.create_task(self._use_up_log())
                await asyncio.sleep(0.1)
        ballast.unlink()
        if switch:
            switch.cancel()
        await self._cluster.postgres()
        return {"new_log": new_log}

    async def _use_up_log(self):
        with suppress(asyncpg.PostgresError):
            for _ in range(8):
                await self._cluster.sql("SELECT pg_current_xact_id(), pg_switch_wal()")

    def _choose(self, chance, service):
        if service:
            return chance.choice(self._cluster.of(service))
        return chance.choice([one for one in self._cluster.replicas if one.service != "turns"])
