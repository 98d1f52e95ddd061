"""Who is calling: the operator, or the holder of an API token."""

import hmac
from collections.abc import Mapping
from typing import Any

from wakeful.errors import RefusedError, UnauthenticatedError
from wakeful.limits import OPERATOR
from wakeful.rpc.credentials import bearer
from wakeful.rpc.methods import Caller
from wakeful.settings import Settings
from wakeful_gateway.tokens.store import PREFIX, Tokens, digest_of


class TokenCheck:
    def __init__(self, settings: Settings, tokens: Tokens) -> None:
        if settings.cluster.manager and not settings.gateway.token:
            raise RefusedError("Set gateway.token, or each replica would make up its own.")
        if not settings.token:
            raise UnauthenticatedError("The home's token file is empty. Delete it and start again.")
        self._token = settings.token.encode()
        self._tokens = tokens

    async def __call__(self, headers: Mapping[str, Any]) -> Caller:
        given, traceparent = bearer(headers), headers.get("traceparent", "")
        if hmac.compare_digest(given, self._token):
            return Caller(OPERATOR, traceparent)
        if given.startswith(PREFIX.encode()):
            token = await self._tokens.find(digest := digest_of(given))
            return Caller(f"token:{token.name}", traceparent, digest)
        raise UnauthenticatedError(
            "The token is wrong. It is gateway.token, or else the file `token` in the home."
        )
