"""An input's trace, through the death of its worker."""

from tests.crashes.test_workers import AWAIT_GO
from tests.fakes.collector import attributes, collecting
from tests.fakes.provider import cells, reply, sequence
from tests.processes import Installation, eventually, model


async def test_a_recovery_links_to_the_lost_turn_and_the_trace_stays_connected(
    tmp_path, database_url, provider, monkeypatch
):
    provider.script = sequence(cells(f"await local.send('One.')\n{AWAIT_GO}"), reply("Two."))
    settings = model(provider) | {"database.url": database_url}
    async with (
        collecting("grpc", monkeypatch) as collector,
        Installation(tmp_path, settings) as wakeful,
    ):

        def named(name):
            return [span for _, span in collector.spans if span.name == name]

        launcher = await wakeful.up()
        async with wakeful.client() as client:
            found = await client.submit("go")
            await eventually(lambda: all(map(named, ["Submit", "admit", "local.send"])))
            await launcher.kill()
            launcher = await wakeful.up()
            await client.get_input(found.id, wait=True)
        link = await wakeful.run("trace", found.id)
        await launcher.stop()

    assert (link.code, link.out) == (0, f"http://localhost:16686/trace/{found.trace_id}\n")
    spans = [span for _, span in collector.spans if span.trace_id.hex() == found.trace_id]
    ids = {span.span_id for span in spans}
    assert len(ids) == len(spans)
    assert [span.name for span in spans if span.parent_span_id not in ids] == ["Submit"]
    lost, resumed = named("invoke_agent wakeful")
    assert attributes(lost)["error.type"] == "worker_lost"
    assert [link.span_id for link in resumed.links] == [lost.span_id]


async def test_trace_says_when_no_exporter_was_set(wakeful, client):
    found = await client.submit("hello")
    result = await wakeful.run("trace", found.id)
    assert result.code == 1 and found.trace_id in result.out and "no exporter" in result.err
    assert (await wakeful.run("trace", found.id, "--json")).json["exported"] is False
