"""One trace for each input."""

import pytest

from tests.fakes.collector import attributes, collecting
from tests.fakes.provider import cells, reply, sequence
from tests.processes import eventually
from tests.stack import Gate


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
    assert "private" not in str(collector.exports)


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
