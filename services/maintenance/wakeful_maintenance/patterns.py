"""What makes two failures the same."""

import hashlib
import re
from dataclasses import dataclass
from typing import Self

from wakeful_protos.maintenance.v1.case_pb2 import CaseKind

_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)""")
# A word with a slash or a digit is a path, an address, an id or a number.
_PARTICULAR = re.compile(r"[/\\\d]|^[a-f]{8,}$")
_LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class Pattern:
    kind: CaseKind.ValueType
    # Only the host's words and the release's.
    title: str
    fingerprint: str
    # For a case that starts no repair: what the operator can do. With none, no notice is raised.
    advice: str = ""

    @classmethod
    def of(cls, kind: CaseKind.ValueType, title: str, *marks: str, advice: str = "") -> Self:
        """`marks` tell cases with one title apart. They may be anybody's text."""
        digest = hashlib.sha256(repr((kind, title, marks)).encode()).hexdigest()
        return cls(kind, title, digest[:32], advice)


def generalised(message: str) -> str:
    """Without its quoted values, paths, ids and numbers."""
    words = _QUOTED.sub("_", message[:_LONGEST_MESSAGE]).split()
    general = " ".join("_" if _PARTICULAR.search(word) else word for word in words)
    # Python's guess at a name comes and goes, and a list of values can have any length.
    return re.sub(r"_(?:\W*_)*\W*", "_ ", general.partition(". Did you mean")[0]).strip()
