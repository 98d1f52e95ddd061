import asyncpg
import psutil
import pytest

from tests.fakes.provider import FakeProvider, error
from tests.processes import Installation, model
from wakeful.home import Home
from wakeful_cli.doctor import identity, means, work
from wakeful_cli.doctor.patient import Patient
from wakeful_protos.replica.v1.replica_pb2 import Replica

KEY = "sk-never-to-be-printed"


async def doctor(wakeful, **options):
    """The faults by check."""
    result = await wakeful.run("doctor", "--json", **options)
    assert KEY not in result.out + result.err
    faults = {}
    for each in result.json["checks"]:
        if each["verdict"] == "fault":
            faults[each["check"]] = faults.get(each["check"], "") + each["detail"]
    assert result.code == bool(faults)
    return faults


async def test_a_server_that_keeps_an_old_route_is_found_out_and_a_restart_mends_it(
    tmp_path, provider
):
    async with (
        Installation(tmp_path) as wakeful,
        FakeProvider(lambda _: error(404, f"Nothing here for {KEY}")) as old,
    ):
        wakeful.write_config({**model(old), "model.api_key": KEY})
        await wakeful.up()
        wakeful.write_config({**model(provider), "gateway.token": KEY})

        faults = await doctor(wakeful)

        assert set(faults) == {"config", "model"}
        assert "gateway.token, model.api_key, model.base_url" in faults["config"]
        assert "wakeful restart" in faults["config"]
        assert f"The running route, scripted at {old.base_url}" in faults["model"]
        await wakeful.run("restart")
        assert await doctor(wakeful) == {}
        assert f"scripted at {provider.base_url}" in (await wakeful.run("status")).out


async def test_a_variable_that_hides_the_file_is_named_without_a_gateway(wakeful):
    wakeful.write_config({"turns.max_steps": 7, "gateway.http_port": "0"})
    hiding = {"turns.max_steps": 3}
    turns = await wakeful.serve("turns", settings=hiding)

    faults = await doctor(wakeful)
    assert "gateway is not running" in faults["services"]
    assert "WAKEFUL_TURNS__MAX_STEPS" in faults["config"] and str(turns.pid) in faults["config"]
    assert "http_port" not in faults["config"]

    assert "config" not in await doctor(wakeful, settings=hiding)
    assert "in this shell" in (await doctor(wakeful, settings={"turns.max_steps": 4}))["config"]
    wakeful.write_config({"turns.max_steps": 8})
    assert "hides another turns.max_steps" in (await doctor(wakeful, settings=hiding))["config"]


async def test_a_broken_file_is_named_and_the_running_route_still_tested(wakeful, provider):
    await wakeful.up()
    wakeful.write_config({})
    wakeful.home.config.write_text(f"[model]\napi_key = {KEY}\n")

    faults = await doctor(wakeful)

    assert set(faults) == {"config"}
    assert "line 2" in faults["config"] and "wakeful restart" in faults["config"]
    assert len(provider.requests) == 1


async def test_it_is_useful_when_nothing_runs(tmp_path, provider):
    async with Installation(tmp_path) as wakeful:
        nowhere = f"postgresql://me:{KEY}@/db?host={tmp_path}"
        wakeful.write_config({**model(provider), "database.url": nowhere})
        wakeful.home.config.chmod(0o644)

        faults = await doctor(wakeful)

        assert set(faults) == {"services", "secrets", "database"}
        assert "chmod 600" in faults["secrets"]
        assert len(provider.requests) == 1
        wakeful.home.config.write_text("[modle]\n")
        assert "Did you mean model?" in (await doctor(wakeful))["config"]


async def test_stuck_work_is_named_with_its_fix(wakeful, provider, database_url):
    *_, turns = [await wakeful.serve(name) for name in ("admission", "gateway", "turns")]
    async with wakeful.client() as client:
        await client.submit("@say hi", session="halted", wait=True)
        await client.stop_session("halted")
        await client.submit("@say hi", session="halted")
        await client.submit("@slow")
    await provider.wait_for_requests(2)
    stuck = (await doctor(wakeful))["work"]
    assert "session resume halted" in stuck and "main" not in stuck.replace(
        str(wakeful.program), ""
    )

    connection = await asyncpg.connect(database_url)
    await connection.execute("UPDATE sessions SET updated_at = now() - interval '15 minutes'")
    assert "no progress" not in (await doctor(wakeful))["work"]  # An install may take this long.
    await connection.execute("UPDATE sessions SET updated_at = now() - interval '1 hour'")
    assert "main has 1 open input, and no progress" in (await doctor(wakeful))["work"]

    psutil.Process(turns.pid).kill()
    await turns.result()
    await connection.execute("UPDATE workers SET lease_until = now()")
    await connection.close()
    assert "main has 1 open input, and no worker" in (await doctor(wakeful))["work"]


async def test_an_old_version_a_failed_sandbox_and_a_full_disk_are_faults(tmp_path, monkeypatch):
    replica = Replica(service="turns", version="0.0.1", faults=["Landlock is off."])
    patient = Patient(Home(tmp_path), None, "", {"turns": [replica]})
    monkeypatch.setattr(means, "LEAST_FREE_MB", 2**40)
    expected = {identity.version: "0.0.1", means.sandbox: "Landlock", means.disk: "Make room"}
    for check, word in expected.items():
        [finding] = [each async for each in check(patient)]
        assert finding.verdict == "fault" and word in finding.detail


async def test_each_mount_that_cannot_be_used_is_named(wakeful, tmp_path):
    (tmp_path / "papers").mkdir()
    paths = [tmp_path / "papers", tmp_path / "gone", wakeful.home.path]
    wakeful.home.create()
    wakeful.home.config.write_text("".join(f'[[files.mounts]]\npath = "{p}"\n' for p in paths))
    faults = (await doctor(wakeful))["mounts"]
    assert "gone does not exist" in faults and "expose the Wakeful home" in faults
    assert "papers" not in faults


@pytest.mark.parametrize(
    ("config", "verdict"),
    [
        ('web.credentials."a.test".Authorization = "key"', "fault"),
        ('mcp.servers.board.env.KEY = "key"', "fault"),
        ('mcp.servers.board.headers.Authorization = "key"', "fault"),
        ('mcp.servers.board.command = ["board"]', "ok"),
    ],
)
async def test_any_secret_makes_a_readable_config_a_fault(tmp_path, monkeypatch, config, verdict):
    monkeypatch.setenv("WAKEFUL_HOME", str(tmp_path))
    Home(tmp_path).config.write_text(config)
    Home(tmp_path).config.chmod(0o644)
    patient = await Patient.find()
    assert patient.settings
    assert [each.verdict async for each in identity.secrets(patient)] == [verdict]


async def test_a_failing_mcp_server_is_no_fault_of_the_sandbox(wakeful, tmp_path):
    wakeful.write_config({"mcp.servers.board.command": [str(tmp_path / "missing")]})
    await wakeful.up()
    faults = await doctor(wakeful)
    assert set(faults) == {"mcp"} and "board" in faults["mcp"]


async def test_maintenance_that_fails_is_a_fault(tmp_path):
    failing = Replica(service="maintenance", version="1", faults=["It fails."])
    patient = Patient(Home(tmp_path), None, "", {"maintenance": [failing]})
    assert [finding.detail async for finding in work.repair(patient)] == ["It fails."]
