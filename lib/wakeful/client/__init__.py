"""The typed async client for the gateway."""

from wakeful.client.connection import CALL_SECONDS, EXPORT_SECONDS, LONG_CALL_SECONDS
from wakeful.client.methods import Client

__all__ = ["CALL_SECONDS", "EXPORT_SECONDS", "LONG_CALL_SECONDS", "Client"]
