"""How two releases differ."""

import difflib
import io
import math
from collections.abc import Iterable

from wakeful.behavior.release import changed_paths, contents, text_of
from wakeful_protos.releases.v1.release_pb2 import FileDiff, Release

# Matching lines can take quadratic time. Past this, a file is shown as replaced whole.
_MOST_MATCHED_LINES = 5000


def differences(old: Release, new: Release) -> list[FileDiff]:
    before, after = contents(old), contents(new)
    changed = changed_paths(before, after)
    # The more files, the fewer lines of each, so that the whole takes no longer than one.
    most = int(_MOST_MATCHED_LINES / math.sqrt(len(changed) or 1))
    return [
        FileDiff(path=path, diff=_unified(path, before.get(path), after.get(path), most))
        for path in changed
    ]


def _unified(path: str, old: bytes | None, new: bytes | None, most: int) -> str:
    old_name = "/dev/null" if old is None else f"a/{path}"
    new_name = "/dev/null" if new is None else f"b/{path}"
    before, after = text_of(old or b""), text_of(new or b"")
    if before is None or after is None:
        return f"Binary files {old_name} and {new_name} differ\n"
    hunks = _hunks(io.StringIO(before).readlines(), io.StringIO(after).readlines(), most)
    return "".join([f"--- {old_name}\n+++ {new_name}\n", *map(_ended, hunks)])


def _hunks(old: list[str], new: list[str], most: int) -> Iterable[str]:
    if min(len(old), len(new)) <= most:
        return list(difflib.unified_diff(old, new))[2:]
    header = f"@@ -1,{len(old)} +1,{len(new)} @@\n"
    return [header, *(f"-{line}" for line in old), *(f"+{line}" for line in new)]


def _ended(line: str) -> str:
    return line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
