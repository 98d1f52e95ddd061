"""Finding a gateway, calling it, and riding out its outages."""

import asyncio
import os
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import grpc

from wakeful.errors import (
    DeadlineError,
    InvalidError,
    UnauthenticatedError,
    UnavailableError,
    WakefulError,
)
from wakeful.home import Home
from wakeful.rpc.channel import open_channel, translate
from wakeful.rpc.sockets import live_addresses
from wakeful_protos.gateway.v1.operator_pb2_grpc import OperatorServiceStub

if TYPE_CHECKING:
    from wakeful.settings import Settings

CALL_SECONDS = 30
# Waits and watches have deadlines too, and are renewed when one passes.
LONG_CALL_SECONDS = 600
EXPORT_SECONDS = 6 * 3600
_RETRY_SECONDS = 0.2
TOKEN_VARIABLE = "WAKEFUL_GATEWAY__TOKEN"


def loaded_file(home: Home, address: str, suffix: str) -> Path:
    """Where the gateway on this socket keeps its `.token` or its `.toml`, as it loaded them."""
    # Not `home.run`, which may lie outside the home, where a mount could show it to a kernel.
    return home.path / "run" / Path(address).with_suffix(suffix).name


class Connection:
    """What `Client` does whatever the method."""

    def __init__(
        self,
        address: str,
        token: str,
        *,
        credentials: grpc.ChannelCredentials | None = None,
        patience: float = 60,
    ) -> None:
        if not (token.isascii() and token.isprintable()):
            raise UnauthenticatedError("The token is wrong: it must be printable ASCII.")
        self._channel = open_channel(address, credentials)
        self._stub = OperatorServiceStub(self._channel)
        self._metadata = (("authorization", f"Bearer {token}"),)
        self._patience = patience
        self._reached = False
        self._unreachable = (
            f"No gateway answers gRPC at {address}. Check gateway.grpc_port, or run `wakeful up`."
        )

    @classmethod
    def at(cls, url: str, token: str) -> Self:
        """A client for the gRPC port at `https://host:port`, or with `http://` without TLS."""
        scheme, _, address = url.rstrip("/").partition("://")
        if scheme not in ("http", "https") or not address or {*address} & {*"/@?#"}:
            raise InvalidError("WAKEFUL_URL should be https://host:port, or http://host:port.")
        if not token:
            raise UnauthenticatedError(f"Set {TOKEN_VARIABLE} to the token for {url}.")
        credentials = grpc.ssl_channel_credentials() if scheme == "https" else None
        client = cls(address, token, credentials=credentials)
        client._unreachable = f"No gateway answers gRPC at {url}. It must name the gRPC port."
        return client

    @classmethod
    def local(cls, settings: "Settings | None" = None) -> Self:
        """A client for the home's installation.

        Without `settings`, a running gateway is reached whatever `wakeful.toml` now says, or else
        the one that `WAKEFUL_URL` names.
        """
        if not settings and (url := os.environ.get("WAKEFUL_URL")):
            return cls.at(url, os.environ.get(TOKEN_VARIABLE, ""))
        home = settings.home if settings else Home.find()
        address = next(iter(live_addresses(home, "gateway")), "")
        token = _running_token(home, address) if address and not settings else ""
        reached = bool(address)
        if not token:
            from wakeful.settings import Settings

            settings = settings or Settings.load(home)
            # Only a chosen token goes to a port; a generated one would meet another home's gateway.
            if not address and not settings.gateway.token:
                raise UnavailableError(home.not_running)
            address, token = address or settings.gateway.grpc_address, settings.token
        client = cls(address, token)
        client._reached = reached
        client._unreachable = home.not_running
        return client

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

    async def call(self, method: str, request: Any, *, seconds: float = CALL_SECONDS) -> Any:
        """Call any unary method of `OperatorService`, once."""
        rpc = getattr(self._stub, method)
        try:
            reply = await rpc(request, metadata=self._metadata, timeout=seconds)
        except grpc.aio.AioRpcError as error:
            raise translate(error, self._unreachable) from None
        self._reached = True
        return reply

    async def pages(self, method: str, request: Any) -> AsyncIterator[Any]:
        while True:
            page = await self.call(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def _stream(self, method: str, request: Any, seconds: float) -> AsyncGenerator[Any]:
        stream = getattr(self._stub, method)(request, metadata=self._metadata, timeout=seconds)
        try:
            async for reply in stream:
                self._reached = True
                yield reply
        except grpc.aio.AioRpcError as error:
            raise translate(error, self._unreachable) from None
        finally:
            stream.cancel()

    async def _lasting_call(self, method: str, request: Any, seconds: float, *, renew: bool) -> Any:
        """For a call that is safe to repeat. With `renew`, its deadline does not end it."""
        outage = _Outage(self._patience)
        while True:
            try:
                return await self.call(method, request, seconds=seconds)
            except WakefulError as error:
                await outage.bear(error, self._reached, renew=renew)

    async def _lasting_stream(self, method: str, request: Any) -> AsyncGenerator[Any]:
        """Has no end. The reader moves `request` on, so that it starts again where it broke."""
        outage = _Outage(self._patience)
        while True:
            try:
                async with aclosing(self._stream(method, request, LONG_CALL_SECONDS)) as replies:
                    async for reply in replies:
                        outage.end()
                        yield reply
            except WakefulError as error:
                await outage.bear(error, self._reached, renew=True)


def _running_token(home: Home, address: str) -> str:
    try:
        return os.environ.get(TOKEN_VARIABLE) or loaded_file(home, address, ".token").read_text()
    except FileNotFoundError:
        return ""


class _Outage:
    """Decides whether a call that failed is worth repeating."""

    # A call that lasted this long was being served, so its failure starts a new outage.
    _HEALTHY_SECONDS = CALL_SECONDS

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._tried = time.monotonic()
        self._since: float | None = None

    def end(self) -> None:
        self._since = None

    async def bear(self, error: WakefulError, reached: bool, *, renew: bool) -> None:
        now = time.monotonic()
        if self._since is None or now - self._tried > self._HEALTHY_SECONDS:
            self._since = now
        passing = error.retry_after or (reached and isinstance(error, UnavailableError))
        expired = renew and isinstance(error, DeadlineError)
        if not expired and not (passing and now + error.retry_after - self._since < self._patience):
            raise error from None
        # Spread out, so that those who were refused together do not return together.
        await asyncio.sleep(error.retry_after * random.uniform(1, 1.5) or _RETRY_SECONDS)
        self._tried = time.monotonic()
