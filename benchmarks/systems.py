"""Wakeful and its peers, each started on an empty database of one Postgres."""

import asyncio
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import asyncpg

from benchmarks.installation import Door, installation
from benchmarks.serving import served
from wakeful.home import Home
from wakeful_cli.postgres import embedded_postgres

# A system's door, and the collector that it exports spans to, if any.
Started = tuple[Door, str]


@contextmanager
def wakeful(database_url: str, *, split: bool = False, heavier: bool = False) -> Iterator[Started]:
    """A `heavier` one also exports metrics, prices its requests, has a watcher, and its cells
    import, and so run on an event loop."""
    with served("collector") as collector:
        settings = {
            "WAKEFUL_DATABASE__URL": database_url,
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector,
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_METRICS_EXPORTER": "none",
        }
        if heavier:
            settings |= {"OTEL_METRICS_EXPORTER": "otlp", "WAKEFUL_MODEL__NAME": "gpt-4o-mini"}
        turn = "importing" if heavier else "two-calls"
        with installation(turn, split=split, settings=settings) as running:
            watch = Request(f"{running.url}/api/Watch", b"{}", running.headers)
            with build_opener(ProxyHandler({})).open(watch) if heavier else nullcontext():
                yield running, collector


@contextmanager
def peer(module: str, options: list[str], database_url: str) -> Iterator[Started]:
    with (
        served("model_server") as model,
        served(f"peers.{module}", database_url, f"{model}/two-calls", *options) as url,
    ):
        yield Door(url, {}), ""


SYSTEMS: dict[str, Callable[[str], AbstractContextManager[Started]]] = {
    "Wakeful": wakeful,
    "Wakeful, split": partial(wakeful, split=True),
    "Wakeful, heavier": partial(wakeful, heavier=True),
    "DBOS, direct": partial(peer, "on_dbos", ["direct"]),
    "DBOS, queued": partial(peer, "on_dbos", ["queued"]),
    "LangGraph": partial(peer, "on_langgraph", []),
}


@contextmanager
def postgres() -> Iterator[Callable[[], str]]:
    """Gives a function that makes a database and returns its URL."""

    async def create(name: str) -> None:
        connection = await asyncpg.connect(home.embedded_database_url)
        await connection.execute(f"CREATE DATABASE {name}")
        await connection.execute("CHECKPOINT")  # So that no system pays for the one before.
        await connection.close()

    def new_database() -> str:
        asyncio.run(create(name := f"run_{uuid.uuid4().hex}"))
        return urlsplit(home.embedded_database_url)._replace(path=f"/{name}").geturl()

    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder, "home"))
        home.create()
        with embedded_postgres(home):
            yield new_database
