"""The production overlay's services, each with a home of its own, over TCP and TLS."""

import asyncio
import json
import os
import re
import sys
from contextlib import aclosing
from pathlib import Path

import pytest

from tests.audit import audit_journals
from tests.deploy.pods import Overlay
from tests.deploy.programs import ROOT, program
from tests.fakes.provider import cells
from tests.processes import PATIENCE, PROGRAM, Process, assert_refused, eventually
from tests.stack import context_of, outcome, said
from wakeful import Client
from wakeful.errors import RefusedError
from wakeful_cli.services import NAMES
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.turns.v1.turns_pb2 import Progress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Pods run on Linux.")

TOKEN = "the-operators-own-token"
KEY = "the-key-of-the-model"
NOTE = """
import pathlib
note = pathlib.Path("note")
await local.send(note.read_text() if note.exists() else "none yet")
note.write_text("kept")
await runtime.wait()
"""


@pytest.fixture
async def overlay(tmp_path, database_url, provider):
    secrets = {
        "wakeful-database": {"WAKEFUL_DATABASE__URL": database_url},
        "wakeful-cluster": {"WAKEFUL_CLUSTER__TOKEN": "the-token-of-the-cluster"},
        "wakeful-gateway": {"WAKEFUL_GATEWAY__TOKEN": TOKEN},
        "wakeful-turns": {"WAKEFUL_MODEL__API_KEY": KEY},
    }
    replicas = dict.fromkeys(NAMES, 1) | {"turns": 2}
    async with Overlay("production", tmp_path, secrets, replicas) as overlay:
        overlay.edit_config("[model]", f'[model]\nbase_url = "{provider.base_url}"\nname = "m"')
        await overlay.start()
        yield overlay
    await audit_journals(database_url)


@pytest.mark.timeout(400)
async def test_the_services_work_as_the_manifests_start_them(overlay, provider, tmp_path):
    """One test, since starting six processes is most of its cost."""
    address = f"{overlay.pods['gateway', 0].address}:7471"
    async with Client(address, TOKEN) as client:
        status = await client.status()
        assert sorted(one.service for one in status.replicas) == sorted([*NAMES, "turns"])
        assert not status.faults
        assert said(await client.submit("hi", session="web", source="web", wait=True)) == ["hello"]
        attention = (
            await anext(e async for e in client.events("web") if e.seq == 2)
        ).attention_decided
        assert attention.attention.reason == "addressed to me", "Admission reached releases."
        assert "# Who you are" in provider.requests[0]["messages"][0]["content"], "So did turns."

        await pasted_secrets_are_neither_stored_nor_shown(client, provider)
        await kubernetes_is_said_to_own_config_and_processes(overlay, client)
        await the_manuals_grpcurl_commands_work(address, tmp_path)
        await commands_work_in_a_pod(overlay, tmp_path)
        await a_session_moves_with_its_workspace(overlay, client, provider)


async def pasted_secrets_are_neither_stored_nor_shown(client, provider):
    pasted = await client.submit(f"Try {KEY} or {TOKEN}", session="web", wait=True)
    assert pasted.text == "Try [redacted] or [redacted]"
    assert pasted.text in context_of(provider.requests[-1])


async def kubernetes_is_said_to_own_config_and_processes(overlay, client):
    with pytest.raises(RefusedError, match="rollout restart"):
        await client.call("Restart", api.RestartRequest())
    with pytest.raises(RefusedError, match="kubectl apply -k"):
        await client.call("ConfigureModel", api.ConfigureModelRequest(preset="ollama"))
    assert_refused(await overlay.exec("gateway", "restart"), "rollout restart")
    assert_refused(await overlay.exec("gateway", "setup"), "kubectl apply -k")


async def the_manuals_grpcurl_commands_work(address, folder):
    manual = (ROOT / "docs/deploy.md").read_text().replace("127.0.0.1:7471", address)
    blocks = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    (remote,) = (block for block in blocks if "WAKEFUL_URL=" in block)
    (create, submit, watch) = (
        block for block in blocks if re.search("grpcurl|token create", block)
    )
    (url,) = re.findall(r"export WAKEFUL_URL=\S+", remote)
    path = os.pathsep.join([str(PROGRAM.parent), str(Path(program("grpcurl")).parent), os.defpath])
    environment = {
        "PATH": path,
        "WAKEFUL_GATEWAY__TOKEN": TOKEN,
        "WAKEFUL_HOME": str(folder / "no"),
    }
    script = f"{url}\n{create}{submit}exec {watch}"
    shell = Process(["sh", "-ec", script], environment, folder / "manual")
    try:
        await eventually(lambda: '"turn_ended"' in shell.out or not shell.running)
        assert shell.running, shell.err
    finally:
        await shell.kill()
    submitted, end = json.JSONDecoder().raw_decode(shell.out)
    assert submitted["input"]["state"] == "INPUT_STATE_REPLIED"
    assert '"spoke"' in shell.out[end:]


async def commands_work_in_a_pod(overlay, folder):
    examined = await overlay.exec("gateway", "doctor")
    assert examined.code == 0, examined.out
    assert examined.out.count("called the tool") == 2
    backup = await overlay.exec("turns", "backup", folder / "backup.zip")
    assert "Backed up 2 sessions" in backup.out, backup.err


async def a_session_moves_with_its_workspace(overlay, client, provider):
    """Its live progress reaches a watcher from whichever replica has it."""
    provider.script = lambda request: cells(NOTE, text="Thinking.")
    assert said(await client.submit("write", wait=True)) == ["none yet"]
    workspace = (await client.get_session("main")).workspace
    (owner,) = (
        pod
        for pod in overlay.pods.values()
        if any(child.cwd().endswith(workspace) for child in pod.process.descendants())
    )
    assert (await owner.process.stop()).code == 0

    # Fragments that come before the gateway has subscribed are lost, so ask until one arrives.
    async with asyncio.timeout(PATIENCE), aclosing(client.watch("main")) as items:
        progress = asyncio.create_task(anext(i async for i in items if isinstance(i, Progress)))
        while not progress.done():
            moved = await client.submit("read", wait=True)
            assert (outcome(moved), said(moved)) == ("replied", ["kept"])
        assert progress.result().text
