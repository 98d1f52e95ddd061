"""Two replicas of every service and a Postgres, with a proxy on every connection between them."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import asyncpg
import psutil

from tests.chaos.proxy import Proxy
from tests.chaos.world import World
from tests.fakes.provider import FakeProvider
from tests.fakes.web import serving
from tests.ports import free_port
from tests.processes import Installation, eventually, model
from wakeful.home import Home
from wakeful_cli.postgres import embedded_postgres
from wakeful_cli.services import NAMES

TOKEN = "the-token-of-a-chaos-run"
_STARTS = 100


class Replica:
    def __init__(self, wakeful, service, settings):
        self.service = service
        self.settings = settings
        self.process = None
        # Held by the fault that is working on it.
        self.busy = asyncio.Lock()
        # The children of its earlier processes, which must not outlive them.
        self.orphans = []
        # Whether one of those had ended before a fault came to end it.
        self.exited = False
        self._wakeful = wakeful

    async def start(self):
        """Again and again, as a supervisor would: it cannot start while Postgres is down."""
        for _ in range(_STARTS):
            self.process = self._wakeful.start(
                "serve", self.service, "--json", settings=self.settings
            )
            while self.process.running and not self.process.out:
                await asyncio.sleep(0.1)
            if self.process.out:
                return
            await asyncio.sleep(0.5)
        raise RuntimeError(f"{self.service} does not start: {self.process.err}")

    async def kill(self):
        await self._end(self.process.kill)

    async def stop(self):
        return await self._end(self.process.stop)

    def socket(self):
        """Its name, which ends a worker's `place`. It holds a lock beside it."""
        files = (Path(one.path) for one in psutil.Process(self.process.pid).open_files())
        (lock,) = (one for one in files if one.match(f"{self.service}.*.lock"))
        return lock.with_suffix(".sock").name

    async def _end(self, end):
        self.exited |= not self.process.running
        self.orphans += self.process.descendants()
        return (await end()).code


@dataclass
class Cluster:
    wakeful: Installation
    database: Home
    replicas: list[Replica]
    proxies: dict[str, Proxy]
    provider: FakeProvider
    world: World
    lease_seconds: float

    def of(self, service):
        return [replica for replica in self.replicas if replica.service == service]

    async def sql(self, query, *arguments):
        """Past the proxy. It waits for a Postgres that is starting."""
        async with asyncio.timeout(300):
            while True:
                with suppress(
                    OSError, asyncpg.OperatorInterventionError, asyncpg.PostgresConnectionError
                ):
                    connection = await asyncpg.connect(self.database.embedded_database_url)
                    try:
                        return await connection.fetch(query, *arguments)
                    finally:
                        connection.terminate()
                await asyncio.sleep(0.2)

    async def postgres(self):
        await self.sql("SELECT")
        pid_file = self.database.path / "postgres/postmaster.pid"
        await eventually(pid_file.exists)
        return psutil.Process(int(pid_file.read_text().split()[0]))

    async def remove_fencing(self):
        """In this run's database a claim leaves the epoch as it is, so no old owner is refused."""
        await self.sql(
            "CREATE FUNCTION keep_epoch() RETURNS trigger LANGUAGE plpgsql AS "
            "'BEGIN NEW.epoch := OLD.epoch; RETURN NEW; END'"
        )
        await self.sql(
            "CREATE TRIGGER no_fencing BEFORE UPDATE OF epoch ON sessions "
            "FOR EACH ROW EXECUTE FUNCTION keep_epoch()"
        )


@asynccontextmanager
async def running(folder, disk, seed, lease_seconds):
    """The logs go in `folder`. The home and the database are on `disk`."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        database = Home(disk / "database")
        database.create()
        stack.enter_context(embedded_postgres(database))
        world = World(await enter(serving()), seed)

        def script(request):
            provider.requests.clear()  # A long run would fill the memory.
            return world.answer(request)

        provider = await enter(FakeProvider(script))
        http, grpc = ([free_port(), free_port()] for _ in range(2))
        targets = {"postgres": [str(database.run / ".s.PGSQL.5432")], "http": http, "grpc": grpc}
        inner = {(service, number): free_port() for service in NAMES for number in range(2)}
        targets |= {f"{service} {number}": [port] for (service, number), port in inner.items()}
        proxies = {name: await enter(Proxy(found)) for name, found in targets.items()}
        url = f"postgresql://wakeful@127.0.0.1:{proxies['postgres'].port}/postgres?sslmode=disable"
        settings = model(provider) | {
            "database.url": url,
            "gateway.token": TOKEN,
            "cluster.token": TOKEN[::-1],
            "effects.grants": '["*"]',
            "web.allow_hosts": json.dumps([world.site.host]),
            "turns.lease_seconds": lease_seconds,
            # A long run uses more than the default cap.
            "spend.daily_tokens": 10**12,
            # So that a run also sees contexts fill up and kernels expire.
            "model.context_tokens": 8000,
            "turns.idle_seconds": 30,
        }
        for service in NAMES:
            doors = (proxies[f"{service} {number}"] for number in range(2))
            settings[f"cluster.{service}"] = ",".join(f"127.0.0.1:{door.port}" for door in doors)
        wakeful = await enter(Installation(folder, settings))
        wakeful.home = Home(disk / "home")
        wakeful.home.create()
        replicas = [
            Replica(wakeful, service, {"cluster.listen": f"127.0.0.1:{port}"})
            for (service, _), port in inner.items()
        ]
        cluster = Cluster(wakeful, database, replicas, proxies, provider, world, lease_seconds)
        for gateway, http_port, grpc_port in zip(cluster.of("gateway"), http, grpc, strict=True):
            gateway.settings |= {"gateway.http_port": http_port, "gateway.grpc_port": grpc_port}
        await asyncio.gather(*(replica.start() for replica in replicas))
        yield cluster
