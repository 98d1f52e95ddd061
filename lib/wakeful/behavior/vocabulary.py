"""The words that an untainted session may be told: Wakeful's own, and those of a release."""

import ast
from collections.abc import Iterable
from functools import cached_property

from wakeful.behavior.release import contents
from wakeful.behavior.symptoms import symptom_of, tracebacks
from wakeful_protos.journal.v1.attention_pb2 import Attention, Heed, HookFault
from wakeful_protos.releases.v1.gate_pb2 import Symptom
from wakeful_protos.releases.v1.release_pb2 import Release

OWN_SOURCES = ("discord.mention", "discord.dm", "discord.reply", "discord.ambient")


def name_of(decision: Attention) -> str:
    """`directed`, `ambient`, `ignore`, or the kind of fault."""
    return decision.fault.kind or Heed.Name(decision.heed).removeprefix("HEED_").lower()


class Vocabulary:
    def __init__(self, release: Release) -> None:
        self.release = release

    def strings(self, paths: Iterable[str]) -> list[str]:
        """Those in these files' code, each once."""
        return list(dict.fromkeys(each for path in paths for each in self._by_path.get(path, ())))

    def source(self, source: str) -> str:
        """Whoever calls the API chooses it."""
        return source if source in OWN_SOURCES or source in self._known else "other"

    def reason(self, reason: str) -> str:
        """A hook can quote the message in it."""
        return reason if reason in self._known else ""

    def symptom(self, fault: HookFault) -> Symptom:
        """A later traceback may be part of the exception's text, so the first is taken."""
        traceback = "".join(tracebacks(fault.detail)[:1])
        return symptom_of(fault.kind, fault.error_type, traceback, self.release)

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        files = contents(self.release).items()
        return {path: _strings_in(source) for path, source in files if path.endswith(".py")}

    @cached_property
    def _known(self) -> set[str]:
        return set(self.strings(self._by_path))


def _strings_in(source: bytes) -> list[str]:
    constants = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    return [node.value for node in constants if isinstance(node.value, str)]
