"""Wakeful's Python client. The other modules here are shared by its services."""

from typing import TYPE_CHECKING

from wakeful.errors import WakefulError

if TYPE_CHECKING:
    from wakeful.client import Client

__all__ = ["Client", "WakefulError"]


def __getattr__(name: str) -> object:
    # The sandbox's template imports this package, and must stay small and free of gRPC's threads.
    if name == "Client":
        from wakeful.client import Client

        return Client
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
