import asyncio
import gc
import os
import secrets
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import asyncpg
import pytest
import trustme

from tests.ports import free_port
from wakeful.database import connected
from wakeful.home import Home
from wakeful.settings import Settings
from wakeful_cli import postgres


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and would pass that on to the commands under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()  # Or every full collection walks all that the tests import.


@pytest.fixture(scope="session", autouse=True)
def no_socket_folders_left(tmp_path_factory):
    """A home with a long path has its sockets in /tmp, where a killed Wakeful leaves them."""
    yield
    for depth in range(1, 5):
        for token in tmp_path_factory.getbasetemp().glob("*/" * depth + "token"):
            shutil.rmtree(Home(token.parent).run, ignore_errors=True)


@pytest.fixture
def unused_tcp_port():
    """In place of pytest-asyncio's, which any connection may take before the test does."""
    return free_port()


@pytest.fixture(scope="session")
def one_authority(tmp_path_factory):
    """In place of the machine's certificates, which are slow to load in each started process."""
    file = tmp_path_factory.mktemp("authority") / "ca.pem"
    trustme.CA().cert_pem.write_to_path(file)
    return file


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, one_authority):
    """No test sees the developer's own installation, collector, proxy or certificates."""
    monkeypatch.setenv("SSL_CERT_FILE", str(one_authority))
    for name in list(os.environ):
        if name.startswith(("WAKEFUL_", "OTEL_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def postgres_url(tmp_path_factory):
    """A server for this test process, as its superuser. No test stops or kills this one."""
    if docker_answers():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("postgres:18-alpine", driver=None) as container:
            yield container.get_connection_url()
        return
    home = Home(tmp_path_factory.mktemp("postgres"))
    home.create()
    with ExitStack() as stack:
        # A commit that waits for a disk that other tests keep busy can outlast a short lease.
        with patch.object(postgres, "_SERVER_OPTIONS", [*postgres._SERVER_OPTIONS, "--fsync=off"]):
            stack.enter_context(postgres.embedded_postgres(home))
        yield home.embedded_database_url


@pytest.fixture
def database_url(postgres_url):
    """An empty database of the test's own."""
    with new_database(postgres_url) as url:
        yield url


@pytest.fixture
def migrated_database_url(postgres_url, migrated_template):
    """A database of the test's own. Copying the schema is far quicker than migrating to it."""
    with new_database(postgres_url, migrated_template) as url:
        yield url


@pytest.fixture(scope="session")
def migrated_template(postgres_url):
    async def migrate(url):
        async with connected(Settings(database={"url": url})):
            pass

    with new_database(postgres_url) as url:
        run_apart(migrate(url))
        yield urlsplit(url).path.removeprefix("/")


@contextmanager
def new_database(postgres_url, template="template1"):
    name = f"test_{secrets.token_hex(6)}"
    execute(postgres_url, f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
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
    async def executed():
        connection = await asyncpg.connect(url)
        try:
            await connection.execute(statement)
        finally:
            await connection.close()

    run_apart(executed())


def run_apart(coroutine):
    """On a thread of its own, so that it leaves the test's event loop alone."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, coroutine).result()
