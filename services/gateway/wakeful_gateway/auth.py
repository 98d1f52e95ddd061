"""Who is calling."""

import hmac
from collections.abc import Mapping
from typing import Any

from wakeful.errors import UnauthenticatedError
from wakeful.limits import OPERATOR
from wakeful.rpc.credentials import bearer
from wakeful.rpc.methods import Caller


class TokenCheck:
    def __init__(self, token: str) -> None:
        if not token:
            raise UnauthenticatedError("The home's token file is empty. Delete it and start again.")
        self._token = token.encode()

    async def __call__(self, headers: Mapping[str, Any]) -> Caller:
        if not hmac.compare_digest(bearer(headers), self._token):
            raise UnauthenticatedError(
                "The token is wrong. It is gateway.token, or else the file `token` in the home."
            )
        return Caller(OPERATOR, headers.get("traceparent", ""))
