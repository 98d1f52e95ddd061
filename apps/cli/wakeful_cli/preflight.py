"""What can be known about new settings before anything is stopped for them."""

from collections.abc import Mapping

from wakeful.database import connected
from wakeful.errors import WakefulError
from wakeful.settings import Settings
from wakeful_gateway.ports import bind
from wakeful_protos.gateway.v1.operator_pb2 import GetStatusResponse

PORTS = ("http_port", "grpc_port")


def ports_of(status: GetStatusResponse) -> dict[str, int]:
    addresses = (status.http_url, status.grpc_address)
    return {name: int(at.rpartition(":")[2]) for name, at in zip(PORTS, addresses, strict=True)}


async def workable_settings(running: Settings, ports: Mapping[str, int]) -> Settings:
    """The settings on disk. `ports` are in use by the services that they would replace."""
    try:
        settings = Settings.load(running.home)
        for name in PORTS:
            ours = getattr(settings.gateway, name) in ports.values()
            # With any free port in place of our own, the host is still tried.
            bind(settings.gateway.model_copy(update={name: 0} if ours else {}), name).close()
        if settings.database.url:
            async with connected(settings):
                pass
    except WakefulError as error:
        raise type(error)(f"Wakeful was not restarted. {error}") from None
    return settings
