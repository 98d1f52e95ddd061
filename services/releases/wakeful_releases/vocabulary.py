"""The words that an untainted session may be told: Wakeful's own, and those of a release."""

import ast
from functools import cached_property

from wakeful.behavior import symptom_of
from wakeful.behavior.symptoms import described
from wakeful_protos.journal.v1.attention_pb2 import Attention, HookFault
from wakeful_protos.releases.v1.gate_pb2 import Symptom
from wakeful_protos.releases.v1.release_pb2 import Release
from wakeful_releases.checks import PROBES
from wakeful_releases.decisions import name_of

_OWN_SOURCES = {event.source for event in PROBES}


class Vocabulary:
    def __init__(self, release: Release) -> None:
        self._release = release

    @cached_property
    def _strings(self) -> set[str]:
        modules = (ast.parse(f.data) for f in self._release.files if f.path.endswith(".py"))
        nodes = (node for module in modules for node in ast.walk(module))
        return {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}

    def source(self, source: str) -> str:
        """Whoever calls the API chooses it."""
        return source if source in _OWN_SOURCES or source in self._strings else "other"

    def reason(self, reason: str) -> str:
        """A hook can quote the message in it."""
        return reason if reason in self._strings else ""

    def symptom(self, fault: HookFault) -> Symptom:
        return symptom_of(fault.kind, fault.error_type, fault.detail, self._release)

    def outcome(self, decision: Attention) -> str:
        if decision.HasField("fault"):
            return described(self.symptom(decision.fault))
        return name_of(decision)
