"""Who is calling."""

import hmac
from collections.abc import Mapping
from typing import Any

from wakeful.errors import UnauthenticatedError
from wakeful.limits import OPERATOR
from wakeful.rpc.methods import Caller


class TokenCheck:
    def __init__(self, token: str) -> None:
        if not token:
            raise UnauthenticatedError("The home's token file is empty. Delete it and start again.")
        self._token = token.encode()

    def __call__(self, headers: Mapping[str, Any]) -> Caller:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise UnauthenticatedError("A token is needed, as `Authorization: Bearer <token>`.")
        if not hmac.compare_digest(token.strip().encode(errors="replace"), self._token):
            raise UnauthenticatedError(
                "The token is wrong. It is gateway.token, or else the file `token` in the home."
            )
        return Caller(OPERATOR, headers.get("traceparent", ""))
