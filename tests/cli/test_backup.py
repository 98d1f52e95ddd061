import asyncio
import json
import os
import random
import stat
import time
import tomllib
import zipfile
from contextlib import suppress

import asyncpg
import pytest
from rich.status import Status

from tests.audit import audit_journals
from tests.fakes.provider import cells, sequence
from tests.processes import PATIENCE, Installation, assert_refused, eventually, model
from wakeful.database import connected, migrations
from wakeful.errors import InvalidError, RefusedError, UnavailableError
from wakeful.settings import Settings
from wakeful_cli.backup import archive, restoring, saving, tables
from wakeful_cli.backup.report import Report
from wakeful_cli.postgres import embedded_postgres

SESSION = "INSERT INTO sessions (name, workspace, private) VALUES ('main', 'main.1', true)"


async def query(url, statement):
    connection = await asyncpg.connect(url)
    try:
        return [tuple(row) for row in await connection.fetch(statement)]
    finally:
        await connection.close()


def quiet():
    return Report(Status(""))


def settings_of(installation, monkeypatch):
    for name, value in installation.environment().items():
        monkeypatch.setenv(name, value)
    settings = Settings.load()
    settings.home.create()
    return settings


def rewritten(file, change):
    with zipfile.ZipFile(file) as old:
        members = {name: old.read(name) for name in old.namelist()}
    change(members)
    with zipfile.ZipFile(file, "w") as new:
        for name, data in members.items():
            new.writestr(name, data)


async def restore(settings, file):
    with archive.verified(file, quiet()) as opened:
        await restoring.restore(settings, *opened, quiet())


async def asked_for_pause(wakeful):
    """Reading the workers is the last thing that a backup does before it asks."""
    asking = """
        SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND query LIKE 'SELECT id, place%'"""
    async with asyncio.timeout(PATIENCE):
        while not await query(wakeful.settings["database.url"], asking):
            await asyncio.sleep(0.02)


async def empty(settings):
    """As a home is after one start."""
    await query(settings.database_url, "DELETE FROM sessions")
    (settings.home.workspaces / "main.1/notes").unlink()
    (settings.home.workspaces / "main.1").rmdir()


@pytest.fixture
async def settings(wakeful, monkeypatch):
    """Of a stopped installation with one session."""
    settings = settings_of(wakeful, monkeypatch)
    async with connected(settings) as database:
        await database.fetch(SESSION)
    (settings.home.workspaces / "main.1").mkdir()
    (settings.home.workspaces / "main.1/notes").write_text("kept")
    return settings


@pytest.fixture
async def file(settings, tmp_path):
    await saving.save(settings, tmp_path / "backup.zip", quiet())
    return tmp_path / "backup.zip"


async def test_a_backup_taken_mid_turn_restores_and_the_turn_goes_on(wakeful, provider, tmp_path):
    release = asyncio.Event()

    async def second_step(request):
        await release.wait()
        return cells("open('count', 'a').write('x')")

    # Never done by itself, so the backup is sure to land inside the turn.
    provider.script = sequence(cells("open('count', 'w').write('x')"), second_step)
    url, file = wakeful.settings["database.url"], tmp_path / "backup.zip"
    wakeful.home.create()
    budgets = "[turns]\nmax_steps = 100000\nmax_tokens = 2000000000"
    wakeful.home.config.write_text(f'# Mine.\n{budgets}\n[database]\nurl = "{url}"\n')
    old = await wakeful.up(settings={"turns.lease_seconds": 3600})
    sent = (await wakeful.run("send", "count", "--no-wait", "--json")).json["input"]
    await provider.wait_for_requests(2)
    backup = wakeful.start("backup", str(file), "--json")
    await eventually(lambda: list(tmp_path.glob(".wakeful-backup-*")))
    release.set()
    assert (await backup.result()).json["sessions"] == 1
    await provider.wait_for_requests(len(provider.requests) + 1)  # The pause is over.
    await old.kill()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    finish = "open('count', 'a').write('!')\nawait local.send(open('count').read())"
    provider.script = sequence(cells(f"{finish}\nawait runtime.wait()"))
    async with Installation(tmp_path / "new", model(provider)) as new:
        assert (await new.run("restore", str(file), "--json")).json["notes"] == []
        assert "database" not in tomllib.loads(new.home.config.read_text())
        assert new.home.config.read_text().startswith("# Mine.")
        assert new.home.token.read_text() == wakeful.home.token.read_text()
        with embedded_postgres(new.home):
            events = "SELECT kind, * FROM events ORDER BY seq"
            journal = await query(new.home.embedded_database_url, events)
            assert journal == (await query(url, events))[: len(journal)]
            kinds = [event[0] for event in journal]
            count = "x" * kinds.count("cell_finished")
            assert len(count) == kinds.count("cell_started") >= 2
            assert [path.read_text() for path in new.home.workspaces.glob("*/count")] == [count]

            await new.up()
            async with new.client() as client, asyncio.timeout(PATIENCE):
                answered = await client.get_input(sent["id"], wait=True)
            assert [speech.text for speech in answered.speech] == [count + "!"]
            assert (await new.run("send", "hi", "--session", "second")).code == 0
            await audit_journals(new.home.embedded_database_url)
            assert_refused(await new.run("restore", str(file)), "already running")


