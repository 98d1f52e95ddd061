"""Whether the processes run, and with the code and config that are on disk."""

import importlib.metadata
import shlex
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator

from wakeful.drift import differing_keys, hidden_fault
from wakeful.settings import Settings, variables
from wakeful_cli.doctor.findings import Finding, fault, note, ok
from wakeful_cli.doctor.patient import Patient
from wakeful_cli.invocation import command, runnable
from wakeful_protos.replica.v1.replica_pb2 import Replica


async def services(patient: Patient) -> AsyncIterator[Finding]:
    if not patient.running:
        yield fault(runnable(patient.home.not_running))
        return
    for name, answers in patient.answers.items():
        if patient.managed and (not answers or None in answers):
            yield fault(f"A {name} replica is missing or does not answer. Look at its log.")
        elif not answers:
            yield fault(f"{name} is not running. Start it with `{command('serve', name)}`.")
        elif None in answers:
            yield fault(f"A {name} process does not answer. Kill it, and start it again.")
    for refusal in patient.refusals:
        yield fault(refusal)
    if patient.replicas:
        yield ok(f"Running: {_names(patient.replicas)}.")


async def version(patient: Patient) -> AsyncIterator[Finding]:
    installed = importlib.metadata.version("wakeful")
    stale = [replica for replica in patient.replicas if replica.version != installed]
    for replica in stale:
        yield fault(
            f"{_names([replica])} runs {replica.version}, and {installed} is installed. "
            "Stop Wakeful and start it again: `wakeful restart` loads only the config."
        )
    if not stale:
        yield ok(f"{installed}.")


async def config(patient: Patient) -> AsyncIterator[Finding]:
    here = None if patient.managed else patient.settings
    sufferers: dict[Finding, list[Replica]] = defaultdict(list)
    for replica in patient.replicas:
        for finding in dict.fromkeys(_differences(replica, here)):
            sufferers[finding].append(replica)
    for finding, replicas in sufferers.items():
        yield Finding(finding.verdict, f"{finding.detail} This concerns {_names(replicas)}.")
    if patient.settings is None:
        if not any(patient.config_error in finding.detail for finding in sufferers):
            yield fault(patient.config_error)
    elif not sufferers:
        yield ok(f"{patient.home.config} loads, and no process differs from it.")


async def secrets(patient: Patient) -> AsyncIterator[Finding]:
    home = patient.home
    private = [home.token, home.config] if _holds_secret(patient.settings) else [home.token]
    exposed = [path for path in private if path.exists() and path.stat().st_mode & 0o077]
    for path in exposed:
        yield fault(f"{path} is open to other users. Run `chmod 600 {shlex.quote(str(path))}`.")
    if not exposed:
        yield ok("Only their owner can read the files that hold secrets.")


def _differences(replica: Replica, here: Settings | None) -> Iterator[Finding]:
    yield from map(fault, replica.config_faults)
    if here is None:
        return
    differing = differing_keys(here.described(), replica.settings)
    for key in replica.hidden_keys:
        hidden = hidden_fault(key, replica.variables[key])
        if key in differing or hidden in replica.config_faults:
            yield fault(hidden)
        else:  # The operator's own shell overrides it alike, so it is meant.
            yield note(f"{replica.variables[key]} overrides {key} in wakeful.toml.")
    for key, variable in variables().items():
        if key in differing:
            yield fault(
                f"{variable}, in this shell, differs from the running {key}. "
                "Unset it, or stop Wakeful and start it from this shell."
            )


def _holds_secret(settings: Settings | None) -> bool:
    """Whether the file does. One that does not load may."""
    if settings is None:
        return True
    written = settings.file.values()
    secret_keys = (key.split(".") for key in settings.secret_keys())
    return any(written.get(section, {}).get(name) for section, name in secret_keys)


def _names(replicas: list[Replica]) -> str:
    return ", ".join(f"{replica.service} (pid {replica.pid})" for replica in replicas)
