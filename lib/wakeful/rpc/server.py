"""A service's gRPC server, with health, reflection and `ReplicaService`."""

import importlib.metadata
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from wakeful.drift import drift_of
from wakeful.rpc.methods import Authenticate, Caller, grpc_handler, methods_of
from wakeful.rpc.sockets import reserve_address
from wakeful.settings import Settings, variables
from wakeful_protos.replica.v1 import replica_pb2, replica_pb2_grpc

_GRACE_SECONDS = 1


def same_user(headers: Mapping[str, Any]) -> Caller:
    """Only the home's owner can reach its sockets."""
    return Caller("service")


def new_server(max_request_bytes: int = -1) -> grpc.aio.Server:
    options = {
        "grpc.max_receive_message_length": max_request_bytes,
        # By default two servers would share a port without a word.
        "grpc.so_reuseport": 0,
        # By default a burst of over 1,000 calls is partly cancelled.
        "grpc.server.max_pending_requests": 50_000,
        "grpc.server.max_pending_requests_hard_limit": 50_000,
    }
    return grpc.aio.server(options=list(options.items()))


class _ReplicaServicer(replica_pb2_grpc.ReplicaServiceServicer):
    """It asks for no token, since it must also answer when the config that holds one is broken."""

    def __init__(self, name: str, settings: Settings, faults: Callable[[], list[str]]) -> None:
        self._settings = settings
        self._faults = faults
        self._replica = replica_pb2.Replica(
            service=name,
            pid=os.getpid(),
            version=importlib.metadata.version("wakeful"),
            config_fingerprint=settings.fingerprint(),
            settings=settings.described(),
            variables=variables(),
        )
        self._replica.start_time.GetCurrentTime()

    async def Describe(
        self, request: replica_pb2.DescribeRequest, context: Any
    ) -> replica_pb2.DescribeResponse:
        if not context.peer().startswith("unix:"):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "Ask on the private socket.")
        drift = drift_of(self._settings)
        reply = replica_pb2.DescribeResponse(replica=self._replica)
        reply.replica.faults.extend([*self._faults(), *drift.faults])
        reply.replica.config_faults.extend(drift.faults)
        reply.replica.hidden_keys.extend(drift.hidden_keys)
        return reply


@asynccontextmanager
async def serving(
    name: str,
    settings: Settings,
    service: ServiceDescriptor,
    servicers: Sequence[object],
    *,
    server: grpc.aio.Server | None = None,
    authenticate: Authenticate = same_user,
    faults: Callable[[], list[str]] = list,
) -> AsyncIterator[str]:
    """Serve on any port that `server` has, and on this replica's socket, whose address it gives."""
    server = server or new_server()
    handlers = {
        method_name: grpc_handler(method, authenticate)
        for method_name, method in methods_of(service, servicers).items()
    }
    generic = grpc.method_handlers_generic_handler(service.full_name, handlers)
    server.add_generic_rpc_handlers([generic])
    replica = _ReplicaServicer(name, settings, faults)
    replica_pb2_grpc.add_ReplicaServiceServicer_to_server(replica, server)

    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    await checks.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
    listed = [service.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(listed, server)

    with reserve_address(settings.home, name) as address:
        server.add_insecure_port(address)
        await server.start()
        try:
            yield address
        finally:
            await checks.enter_graceful_shutdown()
            await server.stop(_GRACE_SECONDS)