async def test_a_stopped_embedded_home_restores_into_an_outside_database_started_once(
    wakeful, provider, tmp_path
):
    file = str(tmp_path / "backup.zip")
    async with Installation(tmp_path / "old", model(provider)) as old:
        assert_refused(await old.run("backup", file), "nothing to back up")
        running = await old.up()
        await old.run("send", "@say hello")
        inputs = (await old.run("inputs", "--json")).out
        await running.kill()
        (old.home.path / "signing.key").write_text("the old key")
        old.home.config.write_text("[turns]\nmax_steps = 7\n")
        assert "Backed up 1 session" in (await old.run("backup", file)).out
        assert_refused(await old.run("backup", file), "exists", "--yes")

    await (await wakeful.up()).stop()
    wakeful.home.config.write_text("# Its own.\n")
    result = await wakeful.run("restore", file)
    assert "Restored 1 session" in result.out
    assert "wakeful.restored.toml" in result.err
    assert wakeful.home.config.read_text() == "# Its own.\n"
    key = wakeful.home.path / "signing.key"
    assert key.read_text() == "the old key"
    key.unlink()
    assert_refused(await wakeful.run("restore", file), "already holds sessions")
    await wakeful.up()
    assert (await wakeful.run("inputs", "--json")).out == inputs


async def test_a_killed_backup_ends_its_pause_and_leaves_no_file(wakeful, provider, tmp_path):
    await wakeful.up()
    await wakeful.run("send", "@slow", "--no-wait")
    await provider.wait_for_requests(1)
    backup = wakeful.start("backup", str(tmp_path / "backup.zip"))
    await asked_for_pause(wakeful)
    assert (await wakeful.run("send", "@say a", "-s", "other", "--no-wait")).code == 0
    await backup.kill()
    assert (await wakeful.run("send", "@say b", "-s", "other")).code == 0
    assert not (tmp_path / "backup.zip").exists()


async def test_a_backup_outlasts_a_replica_that_dies_under_it(wakeful, provider, tmp_path):
    running = await wakeful.up()
    await wakeful.run("send", "@slow", "--no-wait")
    await provider.wait_for_requests(1)
    backup = wakeful.start("backup", str(tmp_path / "backup.zip"), "--json")
    await asked_for_pause(wakeful)
    await running.kill()
    assert (await backup.result()).json["sessions"] == 1


@pytest.mark.parametrize(
    "meanwhile",
    [
        "INSERT INTO workers VALUES (gen_random_uuid(), now(), 'a new replica')",
        "INSERT INTO events SELECT 1, count(*) + 1, 'cell_started', '', '', '' FROM events",
    ],
)
async def test_a_copy_that_may_not_match_is_never_written(
    settings, tmp_path, monkeypatch, meanwhile
):
    async def disturbed(database, sessions, check=saving.check_untouched):
        await database.execute(meanwhile)
        await database.execute("UPDATE sessions SET last_seq = (SELECT count(*) FROM events)")
        await check(database, sessions)

    monkeypatch.setattr(saving, "check_untouched", disturbed)
    (tmp_path / "backup.zip").write_text("yesterday's")
    with pytest.raises(UnavailableError, match="no backup was written"):
        await saving.save(settings, tmp_path / "backup.zip", quiet())
    assert (tmp_path / "backup.zip").read_text() == "yesterday's"
    assert not list(tmp_path.glob(".wakeful-backup-*"))


