import asyncio
import os
import signal
import stat
import sys
from contextlib import asynccontextmanager

import asyncpg
import psutil
import pytest

from tests.processes import PATIENCE, all_ended, eventually
from wakeful.errors import UnavailableError
from wakeful.home import Home
from wakeful_cli.postgres import embedded_postgres

HOST = """
import sys
from pathlib import Path
from wakeful.home import Home
from wakeful_cli.postgres import embedded_postgres

with embedded_postgres(Home(Path(sys.argv[1]))):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "my home")
    home.create()
    return home


@asynccontextmanager
async def host(home, *, ready=True):
    """Another process that keeps the home's Postgres running."""
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", HOST, home.path, **pipes)
    try:
        assert not ready or await process.stdout.readline()
        yield process
    finally:
        process.stdin.close()
        await process.wait()


async def query(home, statement):
    connection = await asyncpg.connect(home.embedded_database_url)
    try:
        return await connection.fetchval(statement)
    finally:
        await connection.close()


async def query_once_back(home, statement):
    async with asyncio.timeout(PATIENCE):
        while True:
            try:
                return await query(home, statement)
            except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
                await asyncio.sleep(0.05)


def postmaster(home):
    return psutil.Process(int((home.path / "postgres/postmaster.pid").read_text().split()[0]))


async def test_it_is_durable_private_and_loosens_no_folder(home):
    folders = [home.run, home.path, *home.path.parents]
    before = [folder.stat().st_mode for folder in folders]
    with embedded_postgres(home):
        assert await query(home, "SHOW fsync") == "on"
        assert await query(home, "SHOW server_encoding") == "UTF8"
        assert await query(home, "SHOW listen_addresses") == ""
        server = postmaster(home)
        assert server.uids().effective != 0
    assert not server.is_running()
    assert [folder.stat().st_mode for folder in folders] == before
    assert stat.S_IMODE(home.run.stat().st_mode) == 0o700


async def test_it_ends_with_a_killed_host_and_keeps_its_data(home):
    async with host(home) as process:
        await query(home, "CREATE TABLE kept AS SELECT 7")
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        await all_ended(family)
    with embedded_postgres(home):
        assert await query(home, "TABLE kept") == 7


async def test_it_comes_back_after_a_kill_that_leaves_a_busy_backend(home):
    with embedded_postgres(home):
        await query(home, "CREATE TABLE kept AS SELECT 7")
        busy = await asyncpg.connect(home.embedded_database_url)
        backend = psutil.Process(busy.get_server_pid())
        spinning = asyncio.create_task(busy.execute("DO $$ BEGIN LOOP END LOOP; END $$"))
        await eventually(lambda: backend.cpu_times().user > 0.05)
        postmaster(home).kill()
        assert await query_once_back(home, "TABLE kept") == 7
        await all_ended([backend])
        assert (home.path / "postgres.log").read_text().count("starting PostgreSQL") >= 2
        await asyncio.gather(spinning, return_exceptions=True)


async def test_a_stale_pid_file_that_names_a_live_process_is_no_obstacle(home):
    with embedded_postgres(home):
        pid_file = (home.path / "postgres/postmaster.pid").read_text().splitlines()
    (home.path / "postgres/postmaster.pid").write_text("\n".join([str(os.getpid()), *pid_file[1:]]))
    (home.run / ".s.PGSQL.5432.lock").write_text("garbage")
    with embedded_postgres(home):
        assert await query(home, "SELECT 1") == 1


async def test_a_kill_during_the_first_start_leaves_no_half_database(home):
    async with host(home, ready=False) as process:
        await eventually(lambda: any(home.path.glob("postgres.draft-*/PG_VERSION")))
        for each in [process, *psutil.Process(process.pid).children(recursive=True)[:2]]:
            each.send_signal(signal.SIGKILL)
    with embedded_postgres(home):
        assert await query(home, "SELECT 1") == 1


async def test_another_host_takes_over_when_the_first_ends(home):
    async with host(home) as first, host(home):
        await query(home, "CREATE TABLE kept AS SELECT 7")
        server = postmaster(home)
        first.kill()
        await all_ended([server])
        assert await query_once_back(home, "TABLE kept") == 7


def test_a_database_that_cannot_start_is_explained_and_left_alone(home):
    with embedded_postgres(home):
        pass
    version = home.path / "postgres/PG_VERSION"
    version.write_text("9.6\n")
    with pytest.raises(UnavailableError, match="files are incompatible"), embedded_postgres(home):
        pass
    assert version.read_text() == "9.6\n"
