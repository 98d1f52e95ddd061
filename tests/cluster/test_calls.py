"""Calls between replicas that share no home."""

import asyncio
import socket
import sys
from contextlib import AsyncExitStack

import grpc
import pytest
import trustme

from tests.cluster.network import Cable, issue, probe
from tests.conftest import execute
from tests.ports import free_port
from wakeful.config_file import ConfigFile
from wakeful.database import connected
from wakeful.errors import DeadlineError, InvalidError, RefusedError, UnavailableError
from wakeful.home import Home
from wakeful.rpc import finding, line, peer, replicas
from wakeful.rpc.channel import open_channel
from wakeful.rpc.health import Readiness
from wakeful.rpc.server import serving
from wakeful.settings import Settings
from wakeful_protos.admission.v1 import admission_pb2 as api
from wakeful_protos.admission.v1.admission_pb2_grpc import AdmissionServiceStub

SERVICE = api.DESCRIPTOR.services_by_name["AdmissionService"]
TOKEN = "the-token-of-the-cluster"


class Echo:
    """Stands for a replica, and answers every method with its own name."""

    def __init__(self, name):
        self.name, self.ready, self.stack = name, Readiness(), AsyncExitStack()
        self.asked, self.may_answer = asyncio.Event(), asyncio.Event()
        self.may_answer.set()

    def __getattr__(self, method):
        return self._answer

    async def _answer(self, request, caller):
        self.asked.set()
        await self.may_answer.wait()
        return api.AdmitResponse(verdicts=[api.Verdict(input_id=self.name)])


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack

    def settings(self, name, database=None, **cluster):
        home = Home(self._folder / name)
        home.create()
        cluster = {"token": TOKEN, **cluster}
        lines = [f'cluster.{key} = "{value}"' for key, value in cluster.items()]
        lines += [f'database.url = "{database}"'] if database else []
        return Settings.from_file(home, ConfigFile(home.config, "\n".join(lines)))

    async def replica(self, name, listen=None, ready=None, **cluster):
        echo = Echo(name)
        echo.port = free_port()
        echo.address, echo.ready = listen or f"127.0.0.1:{echo.port}", ready or echo.ready
        settings = self.settings(name, listen=echo.address, **cluster)
        await self._stack.enter_async_context(echo.stack)
        await echo.stack.enter_async_context(
            serving("admission", settings, SERVICE, [echo], ready=echo.ready)
        )
        return echo

    async def caller(self, *addresses, **cluster):
        settings = self.settings("caller", admission=",".join(addresses), **cluster)
        return await self._stack.enter_async_context(replicas.replicas_of(settings, "admission"))


@pytest.fixture
async def cluster(tmp_path, monkeypatch):
    monkeypatch.setattr(replicas, "SURVEY_SECONDS", 0.05)
    async with AsyncExitStack() as stack:
        yield Cluster(tmp_path, stack)


async def ask(caller, seconds=60, **options):
    reply = await caller.call("Admit", api.AdmitRequest(), seconds, **options)
    return reply.verdicts[0].input_id


async def until_answered_by(caller, *names):
    async with asyncio.timeout(60):
        while {await ask(caller, repeatable=True) for _ in range(40)} != set(names):
            await asyncio.sleep(0.02)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has all of 127/8 on loopback.")
async def test_calls_follow_a_name_as_replicas_come_drain_and_go(cluster, monkeypatch):
    port, records = free_port(), ["127.0.0.2"]

    async def resolve(host):
        assert host == "admission.test"
        if not records:
            raise socket.gaierror
        return records

    monkeypatch.setattr(finding, "resolve", resolve)
    caller = await cluster.caller(f"admission.test:{port}")
    with pytest.raises(UnavailableError, match=f"answers at admission.test:{port}"):
        await ask(caller)
    first = await cluster.replica("first", f"127.0.0.2:{port}")
    assert await ask(caller) == "first"

    second = await cluster.replica("second", f"127.0.0.3:{port}")
    records.append("127.0.0.3")
    await until_answered_by(caller, "first", "second")
    assert [one.service for one in await caller.describe()] == ["admission"] * 2

    records.clear()  # DNS is down.
    first.ready.drain()
    await until_answered_by(caller, "second")
    await second.stack.aclose()
    assert await ask(caller, repeatable=True) == "first", "One that drains is better than none."


