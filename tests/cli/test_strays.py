"""What the operator is told when a service is not where, or what, the others expect."""

import pytest

from tests.cli.test_doctor import doctor
from tests.ports import free_port
from tests.processes import Installation
from wakeful import Client
from wakeful.errors import WakefulError

TOKEN = "the-token-of-the-cluster"


async def test_a_service_with_another_database_or_token_is_named(wakeful, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    wakeful.settings |= {"cluster.turns": address, "cluster.token": TOKEN}
    gateway = await wakeful.start("serve", "gateway").printed("shows the other services")
    assert "does not answer" not in gateway.out
    await wakeful.serve("admission")

    own = {"cluster.listen": address, "cluster.token": TOKEN}
    async with Installation(tmp_path / "far", own) as far:
        turns = await far.serve("turns")
        async with wakeful.client() as client:
            await client.submit("hi")
            status = await client.status()
        (stray,) = (fault for fault in status.faults if "another database" in fault)
        assert stray.startswith(f"turns (pid {turns.pid} ")
        faults = await doctor(wakeful)
        assert faults["database"] == stray and "work" not in faults

        faults = await doctor(wakeful, settings={"cluster.token": "the-token-of-another"})
        assert "another cluster.token" in faults["services"]
        assert "pid 0" not in str(faults) and not {"version", "sandbox", "model"} & {*faults}
        await turns.stop()

    async with Client(status.http_url.removeprefix("http://"), "any") as lost:
        with pytest.raises(WakefulError):
            await lost.status()
    assert "gateway.grpc_port" in gateway.err and "Traceback" not in gateway.err
