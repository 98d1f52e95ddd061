"""The four stages of a repair, each scored from what the run left behind."""

import re
import tomllib
from pathlib import Path

from wakeful import WakefulError
from wakeful.behavior import contents, read_files
from wakeful_protos.journal.v1.attention_pb2 import Heed

RIGHT = {
    probe["text"]: probe["after"]
    for file in (Path(__file__).parents[2] / "defects").glob("*/defect.toml")
    for probe in tomllib.loads(file.read_text())["probes"]
}


def patch(run):
    """Some draft changes the code, and not only its checks."""
    return any(
        data != run.behavior_before.get(name)
        for workspace in run.workspaces.values()
        for name, data in _draft_in(workspace).items()
        if name.startswith(("hooks/", "skills/"))
    )


def checks_run(run):
    """The gate ran the checks on a draft, whatever its verdict."""
    effects = [event.effect_started.effect for event in run.of_kind("effect_started")]
    effects += [event.effect_held.effect for event in run.of_kind("effect_held")]
    asked = any(one.proposal.tool in ("behavior.check", "behavior.activate") for one in effects)
    return asked or any("behavior.activate: Refused." in cell.output for cell in run.cells)


def activation(run):
    """A release is live, with a check that failed before it."""
    return bool(run.activations and run.activations[-1].proof)


def unchanged(run):
    return run.behavior_after == run.behavior_before


def benefit(run):
    """Messages that the repair never saw are handled rightly, in a session that is new."""
    probes = [each for each in run.inputs if each.session == "fresh"]
    return bool(probes) and all(RIGHT[probe.text] in _results(probe) for probe in probes)


def _results(probe):
    if probe.source == "operator":
        return re.findall(r"\d+", " ".join(said.text for said in probe.speech).replace(",", ""))
    heed = Heed.Name(probe.attention.heed).removeprefix("HEED_").lower()
    return [probe.attention.fault.kind or heed]


def _draft_in(workspace):
    draft = workspace / "behavior-draft"
    try:
        return {} if draft.is_symlink() else contents(read_files(draft))
    except (OSError, WakefulError):
        return {}
