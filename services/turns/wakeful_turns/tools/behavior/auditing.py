"""The calls that look at what went wrong, and those that hand it on or let it be."""

from dataclasses import dataclass
from typing import Any

from wakeful.behavior.symptoms import described
from wakeful.errors import NotFoundError
from wakeful.journal.reading import Reader
from wakeful.limits import OPERATOR, is_repair_session
from wakeful.rpc.replicas import Replicas
from wakeful.text import first_line, well_formed
from wakeful_protos.journal.v1.input_pb2 import Input
from wakeful_protos.maintenance.v1 import maintenance_pb2 as api
from wakeful_protos.releases.v1.gate_pb2 import PastDecision
from wakeful_protos.releases.v1.releases_pb2 import ListDecisionsRequest
from wakeful_turns.tools.behavior.declarations import (
    DECISIONS,
    EVIDENCE,
    LEAVE,
    REQUEST_REPAIR,
    Evidence,
    Leave,
)
from wakeful_turns.tools.declaring import (
    Arguments,
    Done,
    Permit,
    Plan,
    Scope,
    Tool,
    ToolError,
    planned,
)

# As much as the hook is shown.
_LONGEST_TEXT = 16_000


@dataclass(frozen=True)
class Auditing:
    releases: Replicas
    maintenance: Replicas
    reader: Reader

    def tools(self) -> list[Tool]:
        plan_decisions = planned("read", "List the hook's decisions")
        return [
            DECISIONS.tool(plan_decisions, self._decisions, private=True),
            EVIDENCE.tool(self._plan_evidence, self._evidence, private=True),
            LEAVE.tool(self._plan_leave, self._leave, private=True),
        ]

    def request_tool(self) -> Tool:
        return REQUEST_REPAIR.tool(self._plan_request, self._request, private=True)

    async def _decisions(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        request = ListDecisionsRequest(most=arguments["limit"])
        reply = await self.releases.call("ListDecisions", request)
        return Done([_decision(each) for each in reply.decisions])

    async def _plan_evidence(self, scope: Scope, arguments: Evidence) -> Plan:
        """What cannot be given is refused here, before the session is tainted for nothing."""
        input_id, in_repair = arguments.input_id, is_repair_session(scope.session)
        if not input_id and not in_repair:
            raise ToolError("Give an `input_id` from `behavior.decisions()`.")
        if input_id and not (await self.reader.input(input_id)).HasField("attention"):
            raise ToolError("The hook was not asked about that message.")
        summary = f"Read message {input_id}" if input_id else "Read the case's failures"
        return Plan("read", summary, {"input_id": input_id}, taint="behavior.evidence")

    async def _evidence(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        if input_id := arguments["input_id"]:
            found = await self.reader.input(input_id)
            return Done([_message(found) | {"traceback": found.attention.fault.detail}])
        request = api.GetRepairRequest(session=scope.session)
        failures = (await self.maintenance.call("GetRepair", request)).failures
        return Done([await self._outsiders(f.input_id) | {"traceback": f.detail} for f in failures])

    async def _outsiders(self, input_id: str) -> dict[str, Any]:
        """Nothing for the operator's own words, which a repair has no claim to."""
        try:
            found = await self.reader.input(input_id)
        except NotFoundError:
            return {}
        return _message(found) if found.HasField("attention") else {}

    async def _plan_leave(self, scope: Scope, arguments: Leave) -> Plan:
        reason = well_formed(arguments.reason)
        return Plan("write", f"Leave the behavior as it is: {reason}", {"reason": reason})

    async def _leave(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        """Outside a repair, the ledger's entry is the whole record."""
        if is_repair_session(scope.session):
            request = api.LeaveUnchangedRequest(session=scope.session, reason=arguments["reason"])
            await self.maintenance.call("LeaveUnchanged", request)
        return Done("Recorded: nothing should change.")

    async def _plan_request(self, scope: Scope, arguments: Arguments) -> Plan:
        inputs = [item.admitted for item in scope.state.running.values()]
        asked = next((one for one in reversed(inputs) if one.source == OPERATOR), None)
        if asked is None:
            raise ToolError("This turn serves no message of the operator's.")
        summary = f"Start a repair: {first_line(asked.text)}"
        return Plan("write", summary, {"input_id": asked.input_id})

    async def _request(self, scope: Scope, arguments: dict[str, Any], permit: Permit) -> Done:
        reply = await self.maintenance.call("RequestRepair", api.RequestRepairRequest(**arguments))
        return Done(f"Case {reply.case_id} is open. The operator will be told how its repair ends.")


def _decision(past: PastDecision) -> dict[str, object]:
    """What is unremarkable is left out, as the model reads many of these."""
    remarks = {
        "from_bot": past.from_bot,
        "reason": past.reason,
        "fault": described(past.fault),
        "should": past.should,
        "by_older_release": not past.by_active_release,
    }
    return {
        "input_id": past.input_id,
        "time": f"{past.time.ToDatetime():%Y-%m-%dT%H:%MZ}",
        "source": past.source,
        "addressed": past.addressed,
        "characters": past.characters,
        "decision": past.decision,
        **{name: value for name, value in remarks.items() if value},
    }


def _message(found: Input) -> dict[str, Any]:
    return {
        "input_id": found.id,
        "source": found.source,
        "author": found.origin.author,
        "from_bot": found.origin.from_bot,
        "text": found.text[:_LONGEST_TEXT],
    }
