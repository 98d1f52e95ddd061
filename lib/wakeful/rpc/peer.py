"""One replica of a service, as its callers see it."""

import asyncio
import enum
import importlib
import math
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from wakeful.errors import DeadlineError, RefusedError, UnavailableError, WakefulError
from wakeful.rpc.channel import never_answered, open_channel, translate
from wakeful.rpc.credentials import channel_credentials, cluster_token
from wakeful_protos.replica.v1.replica_pb2 import DescribeRequest, Replica
from wakeful_protos.replica.v1.replica_pb2_grpc import ReplicaServiceStub

if TYPE_CHECKING:
    from wakeful.settings import Settings

CALL_SECONDS = 20
_CHECK_SECONDS = 2.5
_DESCRIBE_SECONDS = 5
# Whoever was handed a peer just before it left may still be about to call it.
_LINGER_SECONDS = 5
# A connection that was cut without a word ends its calls within ten seconds.
_KEEP_ALIVE = (
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
)


class Standing(enum.IntEnum):
    """Worst first."""

    GONE = enum.auto()
    SILENT = enum.auto()
    UNCHECKED = enum.auto()
    UNREADY = enum.auto()
    READY = enum.auto()


class NoAnswerError(UnavailableError):
    """The replica died or hung during the call, which may or may not have taken effect."""


class Peer:
    """Its methods raise `WakefulError`. One that is gone stays so, and a new one replaces it."""

    def __init__(self, service: str, address: str, settings: "Settings | None" = None) -> None:
        """`settings` hold the credentials, which a socket does not need."""
        self.service = service
        self.address = address
        self.standing = Standing.UNCHECKED
        self.calls = 0
        self._left_at = math.inf
        self._movable: set[Any] = set()
        self._checking: asyncio.Task[None] | None = None
        self._metadata: tuple[tuple[str, str], ...] | None = None
        if settings is None or address.startswith("unix:"):
            self.channel = open_channel(address)
            return
        self._metadata = (("authorization", f"Bearer {cluster_token(settings)}"),)
        name = "grpc.ssl_target_name_override", settings.cluster.tls_name
        credentials = channel_credentials(settings.cluster)
        self.channel = open_channel(address, credentials, [*_KEEP_ALIVE, name])

    @property
    def usable(self) -> bool:
        """Known without a round trip."""
        connected = self.channel.get_state() == grpc.ChannelConnectivity.READY
        return connected and self.standing == Standing.READY

    @property
    def spent(self) -> bool:
        return not self.calls and time.monotonic() > self._left_at + _LINGER_SECONDS

    def leave(self) -> None:
        self._left_at = time.monotonic()

    async def call(
        self, method: str, request: Any, seconds: float = CALL_SECONDS, *, movable: bool = False
    ) -> Any:
        """A `movable` call fails at once on `give_up`."""
        call = getattr(self._stub, method)(request, timeout=seconds, metadata=self._metadata)
        if movable:
            self._movable.add(call)
        try:
            with self._in_use(seconds):
                return await call
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if movable and call not in self._movable and task and not task.cancelling():
                raise NoAnswerError(self._lost) from None
            raise
        finally:
            self._movable.discard(call)

    async def stream(self, method: str, request: Any, seconds: float | None) -> AsyncGenerator[Any]:
        call = getattr(self._stub, method)(request, timeout=seconds, metadata=self._metadata)
        try:
            with self._in_use(seconds):
                async for reply in call:
                    yield reply
        finally:
            call.cancel()

    def converse(self, method: str) -> Any:
        """A stream in both directions, which raises gRPC's own errors."""
        return getattr(self._stub, method)(metadata=self._metadata)

    async def describe(self) -> Replica | None:
        """None if it does not answer. If it refuses the token, a fault and no version."""
        try:
            with self._in_use(_DESCRIBE_SECONDS):
                reply = await ReplicaServiceStub(self.channel).Describe(
                    DescribeRequest(), timeout=_DESCRIBE_SECONDS, metadata=self._metadata
                )
        except RefusedError as error:
            return Replica(service=self.service, host=self.address, faults=[str(error)])
        except WakefulError:
            return None
        return reply.replica

    def check(self) -> asyncio.Task[None]:
        """Brings `standing` up to date."""
        if not self._checking or self._checking.done():
            self._checking = asyncio.create_task(self._check())
        return self._checking

    def give_up(self) -> None:
        while self._movable:
            self._movable.pop().cancel()

    async def close(self) -> None:
        if self._checking:
            self._checking.cancel()
        await self.channel.close()

    async def _check(self) -> None:
        # By name, since an address may have passed to another service's replica.
        question = HealthCheckRequest(service=self.service)
        stub: Any = HealthStub(self.channel)
        try:
            answer = await stub.Check(question, timeout=_CHECK_SECONDS)
            ready = answer.status == HealthCheckResponse.SERVING
            found = Standing.READY if ready else Standing.UNREADY
        except grpc.aio.AioRpcError as error:
            late = error.code() == grpc.StatusCode.DEADLINE_EXCEEDED
            found = Standing.SILENT if late else Standing.GONE
        if self.standing != Standing.GONE:
            self.standing = found

    @contextmanager
    def _in_use(self, seconds: float | None) -> Iterator[None]:
        self.calls += 1
        try:
            yield
        except grpc.aio.AioRpcError as error:
            raise self._failure(error, seconds) from None
        finally:
            self.calls -= 1

    def _failure(self, error: grpc.aio.AioRpcError, seconds: float | None) -> WakefulError:
        if never_answered(error):
            self.standing = Standing.GONE
            return NoAnswerError(self._lost)
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return DeadlineError(f"The {self.service} service did not answer in {seconds} s.")
        if error.code() == grpc.StatusCode.UNAUTHENTICATED:
            # Passed on as it is, this would blame the token of the gateway's own caller.
            return RefusedError(
                f"The {self.service} service at {self.address} has another cluster.token. "
                "Give every service the same one."
            )
        return translate(error, self._lost)

    @property
    def _lost(self) -> str:
        return f"The {self.service} service stopped answering."

    @cached_property
    def _stub(self) -> Any:
        name = self.service
        stubs = importlib.import_module(f"wakeful_protos.{name}.v1.{name}_pb2_grpc")
        return getattr(stubs, f"{name.title()}ServiceStub")(self.channel)