async def test_a_call_outlives_its_replicas_place_in_dns(cluster, monkeypatch):
    monkeypatch.setattr(peer, "_LINGER_SECONDS", 0)
    replica = await cluster.replica("leaving")
    caller = await cluster.caller(f"localhost:{replica.port}")
    replica.may_answer.clear()
    call = asyncio.create_task(ask(caller))
    await replica.asked.wait()
    monkeypatch.setattr(finding, "resolve", lambda host: asyncio.sleep(0, []))
    assert [await caller.listed() for _ in range(3)][-1] == []
    replica.may_answer.set()
    assert await call == "leaving"


async def test_only_a_repeatable_call_moves_from_a_replica_that_hangs(cluster, monkeypatch):
    monkeypatch.setattr(peer, "_CHECK_SECONDS", 0.5)
    hung, spare = await cluster.replica("hung"), f"127.0.0.1:{free_port()}"
    async with Cable.to(hung.port) as cable:
        caller = await cluster.caller(cable.address, spare)
        await until_answered_by(caller, "hung")
        cable.whole.clear()
        moved = asyncio.create_task(ask(caller, repeatable=True))
        stuck = asyncio.create_task(ask(caller, seconds=2))
        await asyncio.sleep(0)
        await cluster.replica("spare", spare)
        assert await moved == "spare"
        with pytest.raises(DeadlineError, match="admission service did not answer in 2 s"):
            await stuck
        assert {await ask(caller) for _ in range(20)} == {"spare"}
        cable.whole.set()
        await until_answered_by(caller, "hung", "spare")


async def test_a_repeatable_call_moves_from_a_replica_that_dies_under_it(cluster):
    dying, spare = await cluster.replica("dying"), f"127.0.0.1:{free_port()}"
    caller = await cluster.caller(dying.address, spare)
    dying.may_answer.clear()
    moved = asyncio.create_task(ask(caller, repeatable=True))
    lost = asyncio.create_task(ask(caller))
    await dying.asked.wait()
    await cluster.replica("spare", spare)
    await dying.stack.aclose()
    assert await moved == "spare"
    with pytest.raises(UnavailableError, match="stopped answering"):
        await lost


async def test_a_call_needs_the_clusters_token_even_on_loopback(cluster):
    replica = await cluster.replica("guarded", spare_token="the-token-that-comes-next")
    assert await ask(await cluster.caller(replica.address, token="the-token-that-comes-next"))
    replica.asked.clear()
    stranger = await cluster.caller(replica.address, token="another-clusters-token")
    with pytest.raises(RefusedError, match=r"another cluster\.token"):
        await ask(stranger)
    (described,) = await stranger.describe()
    assert not described.settings and "another cluster.token" in described.faults[0]

    tokenless = await cluster.replica("tokenless", token="")
    for each in (replica, tokenless):
        async with open_channel(each.address) as channel:
            with pytest.raises(grpc.aio.AioRpcError, match="UNAUTHENTICATED"):
                await AdmissionServiceStub(channel).Admit(api.AdmitRequest(), timeout=20)
        assert not each.asked.is_set()


