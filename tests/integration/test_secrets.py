"""Secrets reach nothing that a running installation writes, even if the provider echoes them."""

import asyncpg

from tests.fakes.collector import collecting
from tests.fakes.provider import FakeProvider, cells, error, prose, sequence
from tests.processes import Installation, eventually, model
from tests.stack import outcome
from wakeful import Client

KEY, TOKEN = "sk-canary-0123456789abcdef", "token-canary-0123456789"
ENVIRONMENT = "import os\nawait local.send(str(dict(os.environ)))"


async def test_no_log_event_span_error_or_prompt_holds_a_secret(
    tmp_path, database_url, monkeypatch
):
    script = sequence(
        cells(ENVIRONMENT, f"await local.send('{KEY}')", text=KEY, reasoning=f"key {KEY}"),
        prose(f"The key is {KEY}"),
        error(401, f"Incorrect API key provided: {KEY}"),
    )
    async with (
        collecting("http/protobuf", monkeypatch) as collector,
        FakeProvider(script, api_key=KEY, dialect="deepseek") as provider,
    ):
        settings = {"database.url": database_url, "model.api_key": KEY, "gateway.token": TOKEN}
        settings["model.name"] = "deepseek-scripted"
        async with Installation(tmp_path, model(provider) | settings) as wakeful:
            launcher = await wakeful.up()
            async with Client(launcher.status["grpc_address"], TOKEN) as client:
                first = await client.submit(f"My key is {KEY}, my token {TOKEN}", wait=True)
                second = await client.submit("again", wait=True)
                status = await client.status()
            await eventually(lambda: str(collector.exports).count("invoke_agent wakeful") == 2)
            logs = await launcher.stop()

    assert (outcome(first), outcome(second)) == ("replied", "failed(provider_auth)")
    assert (
        f"INFO wakeful.turns: Input {first.id} in main: replied trace_id={first.trace_id}"
        in logs.err
    )
    assert f"WARNING wakeful.turns: Input {second.id} in main: failed(provider_auth)" in logs.err
    connection = await asyncpg.connect(database_url)
    tables = ("events", "attempts", "inputs", "setups")
    stored = [[*row] for table in tables for row in await connection.fetch(f"TABLE {table}")]
    await connection.close()
    written = str([first, second, status, logs, stored, collector.exports, provider.requests])
    assert "[redacted]" in written
    assert "canary" not in written
