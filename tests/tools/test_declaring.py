"""What the ledger is told when a tool's database or service fails."""

import pytest

from wakeful.errors import DeadlineError, NotFoundError, UnavailableError
from wakeful.home import Home
from wakeful.rpc.replicas import replicas_of
from wakeful.settings import Settings
from wakeful_protos.admission.v1.schedule_pb2 import CreateScheduleRequest
from wakeful_turns.tools.calling import call_once
from wakeful_turns.tools.declaring import (
    Arguments,
    OutcomeUnknownError,
    Signature,
    ToolError,
    planned,
)


@pytest.mark.parametrize(
    ("raised", "told"),
    [
        (NotFoundError, ToolError),
        (UnavailableError, OutcomeUnknownError),
        (DeadlineError, OutcomeUnknownError),
    ],
)
async def test_only_a_lost_answer_leaves_the_outcome_unknown(raised, told):
    async def perform(scope, arguments, permit):
        raise raised("The cause.")

    tool = Signature("some.call", Arguments, "").tool(planned("irreversible", "A call"), perform)
    with pytest.raises(told, match="The cause"):
        await tool.perform(None, {}, None)


async def test_a_call_that_finds_no_replica_has_failed(tmp_path):
    home = Home(tmp_path / "home")
    home.create()
    async with replicas_of(Settings.load(home), "admission") as admission:
        with pytest.raises(ToolError, match="admission"):
            await call_once(admission, "CreateSchedule", CreateScheduleRequest())
