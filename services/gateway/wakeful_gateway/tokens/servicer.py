"""The methods that make and revoke tokens."""

from dataclasses import dataclass

from wakeful.rpc.methods import Caller
from wakeful_gateway.tokens.store import Tokens
from wakeful_protos.gateway.v1 import token_pb2 as api


@dataclass(frozen=True)
class TokensServicer:
    tokens: Tokens

    async def CreateToken(
        self, request: api.CreateTokenRequest, caller: Caller
    ) -> api.CreateTokenResponse:
        token, secret = await self.tokens.create(request.token)
        return api.CreateTokenResponse(token=token, secret=secret)

    async def ListTokens(
        self, request: api.ListTokensRequest, caller: Caller
    ) -> api.ListTokensResponse:
        return api.ListTokensResponse(tokens=await self.tokens.all())

    async def RevokeToken(
        self, request: api.RevokeTokenRequest, caller: Caller
    ) -> api.RevokeTokenResponse:
        await self.tokens.revoke(request.name)
        return api.RevokeTokenResponse()