async def test_a_replica_that_cannot_be_paused_is_named(settings, wakeful, tmp_path):
    worker = "INSERT INTO workers VALUES (gen_random_uuid(), now() + '1 hour', 'far unix:/x')"
    await query(settings.database_url, worker)
    assert_refused(await wakeful.run("backup", str(tmp_path / "b")), "far", "cannot be paused")


async def test_later_tables_are_carried_and_an_older_backup_is_migrated(
    settings, file, tmp_path, monkeypatch
):
    later = tmp_path / "999_later.sql"
    later.write_text("""
        CREATE TABLE "Z owners" (id serial PRIMARY KEY);
        CREATE TABLE a_notes (
            owner integer REFERENCES "Z owners",
            twice integer GENERATED ALWAYS AS (owner * 2) STORED);
        INSERT INTO "Z owners" DEFAULT VALUES;
        CREATE TRIGGER refuse BEFORE INSERT ON "Z owners" EXECUTE FUNCTION refuse_change();
    """)
    known, url = [*migrations(), later], settings.database_url
    for module in ("wakeful.database", archive.__name__, tables.__name__):
        monkeypatch.setattr(f"{module}.migrations", lambda: known)
    async with connected(settings) as database:
        await database.fetch("INSERT INTO a_notes VALUES (1)")
    await saving.save(settings, tmp_path / "later.zip", quiet())

    await empty(settings)
    await restore(settings, tmp_path / "later.zip")
    assert await query(url, "SELECT * FROM a_notes") == [(1, 2)]
    with pytest.raises(asyncpg.ForeignKeyViolationError):
        await query(url, "INSERT INTO a_notes VALUES (2)")
    assert await query(url, "SELECT tgenabled FROM pg_trigger WHERE tgname = 'refuse'") == [(b"O",)]

    await empty(settings)
    await restore(settings, file)
    assert await query(url, "SELECT to_regclass('a_notes')") == [(None,)]
    async with connected(settings) as database:
        assert await database.fetch("SELECT * FROM a_notes") == []
    assert await query(url, "SELECT name FROM sessions") == [("main",)]


@pytest.mark.parametrize("field", ["format", "schema_version"])
async def test_a_newer_backup_is_refused(file, wakeful, field):
    def raise_version(members):
        members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | {field: 999})

    rewritten(file, raise_version)
    assert_refused(await wakeful.run("restore", str(file)), "newer Wakeful")


async def test_damage_anywhere_is_refused_or_changes_nothing(file, tmp_path):
    def contents():
        with archive.verified(file, quiet()) as (opened, manifest):
            return manifest, [opened.read(name) for name in manifest.members()]

    whole, expected, chance = file.read_bytes(), contents(), random.Random(1)
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        file.write_bytes(damaged)
        with suppress(InvalidError):
            assert contents() == expected

    file.write_bytes(whole[:-100])
    async with Installation(tmp_path / "new") as new:
        assert_refused(await new.run("restore", str(file)), "cut short")
        assert not new.home.path.exists()


async def test_a_restore_that_fails_late_leaves_nothing(settings, file, wakeful):
    await empty(settings)
    rewritten(file, lambda members: members.update(token=b"\xff"))
    assert_refused(await wakeful.run("restore", str(file)), "token")
    assert await query(settings.database_url, "SELECT FROM sessions") == []
    assert list(settings.home.workspaces.iterdir()) == []


async def test_a_restore_killed_before_its_commit_can_be_run_again(settings, file):
    await empty(settings)
    with zipfile.ZipFile(file) as opened:
        restoring._Staging(settings.home).publish(opened, quiet())
    await restore(settings, file)
    assert [path.name for path in settings.home.workspaces.rglob("*")] == ["main.1", "notes"]


async def test_what_is_already_there_is_never_removed(settings, file, wakeful):
    url = settings.database_url
    await query(url, "DELETE FROM sessions")
    assert_refused(await wakeful.run("restore", str(file)), "already holds workspaces")
    await empty(settings)
    await query(url, "CREATE TABLE accounts AS SELECT 1")
    assert_refused(await wakeful.run("restore", str(file)), "accounts")
    assert await query(url, "SELECT * FROM accounts") == [(1,)]


