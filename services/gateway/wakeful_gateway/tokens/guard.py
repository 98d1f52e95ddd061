"""Stands before every method. The operator passes, and a token is checked."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from wakeful.database import Database
from wakeful.errors import ForbiddenError
from wakeful.journal.reading import Reader, StoredSession, no_such_input
from wakeful.limits import OPERATOR, session_name
from wakeful.rpc.methods import Caller, Method, method_named, methods_of
from wakeful_gateway.effects import EffectsServicer
from wakeful_gateway.servicer import SERVICE, OperatorServicer
from wakeful_gateway.tokens import scope
from wakeful_gateway.tokens.store import Tokens
from wakeful_protos.gateway.v1.token_pb2 import ApiToken


class _SharedReader(Reader):
    """Privacy is checked where a name becomes a session, which a watcher may wait long for."""

    async def find_session(self, name: str) -> StoredSession | None:
        found = await super().find_session(name)
        if found and found.session.private:
            raise ForbiddenError(f"Session {name} is private, so only the operator reaches it.")
        return found


def guarded(servicers: Sequence[object], tokens: Tokens, database: Database) -> object:
    """One servicer in place of these."""
    guard = _Guard(servicers, tokens, _SharedReader(database))
    methods = methods_of(SERVICE, servicers).items()
    return SimpleNamespace(**{name: partial(guard.admit, name, each) for name, each in methods})


class _Guard:
    def __init__(self, servicers: Sequence[object], tokens: Tokens, reader: Reader) -> None:
        self._tokens = tokens
        self._reader = reader
        # Those that serve tokens, once more with a reader that finds no private session.
        self._confined: list[object] = []
        for one in servicers:
            if isinstance(one, OperatorServicer):
                watches = one.watches.reading_with(reader)
                self._confined.append(replace(one, reader=reader, watches=watches))
            elif isinstance(one, EffectsServicer):
                self._confined.append(replace(one, reader=reader))

    def admit(self, name: str, method: Method, request: Any, caller: Caller) -> Any:
        if caller.name == OPERATOR:
            return method.call(request, caller)
        return (self._stream if method.streams else self._call)(name, request, caller)

    async def _call(self, name: str, request: Any, caller: Caller) -> Any:
        await self._check(name, request, caller)
        reply = await method_named(self._confined, name)(request, caller)
        await self._tokens.find(caller.token_digest)  # It may have been revoked during a wait.
        return reply

    async def _stream(self, name: str, request: Any, caller: Caller) -> AsyncGenerator[Any]:
        await self._check(name, request, caller)
        async with aclosing(method_named(self._confined, name)(request, caller)) as replies:
            async for reply in replies:
                await self._tokens.find(caller.token_digest)
                yield reply

    async def _check(self, name: str, request: Any, caller: Caller) -> None:
        token = await self._tokens.find(caller.token_digest)
        if name not in token.methods:
            raise ForbiddenError(
                f"The token {token.name} may call only {', '.join(token.methods)}."
            )
        if name not in scope.ON_A_SESSION:
            await self._check_input(token, name, request.input_id, caller)
        elif not scope.covers(token, session_name(request.session)):
            raise ForbiddenError(
                f"The token {token.name} does not reach session {session_name(request.session)}."
            )
        if name == "Submit":
            scope.check_request_id(request.request_id)
            request.source = scope.source_of(token, request.source)

    async def _check_input(self, token: ApiToken, name: str, input_id: str, caller: Caller) -> None:
        found = await self._reader.input(input_id)
        if not scope.covers(token, found.session):
            raise no_such_input(input_id)
        # A token's own input is never in a private session.
        if found.sender != caller.name:
            await self._reader.session(found.session)
            if name in scope.ON_OWN_INPUT:
                raise ForbiddenError(f"A token may {name.lower()} only the inputs that it sent.")
        if name == "Retry" and found.reason == "ignored":
            raise ForbiddenError("Only the operator can overrule the attention hook.")
        # The cancel may have been the operator's, or have come before the hook was asked.
        if name == "Retry" and found.reason == "cancelled":
            raise ForbiddenError("Only the operator can retry a cancelled input. Submit a new one.")
