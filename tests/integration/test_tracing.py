"""One trace for each input, and the metrics beside it."""

import asyncio
import socket

import pytest

from tests.fakes.collector import attributes, collecting
from tests.fakes.provider import cells, error, reply, sequence
from tests.processes import eventually
from tests.stack import Gate, said


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
async def test_an_input_is_one_connected_trace_without_its_text(stack, monkeypatch, protocol):
    async with collecting(protocol, monkeypatch) as collector:
        await stack.start(sequence(reply("a private answer")))
        found = await stack.ask("a private question")
        await eventually(lambda: len(collector.spans) == 7)
        await stack.stop()

    names = {span.span_id: span.name for _, span in collector.spans}
    assert {
        (service, span.name, names.get(span.parent_span_id)) for service, span in collector.spans
    } == {
        ("wakeful-gateway", "Submit", None),
        ("wakeful-admission", "admit", "Submit"),
        ("wakeful-turns", "invoke_agent wakeful", "admit"),
        ("wakeful-turns", "chat scripted", "invoke_agent wakeful"),
        ("wakeful-turns", "execute_tool python", "invoke_agent wakeful"),
        ("wakeful-turns", "local.send", "execute_tool python"),
        ("wakeful-turns", "runtime.wait", "execute_tool python"),
    }
    assert {span.trace_id.hex() for _, span in collector.spans} == {found.trace_id}
    (chat,) = (span for _, span in collector.spans if span.name == "chat scripted")
    assert attributes(chat)["gen_ai.usage.output_tokens"] == 10
    for _, span in collector.spans:
        assert attributes(span)["wakeful.input.id"] == found.id
        assert attributes(span)["gen_ai.conversation.id"] == "main"
    assert "private" not in str(collector.exports)

    (outcomes,) = collector.points("wakeful.input.outcomes")
    assert (outcomes.as_int, attributes(outcomes)["wakeful.input.state"]) == (1, "replied")
    tokens = collector.points("gen_ai.client.token.usage")
    assert {attributes(one)["gen_ai.token.type"]: one.sum for one in tokens} == {
        "input": attributes(chat)["gen_ai.usage.input_tokens"],
        "output": 10,
    }
    assert attributes(tokens[0])["gen_ai.request.model"] == "scripted"
    timed = "wakeful.input.wait wakeful.input.duration wakeful.cell.duration"
    for name in (*timed.split(), "gen_ai.client.operation.duration"):
        assert [point.count for point in collector.points(name)] == [1]
    assert found.id not in str(collector.measured) and '"main"' not in str(collector.measured)


async def test_the_queues_age_shows_while_no_worker_runs(stack, monkeypatch):
    async with collecting("grpc", monkeypatch) as collector:
        client = await stack.start(services=["admission", "gateway"])
        await client.submit("hello")
        async with stack.sql() as sql:
            await sql.execute("UPDATE attempts SET changed_at = now() - interval '1 hour'")
        await eventually(
            lambda: any(p.as_double > 3600 for p in collector.points("wakeful.queue.age"))
        )
        await stack.stop()
    assert [point.as_int for point in collector.points("wakeful.queue.inputs")] == [1]


async def test_ignored_and_cancelled_inputs_are_counted_once(stack, monkeypatch, caplog):
    caplog.set_level("INFO", "wakeful.admission")
    async with collecting("grpc", monkeypatch) as collector:
        client = await stack.start(services=["admission", "releases", "gateway"])
        await stack.settled(await client.submit("chatter", source="room.ambient", session="room"))
        found = await client.submit("hello")
        for _ in range(2):
            await client.cancel(found.id)
        await stack.stop()
    counted = collector.points("wakeful.input.outcomes")
    reasons = {attributes(one)["wakeful.input.reason"]: one.as_int for one in counted}
    assert reasons == {"ignored": 1, "cancelled": 1}
    logged = [line for line in caplog.messages if line.startswith("Input ")]
    assert logged == [f"Input {found.id}: failed(cancelled)"]


async def test_a_retry_is_in_the_first_attempts_trace_and_links_to_it(stack, monkeypatch):
    async with collecting("grpc", monkeypatch) as collector:
        client = await stack.start(sequence(error(401, "Who?"), reply("ok")))
        found = await stack.ask("hello")
        await stack.settled(await client.retry(found.id))
        (retry,) = await eventually(lambda: [span for _, span in collector.spans if span.links])
        await stack.stop()
    (admit,) = (span for _, span in collector.spans if span.name == "admit")
    assert (retry.trace_id.hex(), retry.links[0].span_id) == (found.trace_id, admit.span_id)
    assert attributes(retry)["wakeful.input.attempt"] == 2
    reasons = {
        attributes(p)["wakeful.input.reason"] for p in collector.points("wakeful.input.outcomes")
    }
    assert reasons == {"provider_auth", ""}


async def test_a_collector_that_never_answers_holds_up_no_input_and_no_exit(stack, monkeypatch):
    """Its exporters wait for ten minutes, so anything that waited for them would time out."""
    with socket.create_server(("127.0.0.1", 0)) as mute:
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{mute.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "600",
            "OTEL_METRIC_EXPORT_INTERVAL": "10",
            "OTEL_BSP_SCHEDULE_DELAY": "10",
            "OTEL_BSP_MAX_QUEUE_SIZE": "4",
            "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "2",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        await stack.start(sequence(reply("ok")))
        async with asyncio.timeout(25):
            assert [said(await stack.ask("hello")) for _ in range(10)] == [["ok"]] * 10
            await stack.stop()


async def test_an_input_that_joins_a_turn_links_to_its_trace(stack, monkeypatch):
    gate = Gate(cells("1"))
    async with collecting("grpc", monkeypatch) as collector:
        client = await stack.start(sequence(gate, reply("ok")))
        first = await client.submit("first")
        await gate.reached.wait()
        second = await client.submit("second")
        gate.open()
        await stack.settled(second)
        (joined,) = await eventually(lambda: [span for _, span in collector.spans if span.links])
        await stack.stop()
    assert (joined.trace_id.hex(), joined.links[0].trace_id.hex()) == (
        second.trace_id,
        first.trace_id,
    )


async def test_a_callers_trace_is_continued(stack):
    await stack.start()
    headers = {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}
    async with stack.http() as http:
        response = await http.post("/api/Submit", json={"text": "hi"}, headers=headers)
        assert (await response.json())["input"]["trace_id"] == "ab" * 16
