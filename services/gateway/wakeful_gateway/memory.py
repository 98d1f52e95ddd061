"""The methods on memory, which the turns service owns."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from wakeful.client import CALL_SECONDS
from wakeful.memory import IMPORT_SECONDS, TEST_SECONDS
from wakeful.rpc.methods import Caller
from wakeful.rpc.replicas import Replicas


def _passed_on(
    method: str, seconds: float = CALL_SECONDS, *, repeatable: bool = True
) -> Callable[["MemoryServicer", Any, Caller], Awaitable[Any]]:
    return lambda self, request, _: self.turns.call(method, request, seconds, repeatable=repeatable)


@dataclass(frozen=True)
class MemoryServicer:
    turns: Replicas

    SearchMemory = _passed_on("SearchMemory")
    ImportMemory = _passed_on("ImportMemory", IMPORT_SECONDS)
    ListNotes = _passed_on("ListNotes")
    AddNote = _passed_on("AddNote")
    GetMemory = _passed_on("GetMemory")
    EditNote = _passed_on("EditNote")
    ConfirmMemory = _passed_on("ConfirmMemory")
    ForgetMemory = _passed_on("ForgetMemory", repeatable=False)
    TestMemory = _passed_on("TestMemory", TEST_SECONDS)
