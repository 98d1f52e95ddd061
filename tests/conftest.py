import asyncio
import os
import secrets
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import asyncpg
import pytest

from wakeful.home import Home
from wakeful_cli.postgres import embedded_postgres


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and would pass that on to the commands under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    """No test sees the developer's own installation, collector or proxy."""
    for name in list(os.environ):
        if name.startswith(("WAKEFUL_", "OTEL_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def postgres_url(tmp_path_factory):
    """A server for this test process, as its superuser."""
    if docker_answers():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("postgres:18-alpine", driver=None) as container:
            yield container.get_connection_url()
        return
    home = Home(tmp_path_factory.mktemp("postgres"))
    home.create()
    with embedded_postgres(home):
        yield home.embedded_database_url


@pytest.fixture
def database_url(postgres_url):
    """An empty database of the test's own."""
    name = f"test_{secrets.token_hex(6)}"
    execute(postgres_url, f"CREATE DATABASE {name}")
    yield urlsplit(postgres_url)._replace(path=f"/{name}").geturl()
    execute(postgres_url, f"DROP DATABASE {name} WITH (FORCE)")


def docker_answers():
    import docker

    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


def execute(url, statement):
    async def connected():
        connection = await asyncpg.connect(url)
        try:
            await connection.execute(statement)
        finally:
            await connection.close()

    # On a thread of its own, so that it leaves the test's event loop alone.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, connected()).result()
