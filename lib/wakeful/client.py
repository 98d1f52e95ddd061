"""The typed async client for the gateway."""

import asyncio
import os
import random
import time
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import grpc

from wakeful import limits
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
from wakeful.text import well_formed
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.gateway.v1.operator_pb2_grpc import OperatorServiceStub
from wakeful_protos.journal.v1.event_pb2 import Event
from wakeful_protos.journal.v1.file_pb2 import File, Upload
from wakeful_protos.journal.v1.input_pb2 import Input, Session
from wakeful_protos.turns.v1.turns_pb2 import Progress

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


class Client:
    """Every method raises a `WakefulError` whose message names the cause.

    Once the gateway has answered, `submit`, `get_input` and `watch` ride out an outage of up to
    `patience` seconds, since repeating them is safe. `submit` waits out an overload for as long,
    and comes back when the refusal says.
    """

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
        not_running = f"Wakeful is not running for {home.path}. Start it with `wakeful up`."
        address = next(iter(live_addresses(home, "gateway")), "")
        token = _running_token(home, address) if address and not settings else ""
        reached = bool(address)
        if not token:
            from wakeful.settings import Settings

            settings = settings or Settings.load(home)
            # Only a chosen token goes to a port; a generated one would meet another home's gateway.
            if not address and not settings.gateway.token:
                raise UnavailableError(not_running)
            address, token = address or settings.gateway.grpc_address, settings.token
        client = cls(address, token)
        client._reached = reached
        client._unreachable = not_running
        return client

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

    async def submit(
        self,
        text: str,
        *,
        session: str = limits.DEFAULT_SESSION,
        request_id: str | None = None,
        source: str = limits.OPERATOR,
        files: Sequence[Upload] = (),
        wait: bool = False,
    ) -> Input:
        """Admit a message. With `wait`, return once it is held or has ended."""
        request = api.SubmitRequest(
            session=limits.session_name(session),
            request_id=well_formed(request_id or uuid.uuid4().hex),
            text=well_formed(text),
            source=well_formed(source),
            files=files,
            wait=wait,
        )
        limits.check_text(request.text, has_files=bool(files))
        limits.check_files([len(upload.data) for upload in files])
        return await self._persist("Submit", request)

    async def get_input(self, input_id: str, *, wait: bool = False) -> Input:
        request = api.GetInputRequest(input_id=well_formed(input_id), wait=wait)
        return await self._persist("GetInput", request)

    async def retry(self, input_id: str, *, confirm: bool = False) -> Input:
        request = api.RetryRequest(input_id=well_formed(input_id), confirm=confirm)
        return await self._input("Retry", request)

    async def cancel(self, input_id: str) -> Input:
        return await self._input("Cancel", api.CancelRequest(input_id=well_formed(input_id)))

    async def continue_input(self, input_id: str) -> Input:
        return await self._input("Continue", api.ContinueRequest(input_id=well_formed(input_id)))

    async def approve(
        self,
        input_id: str,
        *,
        effect_key: str = "",
        list_hosts: bool = False,
        grant_tool: bool = False,
    ) -> Input:
        """Pass the key of the effect that was looked at, so that no other can be approved."""
        request = api.ApproveRequest(
            input_id=well_formed(input_id),
            effect_key=effect_key,
            list_hosts=list_hosts,
            grant_tool=grant_tool,
        )
        return await self._input("Approve", request)

    async def deny(self, input_id: str, *, effect_key: str = "", note: str = "") -> Input:
        request = api.DenyRequest(
            input_id=well_formed(input_id), effect_key=effect_key, note=well_formed(note)
        )
        return await self._input("Deny", request)

    async def resolve(
        self, input_id: str, *, happened: bool, effect_key: str = "", note: str = ""
    ) -> Input:
        request = api.ResolveRequest(
            input_id=well_formed(input_id),
            effect_key=effect_key,
            happened=happened,
            note=well_formed(note),
        )
        return await self._input("Resolve", request)

    async def read_file(self, session: str, file: File) -> bytes:
        request = api.GetFileRequest(session=limits.session_name(session), sha256=file.sha256)
        data: bytes = (await self.call("GetFile", request)).data
        return data

    async def inputs(self, session: str = limits.DEFAULT_SESSION) -> AsyncIterator[Input]:
        request = api.ListInputsRequest(session=limits.session_name(session), page_size=1000)
        async for page in self.pages("ListInputs", request):
            for item in page.inputs:
                yield item

    async def inbox(self) -> AsyncIterator[api.InboxEntry]:
        """What is held, failed or without a reply in any session, newest first."""
        async for page in self.pages("ListInbox", api.ListInboxRequest(page_size=1000)):
            for entry in page.entries:
                yield entry

    async def events(
        self, session: str = limits.DEFAULT_SESSION, *, after_seq: int = 0
    ) -> AsyncIterator[Event]:
        """The journal as it is now. `watch` also waits for more."""
        request = api.ListEventsRequest(
            session=limits.session_name(session), after_seq=after_seq, page_size=1000
        )
        while True:
            page = await self.call("ListEvents", request)
            for event in page.events:
                request.after_seq = event.seq
                yield event
            if request.after_seq >= page.last_seq:
                return

    async def watch(
        self, session: str = limits.DEFAULT_SESSION, *, after_seq: int = 0
    ) -> AsyncGenerator[Event | Progress]:
        """Each event once and in order, with live progress between them, without end."""
        request = api.WatchRequest(session=limits.session_name(session), after_seq=after_seq)
        outage = _Outage(self._patience)
        while True:
            stream = self._stub.Watch(request, metadata=self._metadata, timeout=LONG_CALL_SECONDS)
            try:
                async for item in stream:
                    self._reached = True
                    outage.end()
                    if item.HasField("event"):
                        request.after_seq = item.event.seq
                        yield item.event
                    else:
                        yield item.progress
            except grpc.aio.AioRpcError as error:
                await outage.bear(translate(error, self._unreachable), self._reached, renew=True)
            finally:
                stream.cancel()

    async def sessions(self) -> AsyncIterator[Session]:
        async for page in self.pages("ListSessions", api.ListSessionsRequest(page_size=1000)):
            for session in page.sessions:
                yield session

    async def get_session(self, session: str) -> Session:
        return await self._session("GetSession", api.GetSessionRequest, session)

    async def stop_session(self, session: str) -> Session:
        return await self._session("StopSession", api.StopSessionRequest, session)

    async def resume_session(self, session: str) -> Session:
        return await self._session("ResumeSession", api.ResumeSessionRequest, session)

    async def reset_session(self, session: str, *, clean: bool = False) -> Session:
        request = partial(api.ResetSessionRequest, clean=clean)
        return await self._session("ResetSession", request, session)

    async def delete_session(self, session: str) -> None:
        request = api.DeleteSessionRequest(session=limits.session_name(session))
        await self.call("DeleteSession", request)

    async def status(self) -> api.GetStatusResponse:
        reply: api.GetStatusResponse = await self.call("GetStatus", api.GetStatusRequest())
        return reply

    async def export(self, session: str, *, compact: bool = False) -> AsyncIterator[bytes]:
        """The parts of a session's trace file."""
        request = api.ExportRequest(session=limits.session_name(session), compact=compact)
        stream = self._stub.Export(request, metadata=self._metadata, timeout=EXPORT_SECONDS)
        try:
            async for part in stream:
                yield part.data
        except grpc.aio.AioRpcError as error:
            raise translate(error, self._unreachable) from None
        finally:
            stream.cancel()

    async def fork(
        self, session: str, at_seq: int, *, new_session: str = "", model: str = ""
    ) -> Session:
        request = partial(
            api.ForkRequest,
            at_seq=at_seq,
            new_session=well_formed(new_session),
            model=well_formed(model),
        )
        return await self._session("Fork", request, session)

    async def call(self, method: str, request: Any, *, seconds: float = CALL_SECONDS) -> Any:
        """Call any unary method of `OperatorService`, once."""
        rpc = getattr(self._stub, method)
        try:
            reply = await rpc(request, metadata=self._metadata, timeout=seconds)
        except grpc.aio.AioRpcError as error:
            raise translate(error, self._unreachable) from None
        self._reached = True
        return reply

    async def _input(self, method: str, request: Any, seconds: float = CALL_SECONDS) -> Input:
        found: Input = (await self.call(method, request, seconds=seconds)).input
        return found

    async def _session(self, method: str, request: Callable[..., Any], name: str) -> Session:
        reply = await self.call(method, request(session=limits.session_name(name)))
        found: Session = reply.session
        return found

    async def pages(self, method: str, request: Any) -> AsyncIterator[Any]:
        while True:
            page = await self.call(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def _persist(
        self, method: str, request: api.SubmitRequest | api.GetInputRequest
    ) -> Input:
        outage = _Outage(self._patience)
        has_files = isinstance(request, api.SubmitRequest) and request.files
        seconds = LONG_CALL_SECONDS if request.wait or has_files else CALL_SECONDS
        while True:
            try:
                return await self._input(method, request, seconds)
            except WakefulError as error:
                await outage.bear(error, self._reached, renew=request.wait)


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
