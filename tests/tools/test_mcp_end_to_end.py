"""A public server, from a scripted model's cell through the kernel and the gate."""

import json
import sys

from tests.fakes.provider import cells, sequence
from tests.integration.conftest import provider, stack
from tests.stack import last_message, outcome, said
from wakeful_turns.tools.mcp import offering

__all__ = ["provider", "stack"]

CONVERT = """
answer = await mcp.time.convert_time("UTC", "12:00", target_timezone="Asia/Tokyo")
await local.send(str(answer))
await runtime.wait()
"""


async def test_the_model_looks_up_a_public_servers_tool_and_calls_it(stack, monkeypatch):
    server = {
        "command": [sys.executable, "-m", "mcp_server_time"],
        "classes": {"convert_time": "read"},
    }
    script = sequence(cells("help(mcp.time)"), cells(CONVERT))
    monkeypatch.setattr(offering, "FIRST_CONTACT_SECONDS", 120)
    await stack.start(script, {"mcp.servers": json.dumps({"time": server})})

    found = await stack.ask("What is noon UTC in Tokyo?")

    assert outcome(found) == "replied"
    assert "T21:00:00+09:00" in said(found)[0]
    before, after = stack.provider.requests
    assert "convert_time(source_timezone: str, time: str" in last_message(after)
    pinned = json.loads((stack.home.path / "mcp/time.json").read_text())["tools"]
    assert len(pinned) == 2
    for tool in pinned:
        assert tool["description"] in last_message(after)
        assert tool["description"] not in json.dumps(before)
