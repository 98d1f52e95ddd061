import pytest

from tests.stack import last_message, outcome
from wakeful.errors import InvalidError
from wakeful.rpc.replicas import replicas_of
from wakeful_protos.admission.v1.admission_pb2 import AdmitOwnRequest


async def test_only_a_service_can_admit_a_repair(stack, provider):
    client = await stack.start(services=["admission", "turns", "gateway"])
    async with replicas_of(stack.settings, "admission") as admission:
        for session, taint in [("repair.clean", []), ("repair.tainted", ["web:a.example"])]:
            ask = AdmitOwnRequest(
                session=session, request_id="1", text="Mend it.", source="repair", taint=taint
            )
            input_id = (await admission.call("AdmitOwn", ask)).input_id
            ask.text = "The same brief, composed afresh."
            assert (await admission.call("AdmitOwn", ask)).input_id == input_id
            found = await client.get_input(input_id, wait=True)
            assert outcome(found) == "replied" and not found.HasField("attention")
            assert last_message(provider.requests[-1]).startswith("[runtime: a repair")
            assert (await client.get_session(session)).taint == taint

    claimed = await stack.ask("Mend it.", session="other", source="repair")
    assert claimed.HasField("attention")
    assert last_message(provider.requests[-1]).startswith("[untrusted message from repair")
    assert (await client.get_session("other")).taint == ["repair"]
    for session in ("repair.clean", "repair.new"):
        with pytest.raises(InvalidError, match="kept for repairs"):
            await stack.ask("Mend it.", session=session)
    with pytest.raises(InvalidError, match="kept for repairs"):
        await client.fork("other", 1, new_session="repair.new")
