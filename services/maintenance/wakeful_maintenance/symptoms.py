"""Names a failure of code in words that no outsider can have chosen."""

import ast
import re
from collections.abc import Iterable

from wakeful.behavior import contents, symptom_of
from wakeful.behavior.release import HOOK
from wakeful_maintenance.patterns import Pattern, tracebacks
from wakeful_protos.journal.v1.attention_pb2 import HookFault
from wakeful_protos.journal.v1.event_pb2 import CELL_STATUS_TIMEOUT, CellFinished
from wakeful_protos.maintenance.v1.case_pb2 import CaseKind
from wakeful_protos.releases.v1.gate_pb2 import Symptom
from wakeful_protos.releases.v1.release_pb2 import Release

# A draft in a workspace has a `skills` folder too, and is not released code.
_INSTALLED_SKILL = re.compile(r'  File "[^"\n]*/skills/[0-9a-f]{32}/skills/.*')
_FRAME = re.compile(r"(.+):(\d+) in (.+)")


def of_hook(fault: HookFault, release: Release) -> Symptom:
    """A later traceback may be part of the exception's text, so the first is taken."""
    return symptom_of(fault.kind, fault.error_type, "".join(tracebacks(fault.detail)[:1]), release)


def of_cell(finished: CellFinished, release: Release) -> Symptom:
    kind = "hung" if finished.status == CELL_STATUS_TIMEOUT else "raised"
    return symptom_of(kind, finished.error_type, "\n".join(skill_frames(finished)), release)


def skill_frames(finished: CellFinished) -> list[str]:
    """An earlier traceback may be one that the cell printed, so the last is taken."""
    return _INSTALLED_SKILL.findall("".join(tracebacks(finished.text)[-1:]))


def place_of(frame: str, release: Release) -> tuple[str, str, str]:
    """The path, function and line of source. Unlike a line's number, these outlast other edits."""
    found = _FRAME.fullmatch(frame)
    assert found
    line = contents(release)[found[1]].splitlines()[int(found[2]) - 1]
    return found[1], found[3], line.decode(errors="replace").strip()


def pattern_of(kind: CaseKind.ValueType, symptom: Symptom, release: Release) -> Pattern:
    """The exception's text is left out: released code can put a whole message into it."""
    what = {"hung": "hangs", "nonsense": "returns no decision"}.get(
        symptom.kind, f"raises {symptom.error_type}" if symptom.error_type else "ends its process"
    )
    if not symptom.frames:
        return Pattern.of(kind, f"{HOOK} {what}")
    if symptom.kind == "hung":  # The interrupt lands anywhere in a loop, or in what that calls.
        path, function, _ = place_of(symptom.frames[0], release)
        return Pattern.of(kind, f"{path} {what} in {function}()")
    path, function, line = place_of(symptom.frames[-1], release)
    where = "on import" if function == "<module>" else f"in {function}()"
    return Pattern.of(kind, f"{path} {what} {where}", line)


def literals(release: Release, paths: Iterable[str]) -> list[str]:
    """The strings in these files' code, each once."""
    files = contents(release)
    trees = (ast.parse(files[path]) for path in paths if path.endswith(".py"))
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return list(dict.fromkeys(node.value for node in nodes if isinstance(node.value, str)))


def paths_under(release: Release, folder: str) -> list[str]:
    return [file.path for file in release.files if file.path.startswith(folder)]
