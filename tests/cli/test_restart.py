from urllib.parse import urlsplit

import aiohttp
import pytest

from tests.conftest import execute
from tests.fakes.provider import FakeProvider, reply
from tests.processes import Installation, assert_refused, eventually, model
from wakeful.errors import InvalidError
from wakeful_cli.services import NAMES
from wakeful_protos.gateway.v1.operator_pb2 import RestartRequest

either_way = pytest.mark.parametrize("split", [False, True], ids=["together", "split"])


async def started(client):
    return [replica.start_time for replica in (await client.status()).replicas]


@either_way
async def test_a_restart_waits_for_the_step_and_carries_on_with_the_new_route(
    tmp_path, provider, split
):
    async with (
        Installation(tmp_path) as wakeful,
        FakeProvider(lambda _: reply("new route")) as second,
    ):
        wakeful.write_config({**model(provider), "turns.drain_seconds": 0.01})
        launcher = await wakeful.up(split=split)
        postgres = wakeful.postgres_pid()
        async with wakeful.client() as client:
            slow = await client.submit("@slow old route")
            await provider.wait_for_requests(1)
            wakeful.write_config(model(second))
            [fault] = (await client.status()).faults
            assert "model.base_url" in fault and "wakeful restart" in fault

            restart = wakeful.start("restart")
            await eventually(lambda: "Waiting" in restart.err)
            meanwhile = await client.submit("hello", session="other")
            provider.script.release.set()
            assert (await restart.result()).code == 0

            status = (await wakeful.run("status", "--json")).json
            settled = [await client.get_input(each.id, wait=True) for each in (slow, meanwhile)]
        assert [each.speech[0].text for each in settled] == ["old route", "new route"]
        assert len(provider.requests) == 1
        assert not status.get("faults")
        assert status["http_url"] == launcher.status["http_url"]
        assert status["grpc_address"] == launcher.status["grpc_address"]
        assert wakeful.postgres_pid() == postgres
        assert (await launcher.stop()).code == 0
        assert "Traceback" not in launcher.err


async def test_a_config_that_cannot_work_is_refused_and_nothing_stops(tmp_path, provider):
    async with Installation(tmp_path, model(provider)) as wakeful:
        del wakeful.settings["gateway.http_port"]
        wakeful.write_config({"gateway.http_port": 0})
        await wakeful.up()
        async with wakeful.client() as client:
            before = await started(client)
            wakeful.home.config.write_text("\n[turns\n")
            assert_refused(await wakeful.run("restart"), "not restarted", "line 2")
            with pytest.raises(InvalidError, match="line 2"):
                await client.call("Restart", RestartRequest())

            wakeful.write_config({"gateway.http_port": provider.port})
            assert_refused(await wakeful.run("restart"), str(provider.port), "taken")

            nowhere = f"postgresql://me@/db?host={tmp_path}"
            wakeful.write_config({"gateway.http_port": 0, "database.url": nowhere})
            assert_refused(await wakeful.run("restart"), "database.url")
            assert await started(client) == before


@either_way
async def test_a_start_that_fails_goes_back_to_the_old_settings(wakeful, split, unused_tcp_port):
    del wakeful.settings["gateway.http_port"], wakeful.settings["gateway.grpc_port"]
    wakeful.write_config({"gateway.http_port": 0, "gateway.grpc_port": 0})
    launcher = await wakeful.up(split=split)
    port = unused_tcp_port
    wakeful.write_config({"gateway.http_port": port, "gateway.grpc_port": port})

    result = await wakeful.run("restart")

    assert result.code == 1
    assert "back on the old ones" in result.err and str(port) in result.err
    status = (await wakeful.run("status", "--json")).json
    assert status["http_url"] == launcher.status["http_url"]
    assert "gateway.grpc_port, gateway.http_port" in status["faults"][0]
    assert (await wakeful.run("send", "@say still here")).out == "still here\n"


async def test_when_the_old_settings_fail_too_it_keeps_trying(
    tmp_path, provider, postgres_url, database_url, unused_tcp_port
):
    async with Installation(tmp_path) as wakeful:
        wakeful.settings = model(provider)
        any_ports = {"gateway.http_port": 0, "gateway.grpc_port": 0}
        wakeful.write_config({**any_ports, "database.url": database_url})
        launcher = await wakeful.up()
        name = urlsplit(database_url).path.lstrip("/")
        execute(postgres_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        wakeful.write_config(dict.fromkeys(any_ports, unused_tcp_port))

        assert "keeps trying" in (await wakeful.run("restart")).err

        wakeful.write_config(any_ports)
        await eventually(lambda: "Restarted." in launcher.err)
        assert (await wakeful.run("send", "@say back")).out == "back\n"
        assert wakeful.postgres_pid()


async def test_the_api_replies_before_the_restart_and_a_new_token_is_no_obstacle(wakeful):
    launcher = await wakeful.up()
    headers = {"Authorization": f"Bearer {wakeful.home.token.read_text().strip()}"}
    url = launcher.status["http_url"] + "/api/Restart"
    async with aiohttp.request("POST", url, headers=headers, json={}) as response:
        assert (response.status, await response.json()) == (200, {})

    wakeful.write_config({"gateway.token": "a-new-token-for-all"})
    assert (await wakeful.run("restart")).code == 0
    assert (await wakeful.run("send", "@say hello")).out == "hello\n"


async def test_sigterm_while_a_restart_waits_stops_cleanly(wakeful, provider):
    launcher = await wakeful.up(settings={"turns.drain_seconds": 0.01})
    await wakeful.run("send", "@slow", "--no-wait")
    await provider.wait_for_requests(1)
    restart = wakeful.start("restart")
    await eventually(lambda: "Waiting" in restart.err)

    assert (await launcher.stop()).code == 0
    assert "stopped before" in (await restart.result()).err
    assert "Traceback" not in launcher.err


async def test_without_a_launcher_it_says_what_to_do(wakeful):
    assert_refused(await wakeful.run("restart"), "not running", " up`")
    await wakeful.serve(NAMES[0])
    assert_refused(await wakeful.run("restart"), "wakeful serve", "SIGTERM")
