"""What proves one service to another over TCP: the cluster's token, and TLS."""

import hmac
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import grpc

from wakeful.errors import InvalidError, UnauthenticatedError

if TYPE_CHECKING:
    from wakeful.rpc.settings import ClusterSettings
    from wakeful.settings import Settings


def bearer(headers: Mapping[str, Any]) -> bytes:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise UnauthenticatedError("A token is needed, as `Authorization: Bearer <token>`.")
    return str(token).strip().encode(errors="replace")


def cluster_token(settings: "Settings") -> str:
    """Other users can reach loopback too, so without a token one is derived from the home's."""
    derived = hmac.digest(settings.token.encode(), b"cluster", "sha256").hex()
    return settings.cluster.token.get_secret_value() or derived


def check_cluster_token(settings: "Settings", headers: Mapping[str, Any]) -> None:
    given = bearer(headers)
    accepted = filter(
        None, [cluster_token(settings), settings.cluster.spare_token.get_secret_value()]
    )
    if not any(hmac.compare_digest(given, token.encode()) for token in accepted):
        raise UnauthenticatedError("That is not this service's cluster.token.")


def channel_credentials(cluster: "ClusterSettings") -> grpc.ChannelCredentials | None:
    return grpc.ssl_channel_credentials(_read("tls_ca", cluster.tls_ca)) if cluster.tls_ca else None


def server_credentials(cluster: "ClusterSettings") -> grpc.ServerCredentials | None:
    """The files are read for each new connection, so a renewed certificate needs no restart."""
    cert, key = cluster.tls_cert, cluster.tls_key
    if not (cert and key):
        return None

    def loaded() -> grpc.ServerCertificateConfiguration:
        pair = _read("tls_key", key), _read("tls_cert", cert)
        try:
            # gRPC's own error names no cause.
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
        except OSError:
            raise InvalidError(
                "cluster.tls_cert and cluster.tls_key should be a PEM certificate and its key."
            ) from None
        return grpc.ssl_server_certificate_configuration([pair])

    def renewed() -> Any:
        try:
            return loaded()
        except InvalidError:
            return None  # Half renewed: gRPC keeps the pair that it has.

    return grpc.dynamic_ssl_server_credentials(loaded(), renewed)


def _read(setting: str, path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidError(f"Cannot read cluster.{setting}, {path}: {error.strerror}.") from None