async def test_without_a_token_nothing_listens_beyond_loopback(cluster, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It listened."))
    for host in ("0.0.0.0", "[::]", "some.name"):
        settings = cluster.settings("open", token="", listen=f"{host}:7480")
        with pytest.raises(RefusedError, match=r"Without cluster\.token"):
            async with serving("admission", settings, SERVICE, [Echo("open")]):
                pass


async def test_tls_is_verified_and_renewed_while_probes_stay_plain(cluster, tmp_path):
    health_port, ours = free_port(), issue(tmp_path / "tls")
    replica = await cluster.replica("secure", health_port=health_port, **ours)
    assert await ask(await cluster.caller(replica.address, **ours)) == "secure"
    assert await probe(f"127.0.0.1:{health_port}", "readiness")

    successor = trustme.CA()
    theirs = issue(tmp_path / "other", successor)
    for wrong in ({}, theirs, {**ours, "tls_name": "another"}):
        with pytest.raises(UnavailableError, match="TLS"):
            await ask(await cluster.caller(replica.address, **wrong))
    async with open_channel(f"127.0.0.1:{health_port}") as channel:
        with pytest.raises(grpc.aio.AioRpcError, match="UNIMPLEMENTED"):
            await AdmissionServiceStub(channel).Admit(api.AdmitRequest(), timeout=20)

    issue(tmp_path / "tls", successor)
    assert await ask(await cluster.caller(replica.address, **theirs)) == "secure"
    with pytest.raises(InvalidError, match="a PEM certificate and its key"):
        await cluster.replica("mismatched", **{**ours, "tls_key": theirs["tls_key"]})


async def test_readiness_follows_the_database_and_draining_and_liveness_does_not(
    cluster, postgres_url, database_url
):
    name = database_url.partition("?")[0].rpartition("/")[2]
    async with connected(cluster.settings("pool", database_url)) as database:
        replica = await cluster.replica("probed", ready=Readiness(database))

        async def health():
            return [await probe(replica.address, each) for each in ("readiness", "liveness")]

        async def until_ready():
            async with asyncio.timeout(60):
                while await health() != [True, True]:
                    await asyncio.sleep(0.05)

        await until_ready()
        execute(postgres_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        ending = "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname"
        execute(postgres_url, f"{ending} = '{name}'")
        assert await health() == [False, True]
        execute(postgres_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        await until_ready()
        replica.ready.drain()
        assert await health() == [False, True]
        assert not await probe(replica.address, "turns")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"turns": "a:1, b"}, "'b' should be host:port"),
        ({"listen": "http://a:1"}, "should be host:port"),
        ({"listen": "a:70000"}, "should be host:port"),
        ({"token": "short"}, "at least 16 characters"),
        ({"tls_ca": "ca.crt"}, "go together"),
        ({"health_port": 1}, "needs listen"),
    ],
)
async def test_a_wrong_setting_is_named(cluster, given, words):
    with pytest.raises(InvalidError, match=words):
        cluster.settings("wrong", **given)


async def test_a_line_spreads_its_calls_and_leaves_a_replica_that_hangs_or_dies(
    cluster, monkeypatch
):
    monkeypatch.setattr(line, "_OPEN_SECONDS", 0.01)
    monkeypatch.setattr(line, "_PATIENCE_SECONDS", 0.05)
    echoes = {name: await cluster.replica(name) for name in ("first", "second")}
    caller = await cluster.caller(*(echo.address for echo in echoes.values()))
    admit = line.Line(caller, "Admit")

    async def answerer():
        return (await admit.call(api.AdmitRequest())).verdicts[0].input_id

    heard = set()
    async with asyncio.timeout(60):
        while heard != echoes.keys():
            heard.add(await answerer())

    monkeypatch.setattr(line, "_OPEN_SECONDS", 60)
    admit = line.Line(caller, "Admit")
    await echoes.pop(await answerer()).stack.aclose()
    (left,) = echoes.values()
    assert [await answerer(), await answerer()] == [left.name] * 2

    async def never(request, caller):
        await asyncio.Event().wait()

    stuck = Echo("alone")
    stuck.AdmitEach = never
    settings = cluster.settings("stuck", listen=(address := f"127.0.0.1:{free_port()}"))
    async with serving("admission", settings, SERVICE, [stuck]):
        admit = line.Line(await cluster.caller(address), "Admit")
        assert await answerer() == "alone"
