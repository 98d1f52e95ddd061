"""What a turn needs: a model, a sandbox, its mounts, its MCP servers and room on the disk."""

import shutil
from collections.abc import AsyncIterator
from contextlib import suppress

from wakeful.errors import WakefulError
from wakeful.mounts import mount_fault, use_of
from wakeful.rpc.describing import each_replica
from wakeful.rpc.peer import Peer
from wakeful.sandbox import Limits, Sandbox, SandboxUnavailable
from wakeful.settings import SandboxSettings
from wakeful_cli.doctor.findings import Finding, fault, note, ok
from wakeful_cli.doctor.patient import Patient
from wakeful_cli.invocation import command
from wakeful_protos.turns.v1.turns_pb2 import TestRouteRequest, TestRouteResponse
from wakeful_turns.route_check import CHECK_SECONDS, check_routes
from wakeful_turns.setup import NO_MODEL

LEAST_FREE_MB = 500
_ANSWER_SECONDS = 5
# How a turns replica begins the fault of one of its servers.
_MCP_FAULT = "The MCP server "


async def model(patient: Patient) -> AsyncIterator[Finding]:
    if patient.turns:
        async with each_replica(patient.home, "turns", patient.settings) as peers:
            for peer in peers:
                for finding in await _running_routes(peer):
                    yield finding
    elif patient.settings:
        route = patient.settings.model
        test = await check_routes(route)
        for finding in _judge_all("The route on disk", route.name, route.base_url, test):
            yield finding
    else:
        yield note("Not checked, since the config does not load.")


async def sandbox(patient: Patient) -> AsyncIterator[Finding]:
    if patient.turns:
        problems = [each for each in _own_faults(patient) if not each.startswith(_MCP_FAULT)]
    else:
        problems = await _probe(patient)
    for problem in problems:
        yield fault(problem)
    if not problems:
        yield ok("The canary probe found it closed.")


async def mcp(patient: Patient) -> AsyncIterator[Finding]:
    problems = [each for each in _own_faults(patient) if each.startswith(_MCP_FAULT)]
    for problem in problems:
        yield fault(problem)
    if not patient.turns:
        yield note("Not checked, since no turns process answers.")
    elif not problems:
        yield ok("No server failed at its last contact.")


async def mounts(patient: Patient) -> AsyncIterator[Finding]:
    if not patient.settings:
        yield note("Not checked, since the config does not load.")
    elif not patient.settings.files.mounts:
        yield ok("There are none.")
    elif patient.managed:
        yield note("The turns replicas check these, and report under `sandbox`.")
    else:
        for mount in patient.settings.files.mounts:
            problem = mount_fault([mount], patient.home)
            yield fault(problem) if problem else ok(f"{mount.path} can be {use_of(mount)}.")


async def disk(patient: Patient) -> AsyncIterator[Finding]:
    if patient.managed:
        yield note("Not checked. Run `df $WAKEFUL_HOME` where a turns replica runs.")
        return
    workspaces = patient.home.workspaces
    folder = next(path for path in (workspaces, *workspaces.parents) if path.exists())
    free_mb = shutil.disk_usage(folder).free // 2**20
    if free_mb >= LEAST_FREE_MB:
        yield ok(f"{free_mb:,} MB are free.")
    else:
        yield fault(
            f"Only {free_mb:,} MB are free under {patient.home.path}. "
            f"Make room, or remove old sessions with `{command('session', 'delete')}`."
        )


def _own_faults(patient: Patient) -> list[str]:
    """Those of the turns replicas that concern neither the model nor the config."""
    return [
        problem
        for replica in patient.turns
        for problem in replica.faults
        if problem != NO_MODEL and problem not in replica.config_faults
    ]


async def _running_routes(peer: Peer) -> list[Finding]:
    with suppress(WakefulError):
        if replica := await peer.describe():
            if not replica.version:
                return []  # It has another token, which `services` reports.
            test = await peer.call("TestRoute", TestRouteRequest(), CHECK_SECONDS + _ANSWER_SECONDS)
            name, base_url = replica.settings["model.name"], replica.settings["model.base_url"]
            return _judge_all("The running route", name, base_url, test)
    return [fault("A turns process did not answer the test of its route. Restart Wakeful.")]


def _judge_all(which: str, name: str, base_url: str, test: TestRouteResponse) -> list[Finding]:
    others = [_judge(one.section, one.model, one.base_url, one.fault) for one in test.others]
    return [_judge(which, name, base_url, test.fault), *others]


def _judge(which: str, name: str, base_url: str, problem: str) -> Finding:
    if problem == NO_MODEL:
        return fault(f"No model is in use. Choose one with `{command('setup')}`.")
    route = f"{which}, {name} at {base_url},"
    did = "answered" if which == "model.summary" else "called the tool"
    return fault(f"{route} failed. {problem}") if problem else ok(f"{route} {did}.")


async def _probe(patient: Patient) -> list[str]:
    limits = patient.settings.sandbox if patient.settings else SandboxSettings()
    trial = Sandbox(Limits(**limits.model_dump()), [], private=patient.home.path)
    try:
        await trial.start()
    except SandboxUnavailable as error:
        return [str(error)]
    finally:
        await trial.close()
    return []
