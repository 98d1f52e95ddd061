"""The TCP ports that a replica listens on."""

import errno
import socket
from ipaddress import ip_address

import grpc

from wakeful.errors import RefusedError
from wakeful.rpc.credentials import server_credentials
from wakeful.rpc.settings import ClusterSettings, host_and_port, joined

BACKLOG = 4096


def bind(host: str, port: int, host_key: str, port_key: str) -> socket.socket:
    """Listen, or say why that cannot be done and which settings to look at."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            problem = f"Port {port} is taken. Free it, or set {port_key} to another."
        else:
            keys = " and ".join(dict.fromkeys([host_key, port_key]))
            problem = f"Cannot listen on {joined(host, port)}: {error.strerror}. Check {keys}."
        raise RefusedError(problem) from None


def add_port(
    server: grpc.aio.Server,
    host: str,
    port: int,
    host_key: str,
    port_key: str,
    credentials: grpc.ServerCredentials | None = None,
) -> int:
    """As `bind`, for gRPC. Returns the port, which for 0 is any free one."""
    # gRPC's own error names no cause, and comes with a page of logs.
    bind(host, port, host_key, port_key).close()
    if credentials:
        return server.add_secure_port(joined(host, port), credentials)
    return server.add_insecure_port(joined(host, port))


def add_cluster_port(server: grpc.aio.Server, cluster: ClusterSettings) -> None:
    host, port = host_and_port(cluster.listen)
    if not cluster.token and not _is_loopback(host):
        raise RefusedError(
            f"Without cluster.token, a service listens only on loopback, and not on {host}. "
            "Give every service the same one, such as from `openssl rand -hex 32`."
        )
    add_port(server, host, port, "cluster.listen", "cluster.listen", server_credentials(cluster))


def add_health_port(server: grpc.aio.Server, cluster: ClusterSettings) -> None:
    host, _ = host_and_port(cluster.listen)
    add_port(server, host, cluster.health_port, "cluster.listen", "cluster.health_port")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
