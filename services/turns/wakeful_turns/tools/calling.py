"""How a tool has another service make a change."""

from typing import Any

from wakeful.errors import UnavailableError
from wakeful.rpc.peer import CALL_SECONDS
from wakeful.rpc.replicas import Replicas
from wakeful_turns.tools.declaring import ToolError


async def call_once(
    service: Replicas, method: str, request: Any, seconds: float = CALL_SECONDS
) -> Any:
    """With no replica to send it to, the call has failed, and its outcome is in no doubt."""
    try:
        replica = await service.pick()
    except UnavailableError as error:
        raise ToolError(str(error)) from None
    return await replica.call(method, request, seconds)
