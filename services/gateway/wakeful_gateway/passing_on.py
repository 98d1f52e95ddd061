"""The methods that another service answers. The gateway only passes them on.

Fields are matched by name, so a service's own request may have more than the public one, such as
who is asking, and no caller can set those.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

from google.protobuf.descriptor import Descriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from wakeful.client import CALL_SECONDS, LONG_CALL_SECONDS
from wakeful.memory import IMPORT_SECONDS, TEST_SECONDS
from wakeful.rpc.methods import Caller
from wakeful_gateway.servicer import SERVICE
from wakeful_protos.admission.v1 import admission_pb2
from wakeful_protos.maintenance.v1 import maintenance_pb2
from wakeful_protos.releases.v1 import releases_pb2
from wakeful_protos.turns.v1 import turns_pb2

_ADMISSION = admission_pb2.DESCRIPTOR.services_by_name["AdmissionService"]
_MAINTENANCE = maintenance_pb2.DESCRIPTOR.services_by_name["MaintenanceService"]
_RELEASES = releases_pb2.DESCRIPTOR.services_by_name["ReleasesService"]
_TURNS = turns_pb2.DESCRIPTOR.services_by_name["TurnsService"]

# As `Replicas.call`.
Call = Callable[..., Awaitable[Any]]


@dataclass(frozen=True)
class _To:
    service: ServiceDescriptor
    # Its name there, if that is another.
    method: str = ""
    seconds: float = CALL_SECONDS
    # Whether it may go to another replica if the first one dies.
    repeatable: bool = True
    # Whether the service is told the caller's name, as `author`.
    signed: bool = False


_METHODS = {
    "ListSchedules": _To(_ADMISSION),
    "CreateSchedule": _To(_ADMISSION),
    "ChangeSchedule": _To(_ADMISSION, repeatable=False),
    "ListCases": _To(_MAINTENANCE),
    "GetCase": _To(_MAINTENANCE),
    "AnswerMissed": _To(_MAINTENANCE, repeatable=False),
    "GetRelease": _To(_RELEASES),
    "ListActivations": _To(_RELEASES),
    "DiffReleases": _To(_RELEASES, "Diff"),
    "PublishRelease": _To(_RELEASES, "Publish", LONG_CALL_SECONDS, repeatable=False, signed=True),
    "RollBackRelease": _To(_RELEASES, "Rollback", repeatable=False, signed=True),
    "ChangePermissions": _To(_TURNS),
    "GetSpend": _To(_TURNS, "ReportSpend"),
    "SearchMemory": _To(_TURNS),
    "ImportMemory": _To(_TURNS, seconds=IMPORT_SECONDS),
    "ListNotes": _To(_TURNS),
    "AddNote": _To(_TURNS),
    "GetMemory": _To(_TURNS),
    "EditNote": _To(_TURNS),
    "ConfirmMemory": _To(_TURNS),
    "ForgetMemory": _To(_TURNS, repeatable=False),
    "TestMemory": _To(_TURNS, seconds=TEST_SECONDS),
}


def passing_on(*, admission: Call, maintenance: Call, releases: Call, turns: Call) -> object:
    """A servicer with all of these methods."""
    calls = {_ADMISSION: admission, _MAINTENANCE: maintenance, _RELEASES: releases, _TURNS: turns}
    return SimpleNamespace(
        **{name: partial(_pass_on, calls[to.service], name, to) for name, to in _METHODS.items()}
    )


async def _pass_on(call: Call, name: str, to: _To, request: Message, caller: Caller) -> Any:
    public, own = SERVICE.methods_by_name[name], to.service.methods_by_name[to.method or name]
    asked = _as(own.input_type, request)
    if to.signed:
        asked.author = caller.name
    reply = await call(own.name, asked, to.seconds, repeatable=to.repeatable)
    return _as(public.output_type, reply)


def _as(kind: Descriptor, message: Message) -> Any:
    if kind is message.DESCRIPTOR:
        return message
    return GetMessageClass(kind)(**{field.name: value for field, value in message.ListFields()})