async def test_releases_and_permissions_are_not_replaced(settings, file):
    url = settings.database_url
    activate = "INSERT INTO activations VALUES ({}, 'a', {}, NULL, 'operator', '', false)"
    await empty(settings)
    await query(url, "INSERT INTO releases VALUES ('a', '')")
    await query(url, activate.format(1, "NULL"))
    await query(url, "INSERT INTO permissions VALUES ('example.com', '')")
    with pytest.raises(RefusedError, match="already holds standing permissions"):
        await restore(settings, file)
    assert await query(url, "DELETE FROM permissions RETURNING host") == [("example.com",)]

    await query(url, activate.format(2, "'a'"))
    with pytest.raises(RefusedError, match="already holds published releases"):
        await restore(settings, file)
    assert await query(url, "SELECT count(*) FROM activations") == [(2,)]


async def test_files_that_were_worked_on_are_not_taken_for_a_killed_restores(settings, file):
    await empty(settings)
    with zipfile.ZipFile(file) as opened:
        restoring._Staging(settings.home).publish(opened, quiet())
    notes = settings.home.workspaces / "main.1/notes"
    notes.write_text("a week's work")
    os.utime(notes, (time.time() + 1,) * 2)
    with pytest.raises(RefusedError, match="already holds workspaces"):
        await restore(settings, file)
    assert notes.read_text() == "a week's work"


async def test_a_session_deleted_during_the_copy_is_not_saved_without_its_files(
    settings, tmp_path, monkeypatch
):
    async def deleting(database, sessions, check=saving.check_untouched):
        await database.execute("UPDATE sessions SET name = NULL")
        await check(database, sessions)

    monkeypatch.setattr(saving, "check_untouched", deleting)
    assert (await saving.save(settings, tmp_path / "backup.zip", quiet())).sessions == 0


async def test_files_permissions_packages_pins_and_old_workspaces_come_back(
    wakeful, provider, tmp_path
):
    send = "open('made', 'w').write('kept')\nawait local.send('', files=['made'])"
    provider.script = sequence(cells(f"{send}\nawait runtime.wait()"))
    await wakeful.up()
    sent = (await wakeful.run("send", "Make it", "--json")).json["input"]
    await wakeful.run("session", "reset", "main", "--clean", "--yes")
    await wakeful.run("permissions", "add", "--host", "wiki.example")
    (wakeful.home.path / "mcp").mkdir()
    for path in ("packages/owl.py", "mcp/notes.json"):
        (wakeful.home.path / path).write_text(path)
    await wakeful.run("backup", file := tmp_path / "backup.zip")

    async with Installation(tmp_path / "new", model(provider)) as new:
        assert (await new.run("restore", file, "--json")).json["notes"] == []
        for path in ("packages/owl.py", "mcp/notes.json"):
            assert (new.home.path / path).read_text() == path
        assert [path.read_text() for path in new.home.workspaces.glob("*/made")] == ["kept"]
        await new.up()
        assert "wiki.example" in (await new.run("permissions")).out
        await new.run("files", sent["id"], "--save-to", tmp_path)
        assert (tmp_path / "made").read_text() == "kept"


async def test_a_homes_own_packages_stay(settings, tmp_path):
    module = settings.home.packages / "owl.py"
    module.write_text("the backup's")
    await saving.save(settings, tmp_path / "backup.zip", quiet())
    await empty(settings)
    module.write_text("its own")
    await restore(settings, tmp_path / "backup.zip")
    assert module.read_text() == "its own"
    assert (settings.home.path / "packages.restored/owl.py").read_text() == "the backup's"


async def test_a_backup_goes_nowhere_that_the_agent_can_read(settings, wakeful, tmp_path):
    (mount := tmp_path / "papers").mkdir()
    (tmp_path / "link").symlink_to(mount)
    settings.home.config.write_text(f'[[files.mounts]]\npath = "{mount}"\n')
    for folder in (tmp_path / "link", settings.home.packages, settings.home.workspaces / "main.1"):
        assert_refused(await wakeful.run("backup", folder / "b.zip"), "the agent could read")
