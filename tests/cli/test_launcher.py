import asyncio
import os
import signal
import socket
import subprocess

import psutil
import pytest

from tests.processes import Installation, all_ended, assert_refused, eventually
from wakeful_cli.services import NAMES

either_way = pytest.mark.parametrize("split", [False, True], ids=["together", "split"])


@either_way
async def test_sigterm_stops_it_cleanly_and_the_next_start_has_the_history(embedded, split):
    launcher = await embedded.up(split=split)
    assert (await embedded.run("send", "@say hello")).out == "hello\n"
    pids = {replica["pid"] for replica in launcher.status["replicas"]}
    assert len(pids) == (len(NAMES) if split else 1)
    family = launcher.descendants()

    result = await launcher.stop()

    assert result.code == 0
    assert "Traceback" not in result.err
    await all_ended(family)
    await embedded.up()
    assert "@say hello" in (await embedded.run("inputs")).out


@either_way
async def test_ctrl_c_lets_the_running_step_finish_before_postgres_stops(embedded, provider, split):
    launcher = await embedded.up(split=split)
    await embedded.run("send", "@slow at last", "--no-wait")
    await provider.wait_for_requests(1)

    os.killpg(launcher.pid, signal.SIGINT)
    await eventually(lambda: "Ctrl-C again" in launcher.err)
    provider.script.release.set()

    assert (await launcher.result()).code == 0
    await embedded.up()
    async with embedded.client() as client:
        [admitted] = [each async for each in client.inputs()]
        settled = await client.get_input(admitted.id, wait=True)
    assert [speech.text for speech in settled.speech] == ["at last"]
    assert len(provider.requests) == 1


@either_way
async def test_sigkill_leaves_no_process(embedded, split):
    launcher = await embedded.up(split=split)
    assert (await embedded.run("send", "@say hello")).code == 0
    family = launcher.descendants()
    assert embedded.postgres_pid() in [process.pid for process in family]
    await launcher.kill()
    await all_ended(family)


async def test_split_replaces_each_service_and_postgres_when_they_die(embedded):
    launcher = await embedded.up(split=True)
    doomed = [*map(launcher.service_pid, NAMES), embedded.postgres_pid()]
    async with embedded.client() as client:
        for pid in doomed:
            psutil.Process(pid).kill()
        settled = await client.submit("@say back", wait=True)
    assert settled.speech[0].text == "back"
    assert not set(doomed) & {*map(launcher.service_pid, NAMES), embedded.postgres_pid()}


async def test_services_served_one_by_one_share_the_embedded_postgres(embedded):
    first = await embedded.serve("turns")
    await asyncio.gather(*map(embedded.serve, NAMES))
    replicas = (await embedded.run("status", "--json")).json["replicas"]
    assert sorted(replica["service"] for replica in replicas) == sorted([*NAMES, "turns"])

    assert (await first.stop()).code == 0  # It was the one that ran Postgres.

    assert (await embedded.run("send", "@say still here")).out == "still here\n"


async def test_an_outside_database_needs_no_embedded_one(wakeful):
    await wakeful.up()
    assert (await wakeful.run("send", "@say hello")).code == 0
    assert not (wakeful.home.path / "postgres").exists()


async def test_the_welcome_gives_a_command_that_works_and_never_the_token(tmp_path, database_url):
    async with Installation(tmp_path / "it's here", {"database.url": database_url}) as wakeful:
        launcher = await wakeful.start("up").printed(" setup\n")
        [line] = [line for line in launcher.out.splitlines() if " send " in line]
        sent = subprocess.run(
            ["/bin/sh", "-c", line], env={"PATH": os.environ["PATH"]}, capture_output=True
        )
        status = await wakeful.run("status", "--json")

        assert b"held(no_model)" in sent.stderr
        assert status.code == 1
        assert status.json["http_url"] in launcher.out
        assert str(wakeful.home.token) in launcher.out
        assert wakeful.home.token.read_text().strip() not in launcher.out + launcher.err


async def test_a_second_up_is_refused_and_the_first_carries_on(wakeful):
    first = await wakeful.up()
    assert_refused(await wakeful.run("up"), "already running", str(first.pid))
    assert (await wakeful.run("send", "@say hello")).code == 0


@pytest.mark.parametrize(
    ("key", "options"), [("gateway.http_port", []), ("gateway.grpc_port", ["--split"])]
)
async def test_a_taken_port_is_named(embedded, key, options):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_refused(await embedded.run("up", *options, settings={key: port}), str(port))
    assert embedded.postgres_pid() is None


async def test_an_unreachable_database_is_named_without_its_password(embedded, tmp_path):
    url = f"postgresql://me:hunter2hunter2@/db?host={tmp_path}"
    result = await embedded.run("up", settings={"database.url": url})
    assert_refused(result, "database")
    assert "hunter2" not in result.err


async def test_mistakes_in_settings_and_arguments_get_one_line(embedded):
    assert_refused(await embedded.run("up", settings={"model.nmae": "x"}), "model.name")
    assert_refused(await embedded.run("serve", "turn"), *NAMES)
    assert_refused(await embedded.run("send"), "TEXT")
    assert_refused(await embedded.run("send", "hello"), "not running")
    embedded.home.path.mkdir()
    embedded.home.config.write_text("[model\n")
    assert_refused(await embedded.run("up"), "wakeful.toml", "line 1")
