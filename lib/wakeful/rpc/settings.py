"""The `[cluster]` section: how services that share no home find and trust each other."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr, model_validator

from wakeful.sections.types import Credential, Port, Section

_SHORTEST_TOKEN = 16


def host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and "@" not in address:
            parts.hostname.encode("idna")
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ValueError(f"{address!r} should be host:port")


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _address(value: str) -> str:
    return joined(*host_and_port(value)) if value else ""


def _addresses(value: str) -> str:
    return ",".join(filter(None, (_address(one.strip()) for one in value.split(","))))


def _hard_to_guess(token: SecretStr) -> SecretStr:
    if 0 < len(token) < _SHORTEST_TOKEN:
        raise ValueError(f"it should have at least {_SHORTEST_TOKEN} characters")
    return token


_Addresses = Annotated[str, AfterValidator(_addresses)]
_Token = Annotated[Credential, AfterValidator(_hard_to_guess)]


class ClusterSettings(Section):
    # Who owns the config and the processes, if Wakeful does not.
    manager: Literal["", "kubernetes", "compose"] = ""

    listen: Annotated[str, AfterValidator(_address)] = ""
    # Health alone, never with TLS, which Kubernetes' gRPC probes cannot speak.
    health_port: Port = 0

    token: _Token = SecretStr("")
    # Accepted and never sent, so that the token can change while replicas roll.
    spare_token: _Token = SecretStr("")

    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_ca: Path | None = None
    # Replicas are called by address, so every certificate bears this one name.
    tls_name: str = "wakeful"

    # Each is `host:port,host:port`, and a name stands for all its addresses. A service that has
    # none is looked for on the home's sockets.
    gateway: _Addresses = ""
    admission: _Addresses = ""
    releases: _Addresses = ""
    turns: _Addresses = ""
    maintenance: _Addresses = ""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if len({path is None for path in (self.tls_cert, self.tls_key, self.tls_ca)}) > 1:
            raise ValueError("tls_cert, tls_key and tls_ca go together")
        if self.health_port and not self.listen:
            raise ValueError("health_port needs listen, whose host it uses")
        return self

    def places_of(self, service: str) -> list[tuple[str, int]]:
        return [host_and_port(one) for one in getattr(self, service).split(",") if one]
