"""Runs every check, whatever the others find."""

from wakeful_cli.doctor import discord, identity, means, memory, work
from wakeful_cli.doctor.findings import Finding, Verdict, fault, show
from wakeful_cli.doctor.patient import Patient

_CHECKS = {
    "services": identity.services,
    "version": identity.version,
    "config": identity.config,
    "secrets": identity.secrets,
    "database": work.database,
    "work": work.work,
    "repair": work.repair,
    "disk": means.disk,
    "sandbox": means.sandbox,
    "mcp": means.mcp,
    "mounts": means.mounts,
    "model": means.model,
    "memory": memory.models,
    "discord": discord.bot,
}


async def examine(as_json: bool) -> int:
    patient = await Patient.find()
    report: list[tuple[str, Finding]] = []
    for name, check in _CHECKS.items():
        try:
            report += [(name, finding) async for finding in check(patient)]
        except OSError as error:
            report.append((name, fault(f"{error}. Run this as the home's owner.")))
    show(report, as_json)
    return int(any(finding.verdict is Verdict.FAULT for _, finding in report))
