"""Names a failure of code in words that no outsider can have chosen."""

import re

from wakeful.behavior import symptom_of
from wakeful.behavior.release import HOOK
from wakeful.behavior.symptoms import HUNG, NONSENSE, RAISED, cells_traceback, place_of
from wakeful_maintenance.patterns import Pattern
from wakeful_protos.journal.v1.event_pb2 import CELL_STATUS_TIMEOUT, CellFinished
from wakeful_protos.maintenance.v1.case_pb2 import CaseKind
from wakeful_protos.releases.v1.gate_pb2 import Symptom
from wakeful_protos.releases.v1.release_pb2 import Release

# A draft in a workspace has a `skills` folder too, and is not released code.
_INSTALLED_SKILL = re.compile(r'  File "[^"\n]*/skills/[0-9a-f]{32}/skills/.*')


def of_cell(finished: CellFinished, release: Release) -> Symptom:
    kind = HUNG if finished.status == CELL_STATUS_TIMEOUT else RAISED
    return symptom_of(kind, finished.error_type, "\n".join(skill_frames(finished)), release)


def skill_frames(finished: CellFinished) -> list[str]:
    return _INSTALLED_SKILL.findall(cells_traceback(finished.text))


def pattern_of(kind: CaseKind.ValueType, symptom: Symptom, release: Release) -> Pattern:
    """The exception's text is left out: released code can put a whole message into it."""
    what = {HUNG: "hangs", NONSENSE: "returns no decision"}.get(
        symptom.kind, f"raises {symptom.error_type}" if symptom.error_type else "ends its process"
    )
    if not symptom.frames:
        return Pattern.of(kind, f"{HOOK} {what}")
    # The interrupt of a hang lands anywhere in a loop, or in what that calls.
    hung = symptom.kind == HUNG
    path, function, line = place_of(symptom.frames[0 if hung else -1], release)
    where = "on import" if function == "<module>" else f"in {function}()"
    return Pattern.of(kind, f"{path} {what} {where}", "" if hung else line)
