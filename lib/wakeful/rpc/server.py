"""A service's gRPC servers: on its socket, and on TCP if `cluster.listen` is set."""

import asyncio
import importlib.metadata
import os
import socket
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from wakeful.drift import drift_of
from wakeful.rpc.credentials import check_cluster_token
from wakeful.rpc.health import HealthServicer, Readiness
from wakeful.rpc.listening import add_cluster_port, add_health_port
from wakeful.rpc.methods import Authenticate, Caller, Method, grpc_handler, methods_of
from wakeful.rpc.sockets import reserve_address
from wakeful.settings import Settings, variables
from wakeful_protos.replica.v1 import replica_pb2, replica_pb2_grpc

_GRACE_SECONDS = 1
# Twice a full batch of the largest messages.
_CLUSTER_REQUEST_BYTES = 256 << 20
_REPLICA_SERVICE = replica_pb2.DESCRIPTOR.services_by_name["ReplicaService"]
_SERVICE = Caller("service")


async def same_user(headers: Mapping[str, Any]) -> Caller:
    """Only the home's owner can reach its sockets."""
    return _SERVICE


def new_server(max_request_bytes: int = -1) -> grpc.aio.Server:
    options = {
        "grpc.max_receive_message_length": max_request_bytes,
        # By default two servers would share a port without a word.
        "grpc.so_reuseport": 0,
        # By default a burst of over 1,000 calls is partly cancelled.
        "grpc.server.max_pending_requests": 50_000,
        "grpc.server.max_pending_requests_hard_limit": 50_000,
        # Pings find a connection that was cut, and so end its streams.
        "grpc.http2.min_ping_interval_without_data_ms": 1000,
        "grpc.keepalive_time_ms": 60_000,
    }
    return grpc.aio.server(options=list(options.items()))


class _ReplicaServicer:
    def __init__(
        self,
        name: str,
        address: str,
        database: str,
        settings: Settings,
        faults: Callable[[], list[str]],
    ) -> None:
        self._settings = settings
        self._faults = faults
        self._replica = replica_pb2.Replica(
            service=name,
            pid=os.getpid(),
            host=socket.gethostname(),
            socket=address,
            database=database,
            version=importlib.metadata.version("wakeful"),
            config_fingerprint=settings.fingerprint(),
            settings=settings.described(),
            variables=variables(),
        )
        self._replica.start_time.GetCurrentTime()

    async def Describe(self, request: object, caller: Caller) -> replica_pb2.DescribeResponse:
        drift = drift_of(self._settings)
        reply = replica_pb2.DescribeResponse(replica=self._replica)
        reply.replica.faults.extend([*self._faults(), *drift.faults])
        reply.replica.config_faults.extend(drift.faults)
        reply.replica.hidden_keys.extend(drift.hidden_keys)
        return reply


class _OnSocketOnly(replica_pb2_grpc.ReplicaServiceServicer):
    """It asks for no token, since it must also answer when the config that holds one is broken."""

    def __init__(self, replica: _ReplicaServicer) -> None:
        self._replica = replica

    async def Describe(self, request: object, context: Any) -> replica_pb2.DescribeResponse:
        if not context.peer().startswith("unix:"):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "Ask on the private socket.")
        return await self._replica.Describe(request, _SERVICE)


@asynccontextmanager
async def serving(
    name: str,
    settings: Settings,
    service: ServiceDescriptor,
    servicers: Sequence[object],
    *,
    ready: Readiness | None = None,
    server: grpc.aio.Server | None = None,
    authenticate: Authenticate = same_user,
    faults: Callable[[], list[str]] = list,
) -> AsyncIterator[str]:
    """Serve on any port that `server` has, and on this replica's socket, whose address it gives.

    A service with its own `authenticate` is not offered to holders of the cluster's token.
    """

    async def same_cluster(headers: Mapping[str, Any]) -> Caller:
        check_cluster_token(settings, headers)
        return _SERVICE

    ready, methods = ready or Readiness(), methods_of(service, servicers)
    database = await ready.database.identity() if ready.database else ""
    with reserve_address(settings.home, name) as address:
        replica = _ReplicaServicer(name, address, database, settings, faults)
        servers = [server := server or new_server()]
        _offer(server, service, methods, authenticate)
        replica_pb2_grpc.add_ReplicaServiceServicer_to_server(_OnSocketOnly(replica), server)
        listed = [service.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(listed, server)

        if settings.cluster.listen:
            servers.append(shared := new_server(_CLUSTER_REQUEST_BYTES))
            add_cluster_port(shared, settings.cluster)
            _offer(shared, _REPLICA_SERVICE, methods_of(_REPLICA_SERVICE, [replica]), same_cluster)
            if authenticate is same_user:
                _offer(shared, service, methods, same_cluster)
        if settings.cluster.health_port:
            servers.append(probed := new_server(max_request_bytes=1024))
            add_health_port(probed, settings.cluster)
        server.add_insecure_port(address)

        checks = HealthServicer(ready, [name, service.full_name])
        for each in servers:
            health_pb2_grpc.add_HealthServicer_to_server(checks, each)
            await each.start()
        try:
            yield address
        finally:
            ready.drain()
            await asyncio.gather(*(each.stop(_GRACE_SECONDS) for each in servers))


def _offer(
    server: grpc.aio.Server,
    service: ServiceDescriptor,
    methods: Mapping[str, Method],
    authenticate: Authenticate,
) -> None:
    handlers = {name: grpc_handler(method, authenticate) for name, method in methods.items()}
    generic = grpc.method_handlers_generic_handler(service.full_name, handlers)
    server.add_generic_rpc_handlers([generic])
